// What a node's op and attributes mean for deadness, read once for each shared definition.
#pragma once

#include <cstdint>
#include <string_view>

#include "engine/graph/graph.h"

namespace phasor::deadness {

struct Role {
  enum class Kind : std::uint8_t {
    kOrdinary,
    kIdentity,
    /// A Const that could be a selector, of value `number`.
    kNumber,
    kSwitch,
    /// It has `number` outputs.
    kSwitchN,
    kMerge,
    kEnter,
    kConstantEnter,
    kExit,
    kNextIteration,
    kLoopCond,
    kControlTrigger,
    kRecv,
  };

  bool IsEnter() const { return kind == Kind::kEnter || kind == Kind::kConstantEnter; }
  bool IsSwitch() const { return kind == Kind::kSwitch || kind == Kind::kSwitchN; }
  /// True if the op does more than pass its inputs' deadness on.
  bool IsControlFlow() const { return kind >= Kind::kSwitch; }

  /// The digest of an Enter's frame name. Zero if it has none.
  std::uint64_t frame_name = 0;
  std::int32_t number = 0;
  Kind kind = Kind::kOrdinary;
};

class Roles {
 public:
  explicit Roles(const Graph& graph) : graph_(graph) {}

  Role Of(VertexId node);

 private:
  struct Entry {
    std::uint64_t stamp;
    Role role;
  };

  const Graph& graph_;
  Column<Entry, DefinitionId> entries_;
};

/// The `frame_name` attribute of an Enter, or empty.
std::string_view FrameNameOf(tf::Definition enter);

}  // namespace phasor::deadness
