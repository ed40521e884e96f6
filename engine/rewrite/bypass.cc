// `identity` and `list-array`: both take out nodes that only hand values on.
#include <algorithm>
#include <array>

#include "engine/rewrite/flow.h"
#include "engine/rewrite/nodes.h"
#include "engine/rewrite/passes.h"

namespace phasor::rewrite {
namespace {

using tf::OpClass;

/// TensorFlow's notes on a node that give it no purpose at run time.
constexpr auto kInertAttrs = std::to_array<std::string_view>(
    {"_class", "_has_manual_control_dependencies", "_output_shapes"});

/// Tells whether a node's name is needed.
class NameGuard {
 public:
  explicit NameGuard(Job& job) : job_(job) {
    if (job.options.protect) followers_ = FindColocations(job.draft);
  }

  /// Returns why the name is needed, or a Reason with no format if it is not.
  Reason operator()(VertexId node) const {
    if (const auto claims = job_.claims.On(node); !claims.empty()) return claims.front().reason;
    if (Index(node) >= followers_.size() || followers_[Index(node)] == VertexId::kNone) return {};
    return {"'{}' is placed with it", job_.draft.Name(followers_[Index(node)])};
  }

 private:
  Job& job_;
  std::vector<VertexId> followers_;
};

/// TensorFlow's own conditions, but for having a consumer.
bool IsBypassable(Draft& draft, VertexId identity) {
  const std::span<const Edge> inputs = draft.Inputs(identity);
  if (inputs.size() != 1 || inputs[0].kind != EdgeKind::kData) return false;
  const OpClass source = draft.ClassOf(inputs[0].source);
  return source != OpClass::kSwitch && source != OpClass::kRecv &&
         !draft.IsRef(inputs[0].endpoint());
}

/// What an Identity may do beyond handing its input on.
class PurposeFinder {
 public:
  explicit PurposeFinder(Job& job) : job_(job), draft_(job.draft), awaited_(draft_.capacity()) {
    if (!job.claims.HasNodesNamedByAuthor()) return;
    draft_.ForEachNode([&](VertexId node) {
      for (const Edge& input : draft_.Inputs(node)) {
        if (input.port == kControlPort) awaited_.AddOnce(input.source);
      }
    });
    awaited_.Run([&](VertexId node) {
      if (draft_.ClassOf(node) != OpClass::kIdentity) return;
      for (const Edge& input : draft_.DataInputs(node)) awaited_.AddOnce(input.source);
    });
  }

  Reason operator()(VertexId identity) {
    const VertexId source = draft_.Inputs(identity).front().source;
    const Traits traits = draft_.TraitsOf(source);
    if (traits.facts == nullptr) {
      return {"it reads the unknown op {}, which may give a ref", draft_.Definition(source).op};
    }
    if (traits.op_class == OpClass::kEnter || traits.op_class == OpClass::kNextIteration) {
      return {"a Merge would take it for part of a loop if it read '{}'", draft_.Name(source)};
    }
    // A control edge from a node that is fed would still run it, and all that it reads.
    if ((traits.op_class != OpClass::kPlaceholder && job_.claims.IsFed(source)) ||
        (job_.claims.IsNamedByAuthor(source) && awaited_.Reached(identity))) {
      return {"it reads '{}', which can be fed", draft_.Name(source)};
    }
    if (draft_.DefinitionNumber(identity) != definition_) Read(identity);
    if (!marker_.empty()) return {"it carries the attribute {}", marker_};
    if (!device_.empty() && device_ != draft_.Definition(source).Device()) {
      return {"it moves its input to the device {}", device_};
    }
    return {};
  }

 private:
  void Read(VertexId identity) {
    const tf::Definition definition = draft_.Definition(identity);
    definition_ = draft_.DefinitionNumber(identity);
    device_ = definition.Device();
    marker_ = {};
    for (const tf::Attr& attr : definition.Attrs()) {
      if (attr.name.starts_with('_') && !std::ranges::contains(kInertAttrs, attr.name)) {
        marker_ = attr.name;
      }
    }
  }

