// Puts a checkpoint's values into the Const nodes of a GraphDef, as the graph is written.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "protocol/client/checkpoint/value_reader.h"
#include "protocol/client/options.h"

namespace phasor::client {

struct FrozenValue {
  /// A top-level Const.
  std::string node;
  std::string key;
  /// RestoreV2's `shape_and_slices` for a part of a variable. Empty for all of it.
  std::string slice;
};

/// Gives `sink` the binary `graph_def` with these nodes' `value` set, and returns its size. No
/// value is ever whole in memory. Before the first piece, it refuses an entry that is absent or of
/// another type than its node, and a graph past 2 GiB, whose largest weights it then names.
std::uint64_t WriteFrozenGraph(std::string_view graph_def, std::span<const FrozenValue> values,
                               const Checkpoint& from, const ValueSink& sink,
                               const Progress& progress);

}  // namespace phasor::client
