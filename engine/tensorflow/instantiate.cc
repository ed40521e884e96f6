#include "engine/tensorflow/instantiate.h"

#include <algorithm>

#include "engine/base/components.h"
#include "engine/tensorflow/fields.h"
#include "engine/tensorflow/function_def.h"
#include "engine/tensorflow/node_details.h"
#include "engine/tensorflow/wire.h"

namespace phasor::tf {
namespace {

/// The most tensors in one list, so that a number in an attribute cannot exhaust the memory.
constexpr std::int32_t kLongestList = 1 << 16;

/// The messages through which a placeholder can be reached from a node's details.
enum class Nest : std::uint8_t { kNode, kValue, kList, kFunction, kEntry };

std::optional<Nest> Inside(Nest outer, const wire::Field& field) {
  if (outer == Nest::kNode && field.IsBytes(NodeField::kAttr)) return Nest::kEntry;
  if (outer == Nest::kValue && field.IsBytes(AttrValueField::kList)) return Nest::kList;
  if (outer == Nest::kValue && field.IsBytes(AttrValueField::kFunction)) return Nest::kFunction;
  if (outer == Nest::kList && field.IsBytes(ListField::kFunction)) return Nest::kFunction;
  if (outer == Nest::kFunction && field.IsBytes(NameAttrListField::kAttr)) return Nest::kEntry;
  if (outer == Nest::kEntry && field.IsBytes(wire::kMapValue)) return Nest::kValue;
  return std::nullopt;
}

// Recursion is bounded by kMaxMessageNesting.
bool HasPlaceholder(std::string_view message, Nest nest) {
  for (const wire::Field& field : wire::Fields(message)) {
    if (nest == Nest::kValue && field.IsBytes(AttrValueField::kPlaceholder)) return true;
    const std::optional<Nest> inner = Inside(nest, field);
    if (inner && HasPlaceholder(field.bytes, *inner)) return true;
  }
  return false;
}

class Instantiator {
 public:
  Instantiator(std::string_view function_def, std::span<const Attr> attrs, const OpFinder& find_op)
      : function_(ParseFunction(function_def)),
        call_details_(MakeDetails("", attrs)),
        find_op_(find_op) {}

  Instance Run() && {
    instance_.nodes.reserve(function_.nodes.size());
    for (const BodyNode& node : function_.nodes) {
      instance_.nodes.push_back({node.name, node.definition.op, Substitute(node.definition)});
    }
    for (const ArgFacts& arg : function_.signature.inputs) {
      first_tensors_.push_back(instance_.arguments.size());
      for (const DataType type : TypesOf(arg)) instance_.arguments.push_back({arg.name, type});
    }
    first_tensors_.push_back(instance_.arguments.size());
    Connect();
    CheckNodes();
    CheckForCycles();
    for (const BodyRef& ref : function_.control_returns) Expand(ref, instance_.control_results);
    return std::move(instance_);
  }

 private:
  Definition call() const { return {function_.signature.name, call_details_}; }

  // Recursion is bounded by kMaxMessageNesting.
  std::string Substitute(std::string_view message, Nest nest) const {
    const auto name = nest == Nest::kValue ? AttrValue(message).Placeholder() : std::nullopt;
    if (name) {
      const std::optional<AttrValue> value = function_.signature.ValueOf(call(), *name);
      if (!value) Refuse(ErrorKind::kBadFile, "the call does not set the attribute '{}'", *name);
      return std::string(value->bytes());
    }
    std::string out;
    for (const wire::Field& field : wire::Fields(message)) {
      if (const std::optional<Nest> inner = Inside(nest, field)) {
        wire::AppendBytesField(field.number, Substitute(field.bytes, *inner), out);
      } else {
        out.append(field.raw);
      }
    }
    return out;
  }

  std::string Substitute(Definition node) const {
    if (!HasPlaceholder(node.details, Nest::kNode)) return std::string(node.details);
    std::vector<Attr> attrs = node.Attrs();
    std::vector<std::string> values(attrs.size());
    for (std::size_t i = 0; i < attrs.size(); ++i) {
      values[i] = Substitute(attrs[i].value.bytes(), Nest::kValue);
      attrs[i].value = AttrValue(values[i]);
    }
    return AmendDetails(node, node.Device(), attrs);
  }

  static std::int32_t Width(const OpFacts& only_arg, Definition node) {
    const std::optional<std::int32_t> width = only_arg.OutputCount(node);
    if (width && *width <= kLongestList) return *width;
    Refuse(ErrorKind::kBadFile, "the length of the list '{}' is not set, or is over {}",
           only_arg.outputs.front().name, kLongestList);
  }

  std::vector<DataType> TypesOf(const ArgFacts& arg) const {
    const OpFacts only_arg = {.outputs = {arg}, .attrs = function_.signature.attrs};
    const std::int32_t width = Width(only_arg, call());
    if (!arg.type_list_attr.empty()) {
      return only_arg.ValueOf(call(), arg.type_list_attr).value_or(AttrValue()).Types();
    }
    const std::optional<DataType> type = only_arg.OutputType(call(), 0);
    if (!type && width != 0) Refuse(ErrorKind::kBadFile, "the type of '{}' is not set", arg.name);
    std::vector<DataType> types(width, type.value_or(DataType::kInvalid));
    return types;
  }

