// The page's side of HTTP: the gate, the query string, and the names of targets in it.

#include <boost/json/parse.hpp>
#include <sstream>

#include "daemon/http/answers.h"
#include "daemon/http/gate.h"
#include "daemon/http/json_forms.h"
#include "tests/engine/support/scenario.h"
#include "tests/fuzz/oracle.h"
#include "tests/fuzz/targets.h"
#include "text/json.h"

namespace phasor::fuzz {
namespace {

constexpr std::string_view kToken = "t0ken";
constexpr std::string_view kApi = "/api/";

/// Has what a page can draw: scopes, analyzers, a function, a table and a branch.
constexpr std::string_view kGraph = R"(
    x = Placeholder(); s/m = Placeholder(); s/t/v = Placeholder(); p = Placeholder()
    def f {n = Neg(a) | return n}
    s/c = Sub(x, s/m); s/t/d = PartitionedCall(s/c) f=@f
    sw = Switch(s/t/d, p); a = Neg(sw:1); join = Merge(a, sw:0); z = Div(join, s/t/v)
    table = HashTableV2(); k = Const(); init = LookupTableImportV2(table, k, s/m)
    input x x:0; input p p:0; output z z:0; initializer init
    replacement s/m:0 x:0; replacement s/t/v:0 s/c:0)";

}  // namespace

bool RunPageRequest(std::string_view input) {
  http::Request request;
  std::string query;
  std::istringstream lines{std::string(input)};
  for (std::string* part : {&request.method, &request.host, &request.origin, &request.path}) {
    std::getline(lines, *part);
  }
  std::getline(lines, query, '\0');
  request.query = http::Query(query);

  const bool has_token =
      request.path.find(kToken) != std::string::npos || request.query.First("token") == kToken;
  if (http::Gate(std::string(kToken)).Check(request)) return false;
  Require(has_token, "the gate let a request without the token pass");
  Require(http::Query("q=" + http::Encoded(query)).First("q") == query, "a URL changed its text");

  const http::Question question = request.path.starts_with(kApi)
                                      ? http::FindQuestion(request.path.substr(kApi.size()))
                                      : nullptr;
  if (question == nullptr) return false;
  static testing::Scenario scenario(kGraph);
  const Result<std::string> answer =
      Attempt([&] { return question({scenario.engine, scenario.engine, request.query}); });
  // An answer may quote the request, whose bytes need not be UTF-8.
  boost::json::parse_options leniently;
  leniently.allow_invalid_utf8 = true;
  boost::json::parse(answer ? *answer : JsonText(http::Json(answer.error())), {}, leniently);
  return answer.has_value();
}

std::vector<std::string> PageRequestSeeds() {
  std::vector<std::string> seeds = {std::format("HEAD\n[::1]\n\n/api/summary\ntoken={}", kToken)};
  for (const char* question :
       {"overview\nlane=0&about=z", "scope\nscope=s", "slice\naround=sw%3A1&around=a&depth=2&why=z",
        "search\ntext=s%2Fc", "details\ntarget=s/m:0", "features\ntarget=%40z",
        "fingerprint\ntarget=join", "deadness\ntarget=sw:1", "layers\n", "diff\n", "model\n",
        "keep\ntarget=join"}) {
    seeds.push_back(
        std::format("GET\nlocalhost:80\nhttp://localhost:80\n/{}{}{}", kToken, kApi, question));
  }
  return seeds;
}

}  // namespace phasor::fuzz
