// Reads a serialized FunctionDef in place.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/tensorflow/op_facts.h"

namespace phasor::tf {

/// What an input of a body node, or a returned value, refers to.
struct BodyRef {
  /// kDangling names nothing in the function. Such a library loads; TensorFlow refuses to call it.
  enum class Kind : std::uint8_t { kArgument, kNode, kDangling };

  Kind kind = Kind::kDangling;
  bool control = false;
  /// Into `signature.inputs` or `nodes`.
  std::uint32_t index = 0;
  /// The `arg` and `i` of `node:arg:i`; see OpFacts::OutputPort().
  std::string_view output_arg;
  std::int32_t output_index = 0;
  /// The reference as written, which tells `list` from `list:0`. Empty for a result that the
  /// function does not return.
  std::string_view written;
};

struct BodyNode {
  std::string_view name;
  Definition definition;
  /// As written: data inputs, then control inputs.
  std::vector<BodyRef> inputs;
};

struct Function {
  OpFacts signature;
  std::vector<Attr> attrs;
  /// For each of `signature.inputs`.
  std::vector<std::vector<Attr>> argument_attrs;
  /// In file order, which need not be topological. A body may hold v1 loops.
  std::vector<BodyNode> nodes;
  /// For each of `signature.outputs`.
  std::vector<BodyRef> returns;
  /// The nodes of `control_ret`.
  std::vector<BodyRef> control_returns;
};

/// Checks a FunctionDef in depth and gives its one encoding, as CanonicalDetails() does for a node.
/// Throws a `bad-file` or `too-large` Refusal, also for a function without a name.
std::string CanonicalFunction(std::string_view function_def);

/// These need canonical bytes, which must outlive the result.
std::string_view FunctionName(std::string_view function_def);
Function ParseFunction(std::string_view function_def);
/// Whether any node of the body passes `test`. Far quicker than ParseFunction(), which resolves
/// every input.
bool HasNode(std::string_view function_def, const std::function<bool(Definition)>& test);

}  // namespace phasor::tf
