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

rpc::Pass ParsePass(const std::string& word) {
  const std::vector<PassInfo> passes = Passes();
  std::vector<std::string_view> known;
  known.reserve(passes.size());
  for (const PassInfo& pass : passes) known.push_back(pass.name);
  const auto found = std::ranges::find(known, word);
  if (found != known.end()) return static_cast<rpc::Pass>(found - known.begin());
  Fail(kUsage, "there is no pass '{}'{}", word,
       DidYouMean(word, known, "; choose from " + Join(known, "|")));
}

struct Assumption {
  std::string tensor;
  bool value = false;
};

Assumption ParseAssumption(const std::string& word) {
  const std::size_t equals = word.rfind('=');
  const std::string value = equals == std::string::npos ? "" : word.substr(equals + 1);
  const bool is_true = value == "true" || value == "True";
  if (equals == 0 || (!is_true && value != "false" && value != "False")) {
    Fail(kUsage, "--assume takes TENSOR=true or TENSOR=false, not '{}'", word);
  }
  return {word.substr(0, equals), is_true};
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

typed::Fill<rpc::RewriteOptions> RewriteParams(const RewriteRequest& request) {
  std::vector<rpc::Pass> passes(request.passes.size());
  std::ranges::transform(request.passes, passes.begin(), ParsePass);
  std::vector<Assumption> assumed(request.assume.size());
  std::ranges::transform(request.assume, assumed.begin(), ParseAssumption);
  return [request, passes, assumed](rpc::RewriteOptions::Builder params) {
    params.setPasses(kj::arrayPtr(passes.data(), passes.size()));
    typed::SetTexts(params.initKeep(request.keep.size()), request.keep);
    typed::SetTexts(params.initCut(request.cut.size()), request.cut);
    auto assumptions = params.initAssume(assumed.size());
    for (capnp::uint i = 0; i < assumptions.size(); ++i) {
      assumptions[i].setTensor(assumed[i].tensor);
      assumptions[i].setValue(assumed[i].value);
    }
    typed::SetTexts(params.initDropSignatures(request.drop_signatures.size()),
                    request.drop_signatures);
    params.setProtect(request.protect);
    params.setDryRun(request.dry_run);
    if (request.dry_run || request.full) {
      params.setReportLimit(std::numeric_limits<std::int32_t>::max());
    }
  };
}

json::object Simplified::ToJson() const {
  json::object both = report.ToJson();
  for (const auto& member : written) both[member.key()] = member.value();
  return both;
}

Simplified Simplify(Client& client, const SimplifyRequest& request, const Progress& progress) {
  const RewriteRequest& rewrite = request.rewrite;
  const auto run = [fill = RewriteParams(rewrite)](const Graph& graph) {
    return typed::Ask(graph, &rpc::Structure::Client::rewriteRequest, [&fill](auto params) {
      fill(params);
      params.setKeepNamedIdentities(true);
    });
  };
  if (rewrite.dry_run) return {run(client.FromPath(request.in, request.load)), {}};
  const ModelOutput output(request.in, request.load.signature_path, request.out, request.force,
                           progress);
  Graph graph = client.Temporary();
  graph.Load(request.in, request.load);
  const auto report = run(graph);
  const bool reshaped = !rewrite.keep.empty() || !rewrite.cut.empty() || !rewrite.assume.empty() ||
                        report.getRetracted().size() > 0;
  return {report, output.Write(graph, reshaped)};
}

}  // namespace phasor::client
