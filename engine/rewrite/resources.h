// Variables, tables and other state: which nodes stand for it, and which ops give it a value.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/rewrite/draft.h"

namespace phasor::rewrite {

/// The node that made the handle, which may have been passed along since.
VertexId OriginOf(Draft& draft, VertexId handle);

bool IsVariable(std::string_view op);
bool OverwritesVariable(std::string_view op);
/// True for the node of a variable, a table or any other resource, and for a call that returns one.
bool MakesHandle(Draft& draft, VertexId node);

/// Equal for handles that stand for one resource: its container, and its shared name or else the
/// node's.
std::string ResourceKey(tf::Definition handle, std::string_view node_name);

/// The ResourceKey() of each handle that this one node makes, in its functions too.
std::vector<std::string> ResourcesNamedBy(Draft& draft, VertexId node);

/// The resources that running `nodes` touches, in functions too. Maps each ResourceKey() to the
/// name of one of its handles.
std::map<std::string, std::string> ResourcesUsedBy(Draft& draft, std::span<const VertexId> nodes);

}  // namespace phasor::rewrite
