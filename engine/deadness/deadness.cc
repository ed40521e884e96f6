#include "engine/deadness/deadness.h"

#include <algorithm>

#include "engine/graph/names.h"

namespace phasor::deadness {
namespace {

constexpr Section kFreshSize = {"memo/deadness.size", kVersion};

}  // namespace

void Deadness::OnInvalidated(VertexId id) {
  if (!tracking_) return;
  stale_.push_back(id);
  if (stale_.size() <= 2 * graph_.capacity()) return;
  tracking_ = false;
  ClearScratch(stale_);
}

// Edits leave unused formulas behind. They are freed by computing everything again, which is done
// so seldom that it costs no more than making them did.
void Deadness::CollectGarbage() {
  constexpr std::size_t kSlack = 4096;
  if (formulas().size() <= 2 * fresh_size_[0] + graph_.capacity() + kSlack) return;
  tracking_ = false;
  fresh_size_.Edit(0) = 0;
  StartAgain();
}

void Deadness::Settle() {
  if (tracking_ && stale_.empty()) {
    ++meter_.hits;
  } else {
    if (fresh_size_[0] != 0) CollectGarbage();
    try {
      Survey();
    } catch (const Refusal&) {
      // The formulas have outgrown their limit, perhaps halfway through a loop.
      tracking_ = false;
      StartAgain();
      if (std::exchange(fresh_size_.Edit(0), 0) == 0) throw;
      return Settle();  // Without the garbage they may fit.
    }
  }
  if (problem_) Refuse(ErrorKind::kBadControlFlow, "{}", *problem_);
}

void Deadness::Survey() {
  if (!tracking_) {
    frames_.Clear();
    may_mismatch_.clear();
    faulty_.clear();
    stale_.clear();
    for (VertexId id = order_.Next(VertexId::kNone); id != VertexId::kNone; id = order_.Next(id)) {
      stale_.push_back(id);
    }
  }
  for (std::size_t next = 0; next < stale_.size();) {
    const VertexId id = stale_[next++];
    const bool is_node = graph_.Exists(id) && graph_.IsNode(id);
    if (is_node && !IsClean(id)) Demand(id);
    const Signal signal = is_node ? SignalOf(id) : Signal();
    SetMembership(may_mismatch_, id, signal.may_mismatch != 0);
    SetMembership(faulty_, id, signal.fault != Fault::kNone);
    frames_.Update(id);
  }
  frames_.Tidy();
  // A new cycle among loops must pass through a node that an edit touched. A cycle that was found
  // earlier may lie anywhere, so then all loops are searched.
  if (problem_ || stale_.size() >= frames_.size()) stale_ = frames_.EarlyExits(order_);
  problem_ = FindProblem();

  findings_.reset();
  always_held_.clear();
  ClearScratch(stale_);
  tracking_ = true;
  if (fresh_size_[0] == 0) fresh_size_.Edit(0) = formulas().size();
}

std::optional<std::string> Deadness::FindProblem() {
  if (!faulty_.empty()) {
    return DescribeFault(
        std::ranges::min(faulty_, {}, [&](VertexId id) { return graph_.Name(id); }));
  }
  if (std::optional<std::string> problem = frames_.FindMalformed()) return problem;
  return frames_.FindCircular(stale_);
}

std::string Deadness::DescribeFault(VertexId node) const {
  const std::string_view name = graph_.Name(node);
  switch (SignalOf(node).fault) {
    case Fault::kNoFrameName:
      return std::format("the Enter '{}' names no frame; set its frame_name attribute", name);
    case Fault::kTooDeep:
      return std::format("the Enter '{}' nests frames more than {} deep; look for a missing Exit",
                         name, kMaxFrameDepth);
    case Fault::kNoSelector:
      return std::format("the Switch '{}' has no selector; connect its second data input", name);
    case Fault::kNoOutputs:
      return std::format("the _SwitchN '{}' has no outputs; set its num_outs attribute", name);
    case Fault::kOnlyBackEdges:
      return std::format(
          "the Merge '{}' reads only a NextIteration, so its loop could never begin; connect an "
          "Enter to it",
          name);
    case Fault::kManyBackEdges:
      return std::format(
          "the Merge '{}' has more than one input from a NextIteration; give each loop variable a "
          "Merge of its own",
          name);
    default:
      break;
  }
  const auto frame = [&](const Edge& edge) { return SignalOf(edge.source).frame; };
  const auto describe = [&](const Edge& edge) {
    std::string input;
    AppendInput(graph_, edge, input);
    return std::format("'{}' is in {}", input, frames_.Describe(frame(edge)));
  };
  std::vector<Edge> inputs;
  std::ranges::copy_if(graph_.Inputs(node), std::back_inserter(inputs),
                       [&](const Edge& edge) { return frame(edge) != FrameId::kBroken; });
  const auto other = std::ranges::find_if(
      inputs, [&](const Edge& edge) { return frame(edge) != frame(inputs[0]); });
  return std::format(
      "'{}' has inputs from different frames: {}, but {}; pass a value into a loop through an "
      "Enter, and out of it through an Exit",
      name, describe(inputs[0]), describe(*other));
}

// An iteration takes place only if some NextIteration was live in the one before.
bool Deadness::AlwaysHeld(AtomId history) {
  if (const auto found = always_held_.find(history); found != always_held_.end()) {
    return found->second;
  }
  const Atom atom = formulas()[history];
  return always_held_[history] =
             std::ranges::all_of(frames_.FrameNodes(atom.frame), [&](VertexId id) {
               return graph_[id].op_class != tf::OpClass::kNextIteration ||
                      formulas().Implies(SignalOf(id).live, atom.formula());
             });
}

Formula Deadness::Predicate(Endpoint tensor) {
  return formulas().Substitute(LiveWhen(tensor), 1, [&](AtomId atom) {
    const bool holds = formulas()[atom].kind == AtomKind::kHeld && AlwaysHeld(atom);
    return holds ? Formula::kTrue : formulas().Variable(atom);
  });
}

std::optional<Deadness::Difference> Deadness::FindDifference(VertexId node) {
  if (SignalOf(node).may_mismatch == 0) return std::nullopt;
  const std::span<const Edge> inputs = graph_.Inputs(node);
  const auto fine = [&](const Edge& edge) { return Predicate(edge.endpoint()); };
  const auto coarse = [&](const Edge& edge) { return CoarselyLiveWhen(edge.endpoint()); };
  const auto first_unlike = [&](const auto& view) {
    const Formula first = view(inputs[0]);
    return std::ranges::find_if(inputs, [&](const Edge& edge) { return view(edge) != first; });
  };
  // Looks for two inputs that differ in both the fine and the coarse formula. If there are any, two
  // of these three do: the first input, and the first that differs from it in each formula.
  const auto unlike = first_unlike(fine);
  if (unlike == inputs.end()) return std::nullopt;
  Difference pair = {inputs.data(), &*unlike};
  if (coarse(*unlike) == coarse(inputs[0])) {
    const Edge& third = *first_unlike(coarse);
    (fine(third) != fine(inputs[0]) ? pair.dead : pair.live) = &third;
  }
  if (formulas().Implies(fine(*pair.live), fine(*pair.dead))) std::swap(pair.live, pair.dead);
  return pair;
}

const Deadness::Findings& Deadness::findings() {
  if (findings_) return *findings_;
  Findings findings;
  for (const VertexId node : may_mismatch_) {
    meter_.Poll();
    const std::optional<Difference> difference = FindDifference(node);
    if (!difference) continue;
    findings.mismatched.push_back(node);
    for (const Edge* input : {difference->live, difference->dead}) {
      findings.exact &= formulas()[LiveWhen(input->endpoint())].approximate == 0;
    }
  }
  std::ranges::sort(findings.mismatched, {}, [&](VertexId id) { return graph_.Name(id); });
  return findings_.emplace(std::move(findings));
}

void Deadness::Save(SnapshotWriter& writer) const {
  Liveness::Save(writer);
  fresh_size_.Save(writer, kFreshSize);
}

void Deadness::Restore(SnapshotReader& reader) {
  Liveness::Restore(reader);
  if (!fresh_size_.Restore(reader, kFreshSize)) fresh_size_.GrowTo(1);
}

}  // namespace phasor::deadness
