// The one memo mechanism: a value for each vertex, computed from its parents' values, and computed
// again only if the vertex or one of those values has changed. An analysis is a rule on top of it.
//
// A lazy memo only marks what lies below an edit, stopping at what is marked already; a question
// then works up from its target. An eager memo works down from the edit, in order, and stops where
// values do not change.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/memo/analysis.h"

namespace phasor {

class MemoBase : public Analysis {
 public:
  enum class Mode : std::uint8_t { kLazy, kEager };

  void Invalidate(const Changes& changes) override;
  /// Invalidates one vertex, after a change to something outside the graph that the rule reads.
  void Invalidate(VertexId id);

  /// Brings an eager memo up to date.
  void Propagate();
  bool IsSettled() const { return pending_.empty(); }
  /// True if there are no values, and so none to invalidate.
  bool IsUnused() const { return states_.size() == 0; }
  bool IsClean(VertexId id) const { return states_.Has(id) && states_[id] == State::kClean; }

  std::size_t bytes() const override { return states_.bytes() + values().bytes(); }
  void Save(SnapshotWriter& writer) const override;
  void Restore(SnapshotReader& reader) override;
  void CheckInvariants() override;

 protected:
  /// The section's version is the rule's: raise it whenever the rule changes.
  MemoBase(AnalysisContext context, Mode mode, Section section);

  /// False for a dependency that the rule ignores. Ignored edges do not form loops.
  virtual bool Reads(const Edge& /*edge*/) const { return true; }
  /// Sets the values of a loop's members, which are in order. The default finds the least fixed
  /// point from zeroed values, which suits a monotone rule.
  virtual void ComputeLoop(std::span<const VertexId> members);
  /// For an eager rule that gives all members of some loops one value. True if it can tell, without
  /// visiting the others, that a change to this member leaves that value as it is.
  virtual bool IsLoopValueUnchanged(VertexId /*member*/) { return false; }
  /// For an eager rule, after the value of the edge's parent has changed. True if it can tell,
  /// without visiting the reader's other parents, that the reader's value stays as it is.
  virtual bool IsReaderValueUnchanged(const Edge& /*edge*/) { return false; }
  /// A vertex was touched, or its clean value may no longer be right. It may have been erased.
  virtual void OnInvalidated(VertexId /*id*/) {}
  /// True if OnInvalidated() must be called even while no vertex has a value.
  virtual bool NeedsEveryInvalidation() const { return false; }
  virtual void OnChanged(VertexId /*id*/) {}

  /// Makes the vertex clean. May throw Cancelled.
  void Demand(VertexId id);
  /// Forces the rule to run when the vertex is next demanded, even if its parents are unchanged.
  /// Readers are not marked, so in a lazy memo the vertex must not be clean.
  void MarkDirty(VertexId id);
  /// Throws away every value.
  void Forget();

  const Graph& graph_;
  const Order& order_;
  Meter& meter_;

 private:
  template <typename Value>
  friend class Memo;

  enum class State : std::uint8_t {
    kNew,
    /// Its own definition, or a parent's value, has changed.
    kDirty,
    /// Something upstream is dirty, so the value may be out of date.
    kSuspect,
    kClean,
  };

  /// Stores a fresh value, and says if it differs.
  virtual bool Recompute(VertexId id) = 0;
  virtual const RawColumn& values() const = 0;
  virtual RawColumn& values() = 0;
  virtual void GrowValues(std::size_t size) = 0;
  virtual std::span<char> ValueBytes(VertexId id) = 0;

  void Grow();
  void Refresh(VertexId unit);
  void RefreshLoop(VertexId loop);
  void TakeLoopValue(VertexId member);
  void SolveLoop(std::span<const VertexId> members);
  void Finish(VertexId id, bool changed);
  void Sweep();

  Mode mode_;
  Section section_;
  std::string states_name_;
  Column<State, VertexId> states_;
  /// The dirty vertices of an eager memo.
  std::vector<VertexId> pending_;
  std::vector<VertexId> marking_;
};

/// `Value` is trivially copyable, has no padding, and is compared bytewise.
template <typename Value>
class Memo : public MemoBase {
  static_assert(std::has_unique_object_representations_v<Value>);

 public:
  /// The up-to-date value. The reference is valid until the next question.
  const Value& Get(VertexId id) {
    Demand(id);
    return values_[id];
  }

  void Prefetch(VertexId id) const { values_.Prefetch(id); }

 protected:
  using MemoBase::MemoBase;

  /// The rule. It reads the values of the vertex's parents with Peek().
  virtual Value Compute(VertexId id) = 0;

  const Value& Peek(VertexId id) const { return values_[id]; }
  /// For ComputeLoop().
  void Set(VertexId id, const Value& value) { values_.Edit(id) = value; }

 private:
  bool Recompute(VertexId id) final {
    const Value value = Compute(id);
    if (std::memcmp(&value, &values_[id], sizeof(Value)) == 0) return false;
    Set(id, value);
    return true;
  }
  const RawColumn& values() const final { return values_; }
  RawColumn& values() final { return values_; }
  void GrowValues(std::size_t size) final { values_.GrowTo(size); }
  std::span<char> ValueBytes(VertexId id) final {
    return {reinterpret_cast<char*>(&values_.Edit(id)), sizeof(Value)};
  }

  Column<Value, VertexId> values_;
};

}  // namespace phasor
