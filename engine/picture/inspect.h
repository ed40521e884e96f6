// Searching a graph, and the details of one target. Every list here has a bounded length.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/picture/picture.h"

namespace phasor::picture {

struct Hit : Item {
  Role role = Role::kNode;
  std::string name;
};

/// The first `most` inputs, outputs and nodes whose names hold `text`, in any case of ASCII
/// letters. Those with exactly that name come first.
std::vector<Hit> Search(Engine& engine, std::string_view text, std::size_t most);

struct Details : Item {
  /// The node and op of the target's first component.
  std::string node;
  std::string op;
  /// Empty unless the target is a replacement.
  std::string analyzer;
  /// The start of the JSON text that it was replaced with.
  std::string value;
  /// The pass over the data that computes a replacement, or after which anything else is ready.
  std::uint32_t phase = 0;
  /// The NodeDef as text, unless it is long.
  std::string definition;

  /// The unreplaced replacements that it reaches, or that its needs do.
  std::vector<Item> waits_for;
  std::size_t waits_for_count = 0;
  /// From the cause to the target. `skipped` steps are left out of its middle.
  std::vector<Item> path;
  std::size_t skipped = 0;
  std::optional<Error> error;
};

Details Inspect(Engine& engine, std::string_view target);

struct Features {
  /// The sorted inputs that can affect a target, or that a replacement's needs read.
  std::vector<std::string> names;
  /// How many more must be fed, since a call takes them for its other results.
  std::size_t only_fed = 0;
};

Features FeaturesOf(Engine& engine, std::string_view target);

}  // namespace phasor::picture
