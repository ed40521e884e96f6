// Makes a function's body concrete for one set of attributes.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/error.h"
#include "engine/tensorflow/op_facts.h"

namespace phasor::tf {

/// A body in which no attribute is a placeholder, and each list is spelled out tensor by tensor.
struct Instance {
  struct Source {
    /// An index into `nodes`. From `nodes.size()` on, it indexes `arguments`.
    std::uint32_t index;
    /// -1 for a control input.
    std::int32_t port;
  };
  struct Argument {
    std::string_view name;
    DataType type;
  };
  struct Node {
    std::string_view name;
    std::string_view op;
    std::string details;
    std::vector<Source> inputs;

    Definition definition() const { return {op, details}; }
  };

  std::vector<Argument> arguments;
  std::vector<Node> nodes;
  std::vector<Source> results;
  std::vector<DataType> result_types;
  std::vector<Source> control_results;
};

/// Null for an unknown op.
using OpFinder = std::function<const OpFacts*(std::string_view op)>;

/// `function_def` must be canonical, and outlive the result. The error says what the function or
/// the attributes lack.
Result<Instance> Instantiate(std::string_view function_def, std::span<const Attr> attrs,
                             const OpFinder& find_op);

}  // namespace phasor::tf
