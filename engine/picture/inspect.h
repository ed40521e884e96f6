// The details of one target. Every list here has a bounded length.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/picture/picture.h"

namespace phasor::picture {

struct Details : Item {
  /// The node and op of the target's first component.
  std::string node;
  std::string op;
  /// The file has no such node: it only joins a body to the op that runs it. It has no definition.
  bool wiring = false;
  /// Empty unless only another signature than the one in force runs it.
  std::string signature;
  /// Empty unless the target is a replacement.
  std::string analyzer;
  /// The start of the JSON text that it was replaced with.
  std::string value;
  /// The pass over the data that computes a replacement, or after which anything else is ready.
  std::uint32_t phase = 0;
  /// The NodeDef as text. In one that is long, lists and values are `shortened`.
  std::string definition;
  bool shortened = false;
  /// The components of an input or output, or else the node's outputs.
  Listed<Tensor> tensors;
  /// The node's inputs, with `^` before a control input.
  Listed<Tensor> reads;

  /// The unreplaced replacements that it reaches, or that its needs do.
  Listed<Item> waits_for;
  /// From the cause to the target. `skipped` steps are left out of its middle.
  std::vector<Item> path;
  std::size_t skipped = 0;
  std::optional<Error> error;
};

/// The target may lie inside a function, or be a layer.
Details Inspect(Engine& engine, std::string_view target);

struct Features {
  /// The sorted inputs that can affect a target, or that a replacement's needs read.
  std::vector<std::string> names;
  /// How many more must be fed, since a call takes them for its other results.
  std::size_t only_fed = 0;
};

Features FeaturesOf(Engine& engine, std::string_view target);

}  // namespace phasor::picture
