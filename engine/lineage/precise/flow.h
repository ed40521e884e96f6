// What can affect each output of a node or a function.
//
// At the top level, the sets hold the graph's inputs. In a function's body they hold kStateAtCall
// and ArgumentElement()s, and each caller substitutes its own sets for those.
#pragma once

#include <cstdint>
#include <span>

#include "engine/lineage/set_store.h"

namespace phasor {

/// Stands for what variables, tables and other resources hold when the function is called.
inline constexpr std::uint32_t kStateAtCall = 0;
constexpr std::uint32_t ArgumentElement(std::uint32_t argument) { return argument + 1; }

/// A list of sets. Equal lists have equal ids.
enum class ListId : std::uint32_t { kNone };

/// What can affect a node or a function. All zeros means that nothing can.
struct Flow {
  /// What can affect any output, or anything that the op does.
  SetId whole = SetId::kEmpty;
  /// What a control edge from it reaches.
  SetId control = SetId::kEmpty;
  /// What it, or any op above it, may have written to a resource. Resources are not told apart.
  SetId written = SetId::kEmpty;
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
