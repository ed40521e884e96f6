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

std::string AssetFolderOf(const std::string& in) {
  const std::filesystem::path graph = std::filesystem::absolute(ResolvePath(in).graph);
  return (graph.parent_path() / "assets").lexically_normal();
}

json::object DescribeEnds(rpc::FrozenGraph::Reader frozen) {
  const auto list = [](capnp::List<capnp::Text>::Reader names) {
    json::array texts;
    for (const capnp::Text::Reader name : names) texts.emplace_back(ViewOf(name));
    return texts;
  };
  return {{"inputs", list(frozen.getInputs())},
          {"outputs", list(frozen.getOutputs())},
          {"initializers", list(frozen.getInitializers())},
          {"assets", list(frozen.getAssets())}};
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
    params.setServing(request.serving);
    params.setProtect(request.protect);
    params.setDryRun(request.dry_run);
    if (request.dry_run || request.full) {
      params.setReportLimit(std::numeric_limits<std::int32_t>::max());
    }
  };
}

json::object Simplified::ToJson() const {
  json::object both = report.ToJson();
  both.erase("serving");
  both.erase("frozen");
  for (const auto& member : written) both[member.key()] = member.value();
  return both;
}

Simplified Simplify(Client& client, const SimplifyRequest& request, const Progress& progress) {
  RewriteRequest rewrite = request.rewrite;
  const bool reshapes = !rewrite.keep.empty() || !rewrite.cut.empty() || !rewrite.assume.empty();
  rewrite.serving |= rewrite.protect && (reshapes || !rewrite.drop_signatures.empty());
  const auto run = [&, fill = RewriteParams(rewrite)](const Graph& graph) {
    return typed::Ask(graph, &rpc::Structure::Client::rewriteRequest, [&](auto params) {
      fill(params);
      params.setKeepNamedIdentities(true);
      params.setFreeze(request.freeze);
      if (request.freeze) params.setAssetFolder(AssetFolderOf(request.in));
    });
  };
  if (rewrite.dry_run) {
    const auto report = run(client.FromPath(request.in, request.load));
    return {report, request.freeze ? DescribeEnds(report.getFrozen()) : json::object()};
  }
  const ModelOutput output(request.in, request.load.signature_path, request.out, request.force,
                           progress);
  if (request.freeze) output.CheckTakesFrozenGraph();
  Graph graph = client.Temporary();
  graph.Load(request.in, request.load);
  const auto report = run(graph);
  if (request.freeze) {
    json::object written = output.WriteFrozen(graph, report.getFrozen());
    for (const auto& [key, list] : DescribeEnds(report.getFrozen())) written[key] = list;
    return {report, std::move(written)};
  }
  ModelOutput::Changes changes = {.reshaped = reshapes || report.getRetracted().size() > 0,
                                  .must_shrink = request.rewrite.serving};
  if (report.hasServing()) changes.needs = report.getServing();
  return {report, output.Write(graph, changes)};
}

}  // namespace phasor::client
