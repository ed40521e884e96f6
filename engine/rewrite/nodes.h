// Makes the plain nodes that passes add.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "engine/rewrite/draft.h"

namespace phasor::rewrite {

/// A definition that owns its details.
struct NewNode {
  std::string_view op;
  std::string details;

  operator tf::Definition() const { return {op, details}; }
};

/// A node that forwards its inputs: an Identity, an IdentityN, or for no types a NoOp.
NewNode PassThrough(std::span<const tf::DataType> types, std::string_view device);
NewNode Identity(tf::DataType type, std::string_view device);
NewNode NoOp(std::string_view device);
bool IsNoOp(const Draft& draft, VertexId node);
/// `json` must fit the type.
NewNode Constant(tf::DataType type, std::string_view json);

/// Returns `successor` with the device, colocation and output shapes of `before`.
NewNode InheritPlacement(tf::Definition before, const NewNode& successor);

/// A control input that is live just when `tensor` is. A Switch needs an Identity added for that.
Endpoint ControlOn(Draft& draft, Endpoint tensor);

}  // namespace phasor::rewrite
