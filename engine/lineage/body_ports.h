// Which output of a body node `node:arg:i` means.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "engine/base/components.h"
#include "engine/graph/graph.h"
#include "engine/tensorflow/function_def.h"

namespace phasor {

/// Valid until the graph is next changed.
class BodyPorts {
 public:
  explicit BodyPorts(const Graph& graph) : graph_(graph) {}

  /// The OpDef of an op, or the signature of the function that it is named after. Null if unknown.
  const tf::OpFacts* FactsOf(std::string_view op);
  /// Returns kControlPort for a control input, and nullopt if the op's outputs are not known. `ref`
  /// must refer to one of the function's nodes.
  std::optional<std::int32_t> PortOf(const tf::Function& function, const tf::BodyRef& ref);

 private:
  const Graph& graph_;
  std::map<std::string_view, tf::OpFacts> signatures_;
};

/// The serialized OpDef in a FunctionDef.
std::string_view SignatureOf(std::string_view function_def);
/// The fields of a function and its signature that this release does not know, but not its nodes'.
std::string UnknownFunctionFields(std::string_view function_def);

/// The body's nodes, each with the nodes that it reads as parents.
LocalGraph GraphOf(const tf::Function& function);

}  // namespace phasor
