// Finds what `--keep`, `--cut` and `--assume` name, inside functions too, and applies them.
#include <algorithm>
#include <format>

#include "engine/graph/names.h"
#include "engine/rewrite/passes.h"
#include "engine/served/locate.h"
#include "engine/tensorflow/model_edits.h"
#include "text/format.h"

namespace phasor::rewrite {
namespace {

/// One value of a flag.
struct Request {
  /// The NAME of `NAME=T`, or empty.
  std::string_view key;
  std::string_view typed;
  /// Empty until it is found.
  std::vector<Endpoint> tensors;
  bool is_top_level_name = false;
  /// Where the tensor lies inside the functions. Unused for a top-level name.
  Result<InnerTensor> inner;
};

bool IsTopLevelName(const Graph& graph, std::string_view typed) {
  return typed.starts_with('@') ||
         graph.Find(VertexKind::kNode, TensorName::Parse(typed).node) != VertexId::kNone;
}

Request ReadRequest(Engine& engine, const Graph& graph, std::string_view word, bool takes_key) {
  Request request = {.typed = word};
  const std::size_t equals = word.find('=');
  if (takes_key && equals != std::string_view::npos && !IsTopLevelName(graph, word)) {
    request.key = word.substr(0, equals);
    request.typed = word.substr(equals + 1);
    if (request.key.empty() || request.typed.empty()) {
      Refuse(ErrorKind::kUsage, "'{}' lacks a side of its '='; write NAME=TENSOR", word);
    }
  }
  request.is_top_level_name = IsTopLevelName(graph, request.typed);
  if (request.is_top_level_name) {
    RefuseOtherSignatures(engine, request.typed);
    request.tensors = FindTarget(graph, request.typed);
    if (request.key.empty() || request.tensors.size() == 1) return request;
    Refuse(ErrorKind::kUsage, "'{}' has {} tensors, so '{}' cannot name it; name one of them",
           request.typed, request.tensors.size(), request.key);
  }
  request.inner = Attempt([&] { return FindInner(engine, request.typed); });
  if (request.inner && request.inner->path.size() == 1) {
    request.tensors = {{FindNode(graph, request.inner->path.front()), request.inner->port}};
  }
  return request;
}

/// Nothing if the call that holds it has not been inlined.
std::optional<Endpoint> FindInlined(Job& job, const Request& request) {
  const TensorName typed = TensorName::Parse(request.typed);
  const auto found =
      job.inlined.find(request.inner ? Join(request.inner->path, "/") : std::string(typed.node));
  VertexId node = found != job.inlined.end() ? found->second : VertexId::kNone;
  if (node == VertexId::kNone && !request.inner) node = job.draft.Find(typed.node);
  if (node == VertexId::kNone) return std::nullopt;
  const Endpoint tensor = {node,
                           request.inner ? request.inner->port : typed.port.value_or(kControlPort)};
  if (const auto count = job.draft.OutputCount(node); count && tensor.port >= *count) {
    Refuse(ErrorKind::kUnknownNode, "there is no tensor '{}': its node has {} outputs",
           request.typed, *count);
  }
  const auto result = job.call_results.find({node, std::max(tensor.port, 0)});
  return result != job.call_results.end() ? result->second : tensor;
}

void FindInCalls(Job& job, Request& request, std::span<const VertexId> roots) {
  if (request.inner && request.inner->in_body) {
    Refuse(ErrorKind::kBadControlFlow,
           "'{}' is inside a loop, a branch or the like, so it has no one value; name a tensor "
           "before or after that",
           request.typed);
  }
  std::optional<Endpoint> tensor = FindInlined(job, request);
  if (!tensor && request.inner && !std::exchange(job.inlines_marked, true)) {
    OpenCalls(job, roots);
    tensor = FindInlined(job, request);
  }
  if (!tensor && !request.inner) throw Refusal(request.inner.error());
  if (!tensor) {
    Refuse(ErrorKind::kUsage,
           "'{}' is inside a call that is cut off or cannot be inlined; `phasor rewrite G inline "
           "--dry-run` says which calls stay, and why",
           request.typed);
  }
  request.tensors = {*tensor};
}

/// The entry that a request makes in the signature.
Job::Entry EntryFor(Job& job, const Request& request, Endpoint tensor, VertexKind kind) {
  if (!request.key.empty()) {
    if (request.typed.starts_with('@')) job.renamed.emplace(kind, request.typed.substr(1));
    return {tensor, std::string(request.key), true};
  }
  if (request.is_top_level_name) return {tensor};
  const TensorName typed = TensorName::Parse(request.typed);
  return {tensor,
          typed.port > 0 ? std::format("{}_{}", typed.node, *typed.port) : std::string(typed.node)};
}

class Targets {
 public:
  Targets(Engine& engine, Job& job) : job_(job) {
    const Graph& graph = job.draft.graph();
    const RewriteOptions& options = job.options;
    for (const auto& word : options.keep) keep_.push_back(ReadRequest(engine, graph, word, true));
    for (const auto& word : options.cut) cut_.push_back(ReadRequest(engine, graph, word, true));
    for (const Assumption& each : options.assume) {
      assume_.push_back(ReadRequest(engine, graph, each.tensor, false));
    }
  }