  void Connect() {
    for (std::size_t i = 0; i < function_.nodes.size(); ++i) {
      for (const BodyRef& ref : function_.nodes[i].inputs) Expand(ref, instance_.nodes[i].inputs);
    }
    for (std::size_t i = 0; i < function_.returns.size(); ++i) {
      const ArgFacts& result = function_.signature.outputs[i];
      if (function_.returns[i].written.empty()) {
        Refuse(ErrorKind::kBadFile, "it does not return its result '{}'", result.name);
      }
      Expand(function_.returns[i], instance_.results);
      for (const DataType type : TypesOf(result)) instance_.result_types.push_back(type);
      if (instance_.results.size() != instance_.result_types.size() ||
          function_.returns[i].control) {
        Refuse(ErrorKind::kBadFile, "the result '{}' has the wrong number of tensors", result.name);
      }
    }
  }

  /// A library holds any body, but an instance must be fit to be part of a graph.
  void CheckNodes() const {
    for (const Instance::Node& node : instance_.nodes) {
      const auto is_data = [](Instance::Source input) { return input.port >= 0; };
      const auto require = [&](bool holds, std::string_view fault) {
        if (!holds) Refuse(ErrorKind::kBadFile, "its node '{}' {}", node.name, fault);
      };
      require(!node.op.empty(), "has no op");
      require(node.name.find(':') == std::string_view::npos, "has a colon in its name");
      require(std::ranges::is_partitioned(node.inputs, is_data),
              "has a data input after a control input");
    }
  }

  void CheckForCycles() const {
    const std::vector<Instance::Node>& nodes = instance_.nodes;
    LocalGraph body;
    for (const Instance::Node& node : nodes) {
      body.AddVertex();
      const bool merges = ClassOf(node.op) == OpClass::kMerge;
      for (const auto [index, port] : node.inputs) {
        if (index >= nodes.size()) continue;
        if (!merges || ClassOf(nodes[index].op) != OpClass::kNextIteration) body.AddParent(index);
      }
    }
    body.ForEachComponent([&](std::span<const std::uint32_t> members, bool cyclic) {
      if (!cyclic) return;
      Refuse(ErrorKind::kBadFile, "its body has a cycle through '{}'", nodes[members.front()].name);
    });
  }

  void Expand(const BodyRef& ref, std::vector<Instance::Source>& out) {
    if (ref.kind == BodyRef::Kind::kDangling) RefuseReference(ref);
    const auto colons = std::ranges::count(ref.written, ':');
    if (ref.kind == BodyRef::Kind::kArgument) {
      const std::uint32_t first = first_tensors_[ref.index] + ref.output_index;
      const std::uint32_t end = first_tensors_[ref.index + 1];
      if (colons != 0 && first >= end) RefuseReference(ref);
      for (std::uint32_t i = first; i < (colons == 0 ? end : first + 1); ++i) {
        out.push_back(
            {static_cast<std::uint32_t>(instance_.nodes.size()) + i, ref.control ? -1 : 0});
      }
      return;
    }
    if (ref.control || ref.output_arg.empty()) {
      return out.push_back({ref.index, ref.control ? -1 : ref.output_index});
    }
    const Definition node = instance_.nodes[ref.index].definition();
    const OpFacts* op = find_op_(node.op);
    if (op == nullptr) Refuse(ErrorKind::kBadFile, "the outputs of the op {} are unknown", node.op);
    const auto arg = std::ranges::find(op->outputs, ref.output_arg, &ArgFacts::name);
    if (arg == op->outputs.end()) RefuseReference(ref);
    const std::int32_t count =
        colons == 1 ? Width({.outputs = {*arg}, .attrs = op->attrs}, node) : 1;
    if (count == 0) return;
    const std::optional<std::int32_t> port = op->OutputPort(node, ref.output_arg, ref.output_index);
    if (!port) RefuseReference(ref);
    for (std::int32_t i = 0; i < count; ++i) out.push_back({ref.index, *port + i});
  }

  [[noreturn]] static void RefuseReference(const BodyRef& ref) {
    Refuse(ErrorKind::kBadFile, "its body has nothing called '{}'", ref.written);
  }

  Function function_;
  std::string call_details_;
  const OpFinder& find_op_;
  /// Where each of the signature's arguments starts in `instance_.arguments`, and then their end.
  std::vector<std::uint32_t> first_tensors_;
  Instance instance_;
};

}  // namespace

Result<Instance> Instantiate(std::string_view function_def, std::span<const Attr> attrs,
                             const OpFinder& find_op) {
  return Attempt([&] { return Instantiator(function_def, attrs, find_op).Run(); });
}

}  // namespace phasor::tf
