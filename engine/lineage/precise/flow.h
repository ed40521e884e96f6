// What can affect each output of a node or a function.
//
// At the top level, the sets hold the graph's inputs, and the vertices that make handles: a set
// that has one of those depends on what the resource holds. In a function's body they hold
// ArgumentElement()s, and each caller substitutes its own sets for those.
#pragma once

#include <cstdint>
#include <span>

#include "engine/lineage/set_store.h"

namespace phasor {

/// Stands, at any level, for files and for resources that no handle of the top level leads to.
inline constexpr std::uint32_t kOutside = 0;
constexpr std::uint32_t ArgumentElement(std::uint32_t argument) { return argument + 1; }

/// A list of sets. Equal lists have equal ids.
enum class ListId : std::uint32_t { kNone };

/// What can affect a node or a function. All zeros means that nothing can.
struct Flow {
  /// What can affect any output, or anything that the op does.
  SetId whole = SetId::kEmpty;
  /// What decides whether it is dead. A control edge can affect a value in no other way, but for
  /// putting a write before it.
  SetId liveness = SetId::kEmpty;
  /// The top-level nodes at or above it that have `writes`.
  SetId writers = SetId::kEmpty;
  /// Two sets for each write: those of the handle, and of what is written.
  ListId writes = ListId::kNone;
  /// A set for each output, where they are told apart.
  ListId outputs = ListId::kNone;
};

/// Holds the sets and lists that flows refer to. Nothing is freed until Clear().
class FlowStore {
 public:
  SetStore& sets() { return sets_; }

  ListId Intern(std::span<const SetId> list);
  /// Valid until the next Intern().
  std::span<const SetId> operator[](ListId list) const;
  /// What can affect an output, or with kControlPort a reader of the node's control edge.
  SetId At(const Flow& flow, std::int32_t port) const;

  std::size_t bytes() const { return sets_.bytes() + lists_.bytes(); }
  void Clear();
  void Save(SnapshotWriter& writer, Section sets, Section lists) const;
  /// False, leaving it empty, if a section cannot be read.
  [[nodiscard]] bool Restore(SnapshotReader& reader, Section sets, Section lists);

 private:
  SetStore sets_;
  /// Each list is its length, then its sets.
  Column<SetId> lists_{nullptr, 1};
  HashIndex<ListId> index_;
};

}  // namespace phasor
