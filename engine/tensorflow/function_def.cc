#include "engine/tensorflow/function_def.h"

#include <charconv>

#include "engine/base/by_name.h"
#include "engine/base/limits.h"
#include "engine/tensorflow/canonical.h"
#include "engine/tensorflow/fields.h"

namespace phasor::tf {
namespace {

std::optional<std::int32_t> ParseIndex(std::string_view text) {
  std::int32_t index = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), index);
  const bool whole = error == std::errc() && end == text.data() + text.size();
  return whole && index >= 0 && index <= kMaxPort ? std::optional(index) : std::nullopt;
}

/// Cuts `text` at its first colon, and returns what came before.
std::string_view TakePart(std::string_view& text) {
  const std::string_view part = text.substr(0, text.find(':'));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return part;
}

/// The names that a function's body can refer to.
class Scope {
 public:
  explicit Scope(const Function& function)
      : arguments_(function.signature.inputs.size()), nodes_(function.nodes.size()) {
    for (std::uint32_t i = 0; i < function.signature.inputs.size(); ++i) {
      arguments_.emplace(function.signature.inputs[i].name, i);
    }
    for (std::uint32_t i = 0; i < function.nodes.size(); ++i) {
      nodes_.emplace(function.nodes[i].name, i);
    }
  }

  /// Takes `^name`, `argument`, `argument:i`, `node:arg` and `node:arg:i`.
  BodyRef Resolve(std::string_view text) const {
    if (text.starts_with('^')) return Control(text.substr(1));
    BodyRef ref{.written = text};
    const std::string_view name = TakePart(text);
    if (!ParseIndex(text)) ref.output_arg = TakePart(text);
    const std::optional<std::int32_t> index = text.empty() ? 0 : ParseIndex(text);
    if (!index) return {.written = ref.written};
    ref.output_index = *index;
    // A node may have an argument's name; naming one of its outputs tells them apart.
    if (!ref.output_arg.empty() || !Bind(BodyRef::Kind::kArgument, name, ref)) {
      Bind(BodyRef::Kind::kNode, name, ref);
    }
    return ref;
  }

  BodyRef Control(std::string_view name) const {
    BodyRef ref{.control = true, .written = name};
    if (!Bind(BodyRef::Kind::kNode, name, ref)) Bind(BodyRef::Kind::kArgument, name, ref);
    return ref;
  }

 private:
  bool Bind(BodyRef::Kind kind, std::string_view name, BodyRef& ref) const {
    const ByName<std::uint32_t>& names = kind == BodyRef::Kind::kNode ? nodes_ : arguments_;
    const auto found = names.find(name);
    if (found == names.end()) return false;
    ref.kind = kind;
    ref.index = found->second;
    return true;
  }

  ByName<std::uint32_t> arguments_;
  ByName<std::uint32_t> nodes_;
};

void ReadArgumentAttrs(std::string_view entry, Function& function) {
  const std::uint64_t index = wire::FindVarint(entry, wire::kMapKey).value_or(0);
  if (index >= function.argument_attrs.size()) return;
  function.argument_attrs[index] =
      ReadAttrs(wire::BytesOf(entry, wire::kMapValue), ArgAttrsField::kAttr);
}

}  // namespace

std::string CanonicalFunction(std::string_view function_def) {
  std::string canonical = Canonical(Message::kFunctionDef, function_def);
  if (FunctionName(canonical).empty()) {
    Refuse(ErrorKind::kBadFile, "a function has no name; give it one in its signature");
  }
  return canonical;
}

std::string_view FunctionName(std::string_view function_def) {
  return wire::BytesOf(wire::BytesOf(function_def, FunctionField::kSignature), OpField::kName);
}

bool HasNode(std::string_view function_def, const std::function<bool(Definition)>& test) {
  NodeParts parts;
  for (const wire::Field& field : wire::Fields(function_def)) {
    if (!field.IsBytes(FunctionField::kNode)) continue;
    SplitNode(field.bytes, parts);
    if (test(parts.definition)) return true;
  }
  return false;
}

Function ParseFunction(std::string_view function_def) {
  Function function;
  function.signature = ParseOpDef(wire::BytesOf(function_def, FunctionField::kSignature));
  function.attrs = ReadAttrs(function_def, FunctionField::kAttr);
  function.argument_attrs.resize(function.signature.inputs.size());

  std::size_t node_count = 0;
  for (const wire::Field& field : wire::Fields(function_def)) {
    node_count += field.IsBytes(FunctionField::kNode) ? 1 : 0;
  }
  function.nodes.reserve(node_count);
  NodeParts parts;
  std::vector<std::string_view> inputs;
  inputs.reserve(2 * node_count);
  ByName<std::string_view> returns;
  std::vector<std::string_view> control_returns;
  for (const wire::Field& field : wire::Fields(function_def)) {
    if (field.IsBytes(FunctionField::kNode)) {
      // The details of a canonical node are adjacent, so no view points into `parts`.
      SplitNode(field.bytes, parts);
      function.nodes.push_back(
          {parts.name, parts.definition, std::vector<BodyRef>(parts.inputs.size())});
      inputs.insert(inputs.end(), parts.inputs.begin(), parts.inputs.end());
    } else if (field.IsBytes(FunctionField::kReturn)) {
      returns.emplace(wire::BytesOf(field.bytes, wire::kMapKey),
                      wire::BytesOf(field.bytes, wire::kMapValue));
    } else if (field.IsBytes(FunctionField::kControlReturn)) {
      control_returns.push_back(wire::BytesOf(field.bytes, wire::kMapValue));
    } else if (field.IsBytes(FunctionField::kArgAttr)) {
      ReadArgumentAttrs(field.bytes, function);
    }
  }

  const Scope scope(function);
  auto next_input = inputs.begin();
  for (BodyNode& node : function.nodes) {
    for (BodyRef& input : node.inputs) input = scope.Resolve(*next_input++);
  }
  for (const ArgFacts& output : function.signature.outputs) {
    const auto found = returns.find(output.name);
    function.returns.push_back(found == returns.end() ? BodyRef() : scope.Resolve(found->second));
  }
  for (const std::string_view name : control_returns) {
    function.control_returns.push_back(scope.Control(name));
  }
  return function;
}

}  // namespace phasor::tf
