// `inline`: a call's body goes under the call's name, and the call becomes what hands on its
// results.
#include <algorithm>
#include <map>
#include <set>

#include "engine/rewrite/callees.h"
#include "engine/rewrite/flow.h"
#include "engine/rewrite/nodes.h"
#include "engine/rewrite/passes.h"
#include "engine/tensorflow/make_attr.h"
#include "engine/tensorflow/node_details.h"

namespace phasor::rewrite {
namespace {

constexpr int kDeepestNesting = 100;
constexpr GraphSize kMostInlined = {.nodes = 2'000'000, .bytes = std::uint64_t{1} << 30};

void CheckInlinedSize(GraphSize bulk, std::string_view call) {
  if (bulk.nodes <= kMostInlined.nodes && bulk.bytes <= kMostInlined.bytes) return;
  Refuse(ErrorKind::kTooLarge,
         "inlining '{:.200}' would take the added nodes past {}, or past {} MiB; prune first, or "
         "mark a function _noinline",
         call, kMostInlined.nodes, kMostInlined.bytes >> 20);
}

std::string_view FrameOf(tf::Definition enter) {
  return enter.Find("frame_name").value_or(tf::AttrValue()).String().value_or("");
}

class Inliner {
 public:
  /// `wanted` marks, by node, the only calls to inline; see OpenCalls().
  Inliner(Job& job, std::optional<std::vector<bool>> wanted)
      : job_(job),
        draft_(job.draft),
        wanted_(std::move(wanted)),
        keeps_names_(wanted_ &&
                     !std::ranges::contains(job.options.passes, std::string_view("inline"))),
        callees_(draft_, job.options.protect, wanted_ && job.inlines_marked) {
    for (const auto& [path, node] : job.inlined) paths_[node] = path;
    draft_.ForEachNode([&](VertexId node) {
      if (draft_.TraitsOf(node).op_class != tf::OpClass::kEnter) return;
      frames_.emplace(FrameOf(draft_.Definition(node)));
    });
  }

  void Run() {
    for (int depth = 0;; ++depth) {
      const std::vector<VertexId> calls = FindCalls();
      if (calls.empty()) return;
      if (depth == kDeepestNesting) {
        Refuse(ErrorKind::kTooLarge,
               "the calls under '{:.200}' nest more than {} deep; mark a function _noinline",
               draft_.Name(calls.front()), kDeepestNesting);
      }
      Inline(calls);
    }
  }

 private:
  /// The calls that can be inlined now. Inlining them brings out the next level.
  std::vector<VertexId> FindCalls() {
    const std::size_t first = std::exchange(judged_, draft_.capacity());
    GraphSize expected = added_;
    return draft_.Select([&](VertexId node) {
      const bool is_wanted = !wanted_ || Index(node) >= wanted_->size() || (*wanted_)[Index(node)];
      const Callee* callee = Index(node) >= first && is_wanted ? callees_.Of(node) : nullptr;
      if (callee == nullptr) return false;
      if (const Reason reason = ReasonToStay(node, *callee); reason.format != nullptr) {
        job_.Protect(node, reason);
        return false;
      }
      expected.Add(callee->whole);
      CheckInlinedSize(expected, draft_.Name(node));
      return true;
    });
  }

  void Inline(const std::vector<VertexId>& calls) {
    const std::vector<bool> matters = FindMeaningfulControlSources(draft_);
    TensorMap moved;
    for (const VertexId call : calls) {
      const Callee& callee = *callees_.Of(call);
      added_.Add(callee.own);
      added_.Add({.bytes = callee.own.nodes * draft_.Name(call).size()});
      CheckInlinedSize(added_, draft_.Name(call));
      const bool gated = matters[Index(call)] || (callee.writes && !wanted_) ||
                         draft_.Inputs(call).size() != draft_.DataInputs(call).size();
      InlineOne(call, callee, gated, moved);
    }
    draft_.Rewire(moved);
  }

