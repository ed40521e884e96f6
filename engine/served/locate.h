// What a typed name means: a top-level node, else a node inside a function, else a layer.
// These throw an `unknown-node` Refusal, or a `usage` one that lists several matches.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/engine.h"
#include "engine/graph/vertex.h"

namespace phasor {

struct Located {
  /// The engine that was asked, or one of its served graphs. Valid until the next batch.
  Engine& engine;
  /// What FindTarget() and FindNode() take there.
  std::string name;
};

/// A name is looked for in the signature in force, and then in the file's others.
Located Locate(Engine& engine, std::string_view typed);

/// Rewrites names that one question takes together, and gives the engine that has them all.
Engine& LocateAll(Engine& engine, std::span<std::string* const> names);

/// The top-level vertices that a target depends on: its own, or those that reach it in a function.
std::vector<VertexId> ResolveAtTopLevel(Engine& engine, std::string_view target);
/// The same, but empty for a target that does not exist.
std::vector<VertexId> TryResolveAtTopLevel(Engine& engine, std::string_view target);

struct InnerTensor {
  /// The top-level node, then the node in each function on the way down, by their own names.
  std::vector<std::string> path;
  /// kControlPort if only a node was named.
  std::int32_t port = kControlPort;
  std::string name;
  /// It lies under an If, a While or another node that is not a plain call.
  bool in_body = false;
};

/// An inner name or a layer of one signature; by default, of the one in force.
InnerTensor FindInner(Engine& engine, std::string_view typed, std::string_view signature_key = "");

/// Refuses an `@name` that the signature in force lacks and another has, and names that other one.
void RefuseOtherSignatures(Engine& engine, std::string_view typed);

}  // namespace phasor