  Job& job_;
  Draft& draft_;
  /// The Identities that a control edge comes from, directly or through other Identities.
  Walk<VertexId> awaited_;
  // What was read from the last definition, which neighbouring nodes tend to share.
  std::uint32_t definition_ = 0;
  std::string_view device_;
  std::string_view marker_;
};

bool IsConverter(Draft& draft, VertexId node) {
  const std::string_view op = draft.Definition(node).op;
  return (op == "_ListToArray" || op == "_ArrayToList") &&
         draft.OutputCount(node) == std::ssize(draft.DataInputs(node));
}

/// Adds a node for each slot, and notes what the converter's readers are to read.
void SplitConverter(Job& job, VertexId converter, bool has_dependents, TensorMap& moved) {
  Draft& draft = job.draft;
  const std::string prefix = std::format("Func/{}/", draft.Name(converter));
  const std::vector<Endpoint> inputs = draft.CopyInputs(converter);
  const auto slots = static_cast<std::int32_t>(draft.DataInputs(converter).size());
  const tf::DataType type = draft.Definition(converter)
                                .Find("T")
                                .value_or(tf::AttrValue())
                                .Type()
                                .value_or(tf::DataType::kInvalid);
  std::vector<Endpoint> reads(1);
  std::vector<Endpoint> results;
  if (std::ssize(inputs) > slots) {
    reads.push_back(ControlOf(
        draft.Add(prefix + "input_control_node", NoOp(""), std::span(inputs).subspan(slots))));
    if (slots == 0 && job.options.protect) results.push_back(reads.back());
  }
  for (std::int32_t slot = 0; slot < slots; ++slot) {
    reads.front() = inputs[slot];
    const NewNode identity = Identity(draft.TypeOf(inputs[slot]).value_or(type),
                                      draft.Definition(inputs[slot].vertex).Device());
    const VertexId node = draft.Add(std::format("{}input/{}", prefix, slot), identity, reads);
    moved[{converter, slot}] = {node, 0};
    results.push_back(ControlOf(node));
  }
  if (has_dependents) {
    moved[ControlOf(converter)] =
        ControlOf(draft.Add(prefix + "output_control_node", NoOp(""), results));
  }
}

}  // namespace

void RemoveIdentities(Job& job) {
  RemoveIdentitiesAmong(job, [](VertexId) { return true; });
}

void RemoveIdentitiesAmong(Job& job, const NodeTest& is_candidate) {
  Draft& draft = job.draft;
  std::vector<VertexId> candidates;
  draft.ForEachNode([&](VertexId node) {
    if (draft.ClassOf(node) == OpClass::kIdentity && is_candidate(node)) candidates.push_back(node);
  });
  if (candidates.empty()) return;

  std::vector<VertexId> bypassable;
  std::vector<bool> bypassed(draft.capacity());
  std::vector<std::pair<VertexId, Reason>> spared;
  const NameGuard name_guard(job);
  PurposeFinder purpose(job);
  ForEachOf(draft.graph(), candidates, [&](VertexId node) {
    if (!IsBypassable(draft, node)) return;
    bypassable.push_back(node);
    Reason reason;
    if (job.options.protect) {
      reason = name_guard(node);
      if (reason.format == nullptr) reason = purpose(node);
    }
    bypassed[Index(node)] = reason.format == nullptr;
    if (reason.format != nullptr) spared.emplace_back(node, reason);
  });

  std::vector<bool> consumed(draft.capacity());
  // Each Identity of a chain is pointed at the chain's start, so that no chain is walked twice.
  std::vector<VertexId> chain;
  const auto origin = [&](VertexId identity) {
    Endpoint start = draft.Inputs(identity).front().endpoint();
    while (bypassed[Index(start.vertex)]) {
      chain.push_back(std::exchange(identity, start.vertex));
      consumed[Index(identity)] = true;
      start = draft.Inputs(identity).front().endpoint();
    }
    for (const VertexId link : chain) draft.SetInputs(link, {&start, 1});
    chain.clear();
    return start;
  };
  draft.Rewire(bypassable, [&](Endpoint input) {
    consumed[Index(input.vertex)] = true;
    if (!bypassed[Index(input.vertex)]) return input;
    const Endpoint start = origin(input.vertex);
    return input.port == kControlPort ? ControlOf(start.vertex) : start;
  });
  for (const VertexId node : bypassable) {
    if (bypassed[Index(node)] && consumed[Index(node)]) draft.Remove(node);
  }
  for (const auto& [node, reason] : spared) {
    if (consumed[Index(node)]) job.Protect(node, reason);
  }
}

void RemoveConverters(Job& job) {
  Draft& draft = job.draft;
  std::vector<VertexId> converters =
      draft.Select([&](VertexId node) { return IsConverter(draft, node); });
  if (converters.empty()) return;

  std::vector<bool> has_dependents(draft.capacity());
  std::vector<std::int32_t> highest_port(draft.capacity(), kControlPort);
  draft.ForEachNode([&](VertexId node) {
    for (const Edge& input : draft.Inputs(node)) {
      if (input.port == kControlPort) has_dependents[Index(input.source)] = true;
      highest_port[Index(input.source)] = std::max(highest_port[Index(input.source)], +input.port);
    }
  });
  // A reader of an output that does not exist would be left with nothing to read.
  std::erase_if(converters, [&](VertexId node) {
    return highest_port[Index(node)] >= std::ssize(draft.DataInputs(node));
  });
  if (job.options.protect) {
    const NameGuard name_guard(job);
    const std::vector<bool> matters = FindMeaningfulControlSources(draft);
    std::erase_if(converters, [&](VertexId node) {
      Reason reason = name_guard(node);
      const std::span<const Edge> inputs = draft.DataInputs(node);
      const auto waits = [&](const Edge& input) { return matters[Index(input.source)]; };
      if (reason.format == nullptr && inputs.size() > 1 && std::ranges::any_of(inputs, waits)) {
        reason = {"its outputs wait for all its inputs, and one may be dead or follow a write"};
      }
      if (reason.format != nullptr) job.Protect(node, reason);
      return reason.format != nullptr;
    });
  }
  TensorMap moved;
  for (const VertexId node : converters) {
    SplitConverter(job, node, has_dependents[Index(node)], moved);
  }
  for (const VertexId node : converters) draft.Remove(node);
  draft.Rewire(moved);
}

}  // namespace phasor::rewrite
