// What a rewrite's options imply for one graph.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/rewrite/rewrite.h"

namespace phasor::rewrite {

struct Mode {
  /// The result is a plain serving model, with only what its signatures need.
  bool serving = false;
  /// The calls that the targets need are inlined, so that each result can stay or go by itself.
  bool opens_calls = false;
  /// Only the signature in force stays, and marked functions are inlined too.
  bool freezes = false;
  /// The keys of the file's signatures that compute what the one in force does. They end as copies
  /// of it.
  std::vector<std::string> equal_signatures;
};

/// True if the options change what the signature in force computes.
bool Reshapes(const RewriteOptions& options);

/// Refuses options that do not fit each other, or the model.
Mode ChooseMode(Engine& engine, const RewriteOptions& options, bool freezes);

/// The key of the file's signature that the graph's own mirrors, or empty.
std::string FindOwnSignature(const Graph& graph, std::string_view meta_graph);

}  // namespace phasor::rewrite