  /// Top-level tensors go first, since inlining changes who reads a call's results.
  void Run() {
    std::vector<Request*> inner;
    for (auto* requests : {&keep_, &cut_, &assume_}) {
      for (Request& request : *requests) {
        if (request.tensors.empty()) inner.push_back(&request);
      }
    }
    ApplyFound();
    if (inner.empty()) return;
    const std::vector<VertexId> roots = RootsFor(inner);
    OpenCalls(job_, roots);
    for (Request* request : inner) FindInCalls(job_, *request, roots);
    ApplyFound();
  }

 private:
  std::vector<VertexId> RootsFor(const std::vector<Request*>& inner) {
    const Graph& graph = job_.draft.graph();
    // Such a name may be one that the pass `inline` is about to give.
    if (std::ranges::contains(job_.options.passes, std::string_view("inline"))) {
      return job_.draft.Select([](VertexId) { return true; });
    }
    std::vector<VertexId> roots = TargetNodes(job_);
    for (const Request* request : inner) {
      if (!request->inner) throw Refusal(request->inner.error());
      const std::string& meta_graph = job_.claims.envelope().meta_graph_rest;
      if (tf::HasObjectGraph(meta_graph) && !tf::HasServingSignature(meta_graph)) {
        Refuse(ErrorKind::kUsage,
               "the model has no signature, so '{}' is in nothing that could be served; save it "
               "again with `signatures=`",
               request->typed);
      }
      roots.push_back(FindNode(graph, request->inner->path.front()));
    }
    return roots;
  }

  /// Applies each request that has its tensors, and forgets them.
  void ApplyFound() {
    std::vector<Claim> claims;
    for (Request& request : keep_) {
      for (const Endpoint tensor : std::exchange(request.tensors, {})) {
        claims.push_back({tensor, {"--keep names it"}, Claim::Strength::kTarget});
        job_.kept.push_back(EntryFor(job_, request, tensor, VertexKind::kOutput));
      }
    }
    job_.claims.AddFirst(claims);
    std::vector<Job::Entry> cuts;
    for (Request& request : cut_) {
      for (const Endpoint tensor : std::exchange(request.tensors, {})) {
        cuts.push_back(EntryFor(job_, request, tensor, VertexKind::kInput));
      }
    }
    MakeCuts(job_, cuts);
    std::vector<AssumedTensor> assumed;
    for (std::size_t i = 0; i < assume_.size(); ++i) {
      for (const Endpoint tensor : std::exchange(assume_[i].tensors, {})) {
        assumed.push_back({tensor, assume_[i].typed, job_.options.assume[i].value});
      }
    }
    FixAssumptions(job_, assumed);
  }

  Job& job_;
  std::vector<Request> keep_;
  std::vector<Request> cut_;
  std::vector<Request> assume_;
};

}  // namespace

void ApplyTargets(Engine& engine, Job& job) { Targets(engine, job).Run(); }

std::vector<VertexId> TargetNodes(const Job& job) {
  std::vector<VertexId> nodes;
  for (const Claim& claim : job.claims.all()) {
    if (claim.strength == Claim::Strength::kTarget && !job.IsGone(claim.tensor)) {
      nodes.push_back(claim.tensor.vertex);
    }
  }
  return nodes;
}

}  // namespace phasor::rewrite
