// Changes the body and the arguments of a serialized FunctionDef. Inputs and results are canonical.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/tensorflow/function_def.h"

namespace phasor::tf {

std::string SpellInput(const BodyRef& input);

/// A copy of a function's body that can be edited. References are spelled as a FunctionDef spells
/// them: `argument`, `node:output:0` or `^node`.
struct EditableBody {
  struct Node {
    std::string name;
    /// A node whose op is empty is left out.
    std::string op;
    std::string details;
    std::vector<std::string> inputs;
  };

  explicit EditableBody(const Function& function);

  /// In the order of Function::nodes.
  std::vector<Node> nodes;
  /// For each output of the signature.
  std::vector<std::string> returns;
};

std::string WithBody(std::string_view function_def, const EditableBody& body);

/// For each argument or result: its new type, or nothing to leave it as it is.
using NewTypes = std::vector<std::optional<DataType>>;

/// What the function stated about the shapes and handles of the retyped ones is dropped.
std::string WithTypes(std::string_view function_def, const NewTypes& arguments,
                      const NewTypes& results);

/// A `list(shape)` value with one of its shapes set to that of the `shape` value.
std::string WithShapeAt(AttrValue shapes, std::size_t index, AttrValue shape);

}  // namespace phasor::tf
