// Searching a graph by name.
#pragma once

#include <string>
#include <string_view>

#include "engine/picture/picture.h"

namespace phasor::picture {

struct Hit : Item {
  Role role = Role::kNode;
  std::string name;
};

/// The outputs, inputs, layers and nodes whose names or labels hold `text`, in any case of ASCII
/// letters. Those with exactly that name come first. `n:k` finds that output of the nodes that `n`
/// finds. With `inside`, the layers and nodes of the served graph are found too.
Listed<Hit> Search(Engine& engine, std::string_view text, std::size_t most, bool inside);

}  // namespace phasor::picture