  Reason ReasonToStay(VertexId call, const Callee& callee) {
    if (!callee.obstacle.empty()) return {"{}", draft_.Store(callee.obstacle)};
    if (callee.body.arguments.size() != draft_.DataInputs(call).size()) {
      return {"its inputs are not as many as its function's arguments"};
    }
    if (draft_.IsAdded(call)) return {};
    const Vertex& vertex = draft_.graph()[call];
    if (vertex.Has(kInitializes) && !job_.inlines_initializers)
      return {"it is a table initializer"};
    if (vertex.Has(kFilled)) return {"it stands for a table"};
    return {};
  }

  /// A gated body starts only when all that the call waited for is there, in the call's frame.
  void InlineOne(VertexId call, const Callee& callee, bool gated, TensorMap& moved) {
    const tf::Instance& body = callee.body;
    const std::string prefix = std::string(draft_.Name(call)) + '/';
    const std::string_view device = draft_.Definition(call).Device();
    std::vector<VertexId> ids = AddBody(body, prefix, device);
    if (wanted_) RecordPaths(call, body, ids);
    std::vector<Endpoint> gate;
    AddArguments(call, body, gated ? &gate : nullptr, ids);
    const auto place = [&](const std::vector<tf::Instance::Source>& sources) {
      std::vector<Endpoint> tensors;
      tensors.reserve(sources.size());
      for (const auto [index, port] : sources) tensors.push_back({ids[index], port});
      return tensors;
    };
    for (std::size_t i = 0; i < body.nodes.size(); ++i) {
      draft_.SetInputs(ids[i], body.nodes[i].inputs.empty() ? gate : place(body.nodes[i].inputs));
    }
    RenameColocations(body, ids);

    std::vector<Endpoint> results = place(body.results);
    // Readers may skip the call's node unless it makes them wait, or can be fed.
    if (!wanted_ && !gated && callee.must_run.empty() && !job_.claims.IsFed(call)) {
      for (std::int32_t port = 0; port < std::ssize(results); ++port) {
        if (!draft_.IsRef(results[port])) moved[{call, port}] = results[port];
      }
    }
    for (const Endpoint node : place(callee.must_run)) results.push_back(node);
    results.insert(results.end(), gate.begin(), gate.end());
    if (wanted_ && body.results.size() > 1) results = SplitResults(call, body, results, moved);
    draft_.Redefine(
        call, InheritPlacement(draft_.Definition(call), PassThrough(body.result_types, device)));
    draft_.SetInputs(call, results);
  }

  void RecordPaths(VertexId call, const tf::Instance& body, const std::vector<VertexId>& ids) {
    const auto known = paths_.find(call);
    const std::string_view outer = known != paths_.end() ? known->second : draft_.Name(call);
    for (std::size_t i = 0; i < body.nodes.size(); ++i) {
      const std::string path = std::format("{}/{}", outer, body.nodes[i].name);
      paths_[ids[i]] = job_.inlined.emplace(path, ids[i]).first->first;
    }
  }

  /// Gives each result an Identity, so that a reader of one does not need the values of the others.
  /// `inputs` are the results, and then what else the call waits for.
  std::vector<Endpoint> SplitResults(VertexId call, const tf::Instance& body,
                                     const std::vector<Endpoint>& inputs, TensorMap& moved) {
    const std::string_view name = draft_.Name(call);
    std::vector<Endpoint> awaited;
    awaited.reserve(inputs.size());
    for (const Endpoint input : inputs) awaited.push_back(ControlOn(draft_, input));
    const Endpoint done = ControlOf(draft_.Add(std::format("{}/done", name), NoOp(""), awaited));
    std::vector<Endpoint> results;
    for (std::int32_t port = 0; port < std::ssize(body.results); ++port) {
      const VertexId result =
          draft_.Add(std::format("{}/result_{}", name, port), Identity(body.result_types[port], ""),
                     {{inputs[port], done}});
      job_.call_results[{call, port}] = results.emplace_back(result, 0);
      if (!job_.claims.IsFed(call)) moved[{call, port}] = results.back();
    }
    return results;
  }

