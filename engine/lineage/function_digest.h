// What a fingerprint takes from a function's body.
#pragma once

#include <functional>
#include <string_view>

#include "engine/base/digest.h"
#include "engine/graph/graph.h"
#include "engine/tensorflow/function_def.h"

namespace phasor {

struct FunctionDigest {
  /// Of its signature, what it returns and its side effects; not of any name, nor of dead nodes.
  Digest digest;
  /// Two calls with the same arguments differ, as when it draws random numbers.
  bool has_identity = false;
  bool stateful = false;
};

/// Whether names count where they stand in for an identity.
enum class IdentityNames : std::uint8_t { kCount, kIgnore };

using CalleeDigests = std::function<FunctionDigest(std::string_view name)>;

FunctionDigest DigestFunction(std::string_view function_def, const Graph& graph,
                              const CalleeDigests& callees, IdentityNames names);

}  // namespace phasor
