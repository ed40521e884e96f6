#include "engine/deadness/liveness.h"

#include <algorithm>

#include "engine/deadness/iterations.h"

namespace phasor::deadness {
namespace {

using Kind = Role::Kind;

Signal Broken(Fault fault) {
  Signal signal;
  signal.frame = FrameId::kBroken;
  signal.fault = fault;
  return signal;
}

}  // namespace

Liveness::Liveness(AnalysisContext context)
    : Memo(context, Mode::kLazy, {"memo/deadness", kVersion}) {}

bool Liveness::Reads(const Edge& edge) const {
  return graph_.IsNode(edge.reader) ? edge.IsInput() : edge.kind == EdgeKind::kOwner;
}

Formula Liveness::LiveWhen(Endpoint tensor) {
  const Signal signal = Peek(tensor.vertex);
  if (signal.branches == 0 || tensor.port == kControlPort) return signal.live;
  if (signal.indexed != 0) {
    return formulas_.And(selectors_.Takes(signal.selector, tensor.port, signal.branches),
                         signal.live);
  }
  const Formula truth = selectors_.IsTrue(signal.selector);
  return tensor.port == 0 ? formulas_.Choose(truth, Formula::kFalse, signal.live)
                          : formulas_.And(truth, signal.live);
}

Formula Liveness::CoarselyLiveWhen(Endpoint tensor) {
  const Signal signal = Peek(tensor.vertex);
  Formula f = LiveWhen(tensor);
  if (signal.branches != 0 && signal.loop_cond != 0 && tensor.port == 0) return f;
  for (FrameId frame = signal.frame; frame != FrameId::kRoot && formulas_.Reaches(f, 1);
       frame = formulas_[frame].parent) {
    f = InSomeIteration(formulas_, f, frame);
  }
  return f;
}

AtomId Liveness::SelectorOf(const Edge& input) {
  const Signal source = Peek(input.source);
  if (source.branches == 0 && source.selector != AtomId::kNone) return source.selector;
  return selectors_.Named(AtomKind::kSelector, input.endpoint(), source.frame);
}

const Edge* Liveness::BackEdgeOf(VertexId id) const {
  if (graph_[id].op_class != tf::OpClass::kMerge || !graph_.IsNode(id)) return nullptr;
  const std::span<const Edge> inputs = graph_.Inputs(id);
  const auto found =
      std::ranges::find_if(inputs, [&](const Edge& edge) { return graph_.IsBackEdge(edge); });
  return found == inputs.end() ? nullptr : &*found;
}

Signal Liveness::Admit(VertexId node, const Role& role) const {
  Signal signal;
  std::uint32_t forward = 0;
  std::uint32_t back = 0;
  bool mixed = false;
  for (const Edge& edge : graph_.Inputs(node)) {
    if (role.kind == Kind::kMerge && graph_.IsBackEdge(edge)) {
      ++back;
      continue;
    }
    const FrameId frame = Peek(edge.source).frame;
    if (frame == FrameId::kBroken) return Broken(Fault::kNone);
    mixed |= forward++ > 0 && frame != signal.frame;
    signal.frame = frame;
  }
  if (mixed) return Broken(Fault::kMixedFrames);
  if (back > 1) return Broken(Fault::kManyBackEdges);
  if (back > 0 && forward == 0) return Broken(Fault::kOnlyBackEdges);
  if (role.IsEnter()) {
    if (role.frame_name == 0) return Broken(Fault::kNoFrameName);
    if (formulas_[signal.frame].depth == kMaxFrameDepth) return Broken(Fault::kTooDeep);
  } else if (role.IsSwitch()) {
    if (graph_.DataInputs(node).size() < 2) return Broken(Fault::kNoSelector);
    if (role.number < 1) return Broken(Fault::kNoOutputs);
  }
  return signal;
}

void Liveness::Combine(VertexId node, const Role& role, Signal& signal) {
  operands_.clear();
  if (role.kind == Kind::kMerge) {
    for (const Edge& edge : graph_.DataInputs(node)) {
      if (!graph_.IsBackEdge(edge)) operands_.push_back(LiveWhen(edge.endpoint()));
    }
    signal.live = formulas_.Any(operands_);
    return;
  }
  for (const Edge& edge : graph_.Inputs(node)) {
    const Formula live = LiveWhen(edge.endpoint());
    if (operands_.empty() || live != operands_.back()) operands_.push_back(live);
  }
  if (operands_.size() == 1) signal.live = operands_.front();
  if (operands_.size() < 2) return;
  signal.live = formulas_.All(operands_);
  const std::span<const Edge> inputs = graph_.Inputs(node);
  const Formula first = CoarselyLiveWhen(inputs.front().endpoint());
  signal.may_mismatch = std::ranges::any_of(inputs.subspan(1), [&](const Edge& edge) {
    return CoarselyLiveWhen(edge.endpoint()) != first;
  });
}

Signal Liveness::ComputeForward(VertexId id) {
  if (!graph_.IsNode(id)) {
    return IsStandIn(graph_.Kind(id)) ? Peek(graph_.Anchor(id).vertex) : Signal();
  }
  const Role role = roles_.Of(id);
  Signal signal = Admit(id, role);
  signal.next_iteration = role.kind == Kind::kNextIteration;
  signal.loop_cond = role.kind == Kind::kLoopCond;
  if (signal.frame == FrameId::kBroken) return signal;
  Combine(id, role, signal);
  switch (role.kind) {
    case Kind::kIdentity:
      if (const auto data = graph_.DataInputs(id); !data.empty()) {
        signal.selector = SelectorOf(data.front());
      }
      break;
    case Kind::kNumber:
      signal.selector = selectors_.Number(role.number);
      break;
    case Kind::kSwitch:
    case Kind::kSwitchN:
      signal.selector = SelectorOf(graph_.DataInputs(id)[1]);
      signal.loop_cond = roles_.Of(graph_.DataInputs(id)[1].source).kind == Kind::kLoopCond;
      signal.branches = role.number;
      signal.indexed = role.kind == Kind::kSwitchN;
      break;
    case Kind::kEnter:
      signal.frame = formulas_.Inside(signal.frame, role.frame_name);
      signal.live = formulas_.And(FirstIteration(formulas_, signal.frame), signal.live);
      break;
    case Kind::kConstantEnter:
      signal.frame = formulas_.Inside(signal.frame, role.frame_name);
      break;
    case Kind::kExit:
      if (signal.frame == FrameId::kRoot) break;
      signal.live = AfterExit(formulas_, signal.live, signal.frame);
      signal.frame = formulas_[signal.frame].parent;
      break;
    case Kind::kControlTrigger:
      signal.live = Formula::kTrue;
      break;
    case Kind::kRecv:
      signal.live = formulas_.And(
          formulas_.Variable(selectors_.Named(AtomKind::kReceived, {id, 0}, signal.frame)),
          signal.live);
      break;
    default:
      break;
  }
  return signal;
}

Signal Liveness::Compute(VertexId id) {
  if (BackEdgeOf(id) == nullptr) return ComputeForward(id);
  // A loop variable whose next value does not depend on its last is on no cycle.
  const Signal before = Peek(id);
  ComputeLoop({&id, 1});
  const Signal after = Peek(id);
  Set(id, before);
  return after;
}

void Liveness::ComputeLoop(std::span<const VertexId> members) {
  Induction induction(graph_, formulas_, selectors_);
  std::vector<Induction::Variable>& variables = induction.variables();
  boost::unordered_flat_map<VertexId, std::size_t> places;
  for (const VertexId id : members) {
    if (const Edge* back = BackEdgeOf(id); back != nullptr && back->kind == EdgeKind::kData) {
      places.emplace(id, variables.size());
      variables.push_back({.merge = id});
    }
    if (graph_[id].op_class != tf::OpClass::kSwitch) continue;
    const std::span<const Edge> data = graph_.DataInputs(id);
    if (data.size() < 2 || roles_.Of(data[1].source).kind != Kind::kLoopCond) continue;
    const auto place = places.find(data[0].source);
    if (place == places.end()) continue;
    VertexId& condition = variables[place->second].condition;
    if (condition == VertexId::kNone || graph_.Name(data[1].source) < graph_.Name(condition)) {
      condition = data[1].source;
    }
  }

  do {
    auto next = variables.begin();
    for (const VertexId id : members) {
      Signal signal = ComputeForward(id);
      if (next != variables.end() && next->merge == id) {
        if (signal.frame != FrameId::kBroken) {
          signal.live = induction.Assume(*next, signal.live, signal.frame);
        }
        ++next;
      }
      Set(id, signal);
    }
    for (Induction::Variable& variable : variables) {
      variable.back = LiveWhen(BackEdgeOf(variable.merge)->endpoint());
    }
  } while (!induction.Conclude());

  for (const VertexId id : members) {
    const Edge* back = BackEdgeOf(id);
    if (back == nullptr) continue;
    Signal signal = Peek(id);
    const FrameId frame = Peek(back->source).frame;
    if (frame == signal.frame || frame == FrameId::kBroken || signal.frame == FrameId::kBroken) {
      continue;
    }
    signal.fault = Fault::kMixedFrames;
    Set(id, signal);
  }
}

void Liveness::StartAgain() {
  formulas_.Clear();
  selectors_.Clear();
  Forget();
}

void Liveness::Save(SnapshotWriter& writer) const {
  Memo::Save(writer);
  formulas_.Save(writer);
}

void Liveness::Restore(SnapshotReader& reader) {
  if (formulas_.Restore(reader)) Memo::Restore(reader);
}

}  // namespace phasor::deadness