  std::vector<VertexId> AddBody(const tf::Instance& body, const std::string& prefix,
                                std::string_view device) {
    std::vector<VertexId> ids;
    std::map<std::string_view, std::string> frames;
    for (const tf::Instance::Node& node : body.nodes) {
      NewNode placed = {node.op, node.details};
      if (!device.empty() && node.definition().Device().empty()) {
        placed.details = tf::AmendDetails(placed, device, node.definition().Attrs());
      }
      if (tf::ClassOf(node.op) == tf::OpClass::kEnter) {
        const std::string_view frame = FrameOf(node.definition());
        std::string& renamed = frames[frame];
        if (renamed.empty()) renamed = NewFrame(prefix + std::string(frame));
        placed.details = tf::WithAttr(placed, "frame_name", tf::StringAttr(renamed));
      }
      // A graph's names, unlike a body's, may not start with an underscore.
      const bool keeps_name =
          keeps_names_ && !node.name.starts_with('_') && !draft_.IsTaken(node.name);
      ids.push_back(draft_.Add((keeps_name ? "" : prefix) + std::string(node.name), placed));
    }
    return ids;
  }

  std::string NewFrame(std::string name) {
    while (!frames_.insert(name).second) name += '_';
    return name;
  }

  /// Appends a node for each argument to `ids`, and to `gate` the control input that opens the
  /// body.
  void AddArguments(VertexId call, const tf::Instance& body, std::vector<Endpoint>* gate,
                    std::vector<VertexId>& ids) {
    const std::string_view name = draft_.Name(call);
    const std::string_view device = draft_.Definition(call).Device();
    std::vector<Endpoint> inputs = draft_.CopyInputs(call);
    const auto add = [&](std::string_view stem, std::size_t slot, std::span<const Endpoint> reads) {
      return draft_.Add(std::format("{}/{}_{}", name, stem, slot),
                        Identity(body.arguments[slot].type, device), reads);
    };
    if (gate != nullptr && !inputs.empty()) {
      std::vector<Endpoint> awaited = inputs;
      for (std::size_t slot = 0; slot < body.arguments.size(); ++slot) {
        inputs[slot] = {add("input", slot, {&inputs[slot], 1}), 0};
        awaited[slot] = ControlOf(inputs[slot].vertex);
      }
      gate->push_back(ControlOf(draft_.Add(std::format("{}/start", name), NoOp(device), awaited)));
    }
    for (std::size_t slot = 0; slot < body.arguments.size(); ++slot) {
      std::vector<Endpoint> reads = {inputs[slot]};
      if (gate != nullptr) reads.push_back(gate->front());
      ids.push_back(add("argument", slot, reads));
    }
  }

  void RenameColocations(const tf::Instance& body, const std::vector<VertexId>& ids) {
    std::map<std::string_view, std::string_view> names;
    for (std::size_t i = 0; i < body.nodes.size(); ++i) {
      if (!draft_.TraitsOf(ids[i]).colocated) continue;
      const std::size_t count = names.empty() ? ids.size() : 0;
      for (std::size_t k = 0, nodes = body.nodes.size(); k < count; ++k) {
        names.emplace(k < nodes ? body.nodes[k].name : body.arguments[k - nodes].name,
                      draft_.Name(ids[k]));
      }
      const tf::Definition node = draft_.Definition(ids[i]);
      std::vector<std::string_view> targets;
      for (const std::string_view name : tf::ColocatedWith(node)) {
        if (const auto found = names.find(name); found != names.end()) {
          targets.push_back(found->second);
        }
      }
      draft_.Redefine(ids[i], {node.op, tf::WithColocation(node, targets)});
    }
  }

  Job& job_;
  Draft& draft_;
  std::optional<std::vector<bool>> wanted_;
  bool keeps_names_;
  Callees callees_;
  /// The reverse of Job::inlined.
  std::map<VertexId, std::string_view> paths_;
  std::set<std::string> frames_;
  GraphSize added_;
  /// Nodes with a lower index have been considered already.
  std::size_t judged_ = 0;
};

}  // namespace

void InlineCalls(Job& job) { Inliner(job, std::nullopt).Run(); }

void OpenCalls(Job& job, std::span<const VertexId> roots) {
  if (roots.empty() || job.draft.graph().Count(VertexKind::kFunction) == 0) return;
  Inliner(job, Upstream(job.draft, roots)).Run();
}

}  // namespace phasor::rewrite
