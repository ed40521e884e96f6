// Computes when each node is live, and in which frame, from the same facts about its inputs. A
// stand-in passes its node's signal on, so the signature changes nothing.
#pragma once

#include <span>
#include <vector>

#include "engine/deadness/induction.h"
#include "engine/deadness/roles.h"
#include "engine/memo/memo.h"

namespace phasor::deadness {

/// TensorFlow's limit on nested frames.
inline constexpr std::uint32_t kMaxFrameDepth = 5000;

/// A control-flow error at a node whose inputs have none.
enum class Fault : std::uint8_t {
  kNone,
  kMixedFrames,
  kNoFrameName,
  kTooDeep,
  kNoSelector,
  kNoOutputs,
  kOnlyBackEdges,
  kManyBackEdges,
};

struct Signal {
  /// When the node runs. Its outputs are live then too, unless it is a Switch.
  Formula live = Formula::kTrue;
  /// A Switch's selector, or else the selector that the node's output is a copy of, if any.
  AtomId selector = AtomId::kNone;
  /// The frame of the node's outputs.
  FrameId frame = FrameId::kRoot;
  /// How many outputs a Switch has; zero for other nodes.
  std::uint32_t branches : 25 = 0;
  /// It is a _SwitchN.
  std::uint32_t indexed : 1 = 0;
  /// Its inputs may differ in deadness, as far as can be told without looking at its whole frame.
  std::uint32_t may_mismatch : 1 = 0;
  /// It is a NextIteration. This flag and the next are in the signal because readers depend on
  /// them.
  std::uint32_t next_iteration : 1 = 0;
  /// It is a LoopCond, or a Switch on one.
  std::uint32_t loop_cond : 1 = 0;
  Fault fault : 3 = Fault::kNone;
};

class Liveness : public Memo<Signal> {
 public:
  // These need the node to be clean.

  const Signal& SignalOf(VertexId node) const { return Peek(node); }
  /// When the tensor, or with kControlPort the node, is live.
  Formula LiveWhen(Endpoint tensor);
  /// As LiveWhen(), but as coarse as TensorFlow's comparison: a tensor that is live only in the
  /// first or last iteration of a loop counts as live throughout, unless it is the loop's Switch
  /// itself.
  Formula CoarselyLiveWhen(Endpoint tensor);

  Role RoleOf(VertexId node) { return roles_.Of(node); }
  Formulas& formulas() { return formulas_; }
  const Graph& graph() const { return graph_; }

  std::size_t bytes() const override { return Memo::bytes() + formulas_.bytes(); }
  void Save(SnapshotWriter& writer) const override;
  void Restore(SnapshotReader& reader) override;

 protected:
  explicit Liveness(AnalysisContext context);

  /// Throws away every signal and formula.
  void StartAgain();

 private:
  bool Reads(const Edge& edge) const override;
  Signal Compute(VertexId id) override;
  void ComputeLoop(std::span<const VertexId> members) override;

  /// Treats a Merge as if it had no back edge.
  Signal ComputeForward(VertexId id);
  /// Sets the frame that the inputs are in, and a fault if they cannot feed this node.
  Signal Admit(VertexId node, const Role& role) const;
  void Combine(VertexId node, const Role& role, Signal& signal);
  AtomId SelectorOf(const Edge& input);
  /// The back edge of a Merge. Null for a Merge without one, and for any other vertex.
  const Edge* BackEdgeOf(VertexId id) const;

  Formulas formulas_;
  Selectors selectors_{graph_, formulas_};
  Roles roles_{graph_};
  std::vector<Formula> operands_;
};

}  // namespace phasor::deadness
