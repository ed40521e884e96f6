#include "protocol/client/output/simplify.h"

#include <capnp/schema.h>

#include <algorithm>
#include <limits>

#include "protocol/client/json/reflection.h"
#include "protocol/client/output/model.h"
#include "protocol/structure.capnp.h"
#include "text/format.h"
#include "text/words.h"

namespace phasor::client {
namespace {

void CheckPasses(const std::vector<std::string>& typed) {
  const std::vector<PassInfo> passes = Passes();
  std::vector<std::string_view> known;
  known.reserve(passes.size());
  for (const PassInfo& pass : passes) known.push_back(pass.name);
  for (const std::string& pass : typed) {
    if (std::ranges::contains(known, pass)) continue;
    Fail(kUsage, "there is no pass '{}'{}", pass,
         DidYouMean(pass, known, "; choose from " + Join(known, "|")));
  }
}

json::object ParseAssumption(const std::string& word) {
  const std::size_t equals = word.rfind('=');
  const std::string value = equals == std::string::npos ? "" : word.substr(equals + 1);
  const bool is_true = value == "true" || value == "True";
  if (equals == 0 || (!is_true && value != "false" && value != "False")) {
    Fail(kUsage, "--assume takes TENSOR=true or TENSOR=false, not '{}'", word);
  }
  return {{"tensor", word.substr(0, equals)}, {"value", is_true}};
}

}  // namespace

std::vector<PassInfo> Passes() {
  std::vector<PassInfo> passes;
  for (const auto entry : capnp::Schema::from<rpc::Pass>().getEnumerants()) {
    const auto proto = entry.getProto();
    passes.push_back({SeparateWords(ViewOf(proto.getName()), '-'),
                      ViewOf(proto.getAnnotations()[0].getValue().getText())});
  }
  return passes;
}

json::object RewriteParams(const RewriteRequest& request) {
  CheckPasses(request.passes);
  json::array assumptions;
  for (const std::string& word : request.assume) assumptions.push_back(ParseAssumption(word));
  const auto list = [](const auto& words) { return json::array(words.begin(), words.end()); };
  json::object params = {{"passes", list(request.passes)},
                         {"keep", request.keep},
                         {"cut", request.cut},
                         {"assume", std::move(assumptions)},
                         {"drop_signatures", list(request.drop_signatures)},
                         {"protect", request.protect},
                         {"dry_run", request.dry_run}};
  if (request.dry_run || request.full) {
    params["report_limit"] = std::numeric_limits<std::int32_t>::max();
  }
  return params;
}

json::object Simplify(Client& client, const SimplifyRequest& request, const Progress& progress) {
  const RewriteRequest& rewrite = request.rewrite;
  json::object params = RewriteParams(rewrite);
  params["keep_named_identities"] = true;
  if (rewrite.dry_run) {
    return client.FromPath(request.in, request.load).Ask("rewrite", std::move(params));
  }
  const ModelOutput output(request.in, request.load.signature_path, request.out, request.force,
                           progress);
  Graph graph = client.Temporary();
  graph.Load(request.in, request.load);
  json::object report = graph.Ask("rewrite", std::move(params));
  const bool reshaped = !rewrite.keep.empty() || !rewrite.cut.empty() || !rewrite.assume.empty() ||
                        !report.at("retracted").as_array().empty();
  for (auto& member : output.Write(graph, reshaped)) report[member.key()] = member.value();
  return report;
}

}  // namespace phasor::client
