// Which functions a node or a function body depends on.
#pragma once

#include <string_view>
#include <vector>

#include "engine/tensorflow/function_def.h"

namespace phasor {

struct FunctionUse {
  std::string_view name;
  /// True if the readiness walk enters the body, looking for stray placeholders and tables.
  bool entered = false;
};

/// The functions that a node names, in an order that does not depend on their names. An op that is
/// not built in comes first, since the library may define it as a function, now or later.
std::vector<FunctionUse> FunctionsNamed(tf::Definition node);

/// Each function that the body names, once, in name order.
std::vector<FunctionUse> FunctionsNamed(const tf::Function& function);

/// The nodes that a walk up from the returned values reaches, nearest first.
std::vector<const tf::BodyNode*> WalkedNodes(const tf::Function& function);

}  // namespace phasor
