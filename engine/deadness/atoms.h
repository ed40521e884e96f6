// The Boolean variables (atoms) of deadness formulas, and the loop frames that they belong to. The
// layouts of these records are a stored format.
#pragma once

#include <cstdint>

#include "engine/deadness/table.h"
#include "engine/graph/graph.h"

namespace phasor::deadness {

/// The version of every stored deadness section. Raise it when a layout, digest or rule changes.
inline constexpr std::uint32_t kVersion = 2;

/// Equal ids mean equal Boolean functions and, within the budget, the other way round too.
enum class Formula : std::uint32_t { kFalse, kTrue };
enum class AtomId : std::uint32_t { kNone };
/// kBroken is the frame of a node with a fault, and of everything below it.
enum class FrameId : std::uint32_t { kRoot, kBroken };

struct Frame {
  /// A hash of the frame's name alone.
  std::uint64_t digest;
  FrameId parent;
  std::uint32_t depth;

  bool operator==(const Frame&) const = default;
};

/// What an atom asserts. Inside a loop frame, it refers to the current iteration.
enum class AtomKind : std::uint8_t {
  /// Not a variable: the constant selector `number`.
  kNumber,
  /// The tensor is true.
  kSelector,
  /// The tensor equals `number`, unless a kCase with a lower number holds.
  kCase,
  /// The tensor is at least `number`, or negative.
  kDefault,
  /// The Recv node got a live tensor.
  kReceived,
  /// The loop's Merge node is live.
  kMerge,
  /// The formula held in every earlier iteration. For kFalse: this is the first iteration.
  kHeld,
  /// The atom, of an inner frame, held as that loop ended.
  kLast,
  /// The formula holds. It was too large to combine with another.
  kOpaque,
};

struct Atom {
  std::uint64_t digest = 0;
  /// Atoms are ordered by depth, rank and digest, the highest being tested first.
  std::uint32_t rank = 0;
  /// A vertex, formula or atom, as the kind says.
  std::uint32_t subject = 0;
  std::int32_t port = 0;
  std::int32_t number = 0;
  FrameId frame = FrameId::kRoot;
  /// The nesting depth of `frame`.
  std::uint16_t depth = 0;
  AtomKind kind = AtomKind::kNumber;
  /// Nonzero if the atom stands for something that exceeded the budget.
  std::uint8_t approximate = 0;

  Endpoint tensor() const { return {VertexId{subject}, port}; }
  Formula formula() const { return Formula{subject}; }
  bool operator==(const Atom&) const = default;
};

using Frames = Table<Frame, FrameId, 2>;
using Atoms = Table<Atom, AtomId, 1>;

}  // namespace phasor::deadness
