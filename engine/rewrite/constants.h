// Writes values into a draft.
#pragma once

#include <span>

#include "engine/rewrite/claims.h"
#include "engine/rewrite/nodes.h"

namespace phasor::rewrite {

struct Substitution {
  Endpoint tensor;
  NewNode constant;
};

/// Points each tensor's readers at its constant, which is live in the same branch and frame. A node
/// with no other result or purpose becomes the constant. A tensor that is fetched keeps its name.
void WriteConstants(Draft& draft, std::span<const Substitution> substitutions,
                    const Claims& claims);

}  // namespace phasor::rewrite
