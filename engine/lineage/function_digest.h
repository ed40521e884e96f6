// What a fingerprint takes from a function's body.
#pragma once

#include <functional>
#include <string_view>

#include "engine/base/digest.h"
#include "engine/graph/graph.h"
#include "engine/tensorflow/function_def.h"

namespace phasor {

struct FunctionDigest {
  /// Hashes the signature, results and side effects. Names and unused nodes are left out.
  Digest digest;
  /// Two calls with the same arguments differ, as when it draws random numbers.
  bool has_identity = false;
  bool stateful = false;
};

/// Whether to hash the names that tell apart otherwise equal nodes, such as two variables.
enum class IdentityNames : std::uint8_t { kCount, kIgnore };

using CalleeDigests = std::function<FunctionDigest(std::string_view name)>;

FunctionDigest DigestFunction(std::string_view function_def, const Graph& graph,
                              const CalleeDigests& callees, IdentityNames names);

}  // namespace phasor
