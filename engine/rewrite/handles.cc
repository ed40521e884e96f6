#include "engine/rewrite/handles.h"

#include <algorithm>
#include <format>
#include <set>

#include "engine/graph/function_uses.h"
#include "engine/rewrite/flow.h"
#include "engine/rewrite/nodes.h"
#include "engine/tensorflow/function_edits.h"
#include "engine/tensorflow/make_attr.h"
#include "engine/tensorflow/node_details.h"

namespace phasor::rewrite {
namespace {

constexpr int kDeepestBodies = 100;

/// For each input or result: the variable whose handle it was, or null.
using Handles = std::vector<const FormerVariable*>;

const FormerVariable* FirstOf(const Handles& handles) {
  const auto found =
      std::ranges::find_if(handles, [](const auto* each) { return each != nullptr; });
  return found != handles.end() ? *found : nullptr;
}

tf::NewTypes TypesOf(const Handles& handles) {
  tf::NewTypes types(handles.size());
  for (std::size_t i = 0; i < handles.size(); ++i) {
    if (handles[i] != nullptr) types[i] = handles[i]->type;
  }
  return types;
}

bool IsWhile(std::string_view op) { return op == "While" || op == "StatelessWhile"; }

/// The results at which an op hands on a handle that it gets at `slot`.
std::vector<std::int32_t> PortsFor(std::string_view op, std::size_t slot, bool is_ref) {
  if (is_ref && !op.starts_with("Ref")) return {};
  if (op == "IdentityN" || IsWhile(op)) return {static_cast<std::int32_t>(slot)};
  if (!tf::PassesInputOn(tf::ClassOf(op))) return {};
  return tf::ClassOf(op) == tf::OpClass::kSwitch ? std::vector{0, 1} : std::vector{0};
}

/// Follows handles through the top level or through one body.
class HandleFlow {
 public:
  /// A node's number, and one of its ports.
  using Tensor = std::pair<std::size_t, std::int32_t>;

  void AddReader(std::size_t node, std::string_view op, const std::vector<Tensor>& inputs) {
    for (std::size_t slot = 0; slot < inputs.size(); ++slot) {
      uses_.emplace(inputs[slot], Use{node, op, slot, inputs.size()});
    }
  }

  void Follow(Tensor start, const FormerVariable* variable) {
    Walk<Tensor> walk;
    walk.Add(start);
    walk.Run([&](Tensor tensor) {
      if (!handles_.emplace(tensor, variable).second) return;
      for (auto [entry, end] = uses_.equal_range(tensor); entry != end; ++entry) {
        const Use& use = entry->second;
        Handles& inputs = readers_[use.node];
        inputs.resize(use.input_count);
        inputs[use.slot] = variable;
        for (const std::int32_t port : PortsFor(use.op, use.slot, variable->was_ref)) {
          walk.Add({use.node, port});
        }
      }
    });
  }

  const FormerVariable* At(Tensor tensor) const {
    const auto found = handles_.find(tensor);
    return found != handles_.end() ? found->second : nullptr;
  }
  /// The nodes that get a handle.
  const std::map<std::size_t, Handles>& readers() const { return readers_; }

 private:
  struct Use {
    std::size_t node;
    std::string_view op;
    std::size_t slot;
    std::size_t input_count;
  };

  std::multimap<Tensor, Use> uses_;
  std::map<Tensor, const FormerVariable*> handles_;
  std::map<std::size_t, Handles> readers_;
};

struct Successor {
  NewNode node;
  /// A constant that the node takes as one more input.
  std::optional<NewNode> axis;
  /// The node is a constant, and keeps its input only as a control input.
  bool is_constant = false;
};

NewNode MakeNode(std::string_view op, const std::map<std::string_view, std::string>& values) {
  std::vector<tf::Attr> attrs;
  for (const auto& [name, value] : values) {
    if (!value.empty()) attrs.push_back({name, tf::AttrValue(value)});
  }
  return {op, tf::MakeDetails("", attrs)};
}

/// Returns what replaces an op that reads a variable, once the variable is a plain value.
std::optional<Successor> SucceedRead(tf::Definition node, const FormerVariable& variable) {
  const std::string type = tf::TypeAttr(variable.type);
  const auto copy = [&](std::string_view name) {
    return std::string(node.Find(name).value_or(tf::AttrValue()).bytes());
  };
  if (node.op == "ReadVariableOp") return Successor{Identity(variable.type, "")};
  if (node.op == "DisableCopyOnRead") return Successor{.node = NoOp(""), .is_constant = true};
  if (node.op == "VarIsInitializedOp" || node.op == "IsVariableInitialized") {
    return Successor{.node = Constant(tf::DataType::kBool, "true"), .is_constant = true};
  }
  if (node.op == "VariableShape") {
    return Successor{MakeNode("Shape", {{"T", type}, {"out_type", copy("out_type")}})};
  }
  if (node.op == "ResourceGatherNd") {
    return Successor{MakeNode("GatherNd", {{"Tparams", type}, {"Tindices", copy("Tindices")}})};
  }
  if (node.op != "ResourceGather") return std::nullopt;
  const std::int64_t axis = node.Find("batch_dims").value_or(tf::AttrValue()).Int().value_or(0);
  if (axis < 0) return std::nullopt;
  return Successor{MakeNode("GatherV2", {{"Tparams", type},
                                         {"Tindices", copy("Tindices")},
                                         {"Taxis", tf::TypeAttr(tf::DataType::kInt32)},
                                         {"batch_dims", copy("batch_dims")}}),
                   Constant(tf::DataType::kInt32, std::to_string(axis))};
}

/// The node with the new types in its attribute `types`, and without what it stated of handles.
NewNode Retyped(tf::Definition node, std::string_view types, const Handles& handles) {
  std::map<std::string_view, std::string> attrs;
  for (const auto& [name, value] : node.Attrs()) {
    const bool is_stale = name == "_output_shapes" || name == "_read_only_resource_inputs" ||
                          name.starts_with("_handle");
    if (!is_stale) attrs[name] = value.bytes();
  }
  if (tf::PassesInputOn(tf::ClassOf(node.op))) {
    attrs[types] = tf::TypeAttr(FirstOf(handles)->type);
    return MakeNode(node.op.starts_with("Ref") ? node.op.substr(3) : node.op, attrs);
  }
  std::vector<tf::DataType> list = tf::AttrValue(attrs[types]).Types();
  for (std::size_t i = 0; i < std::min(list.size(), handles.size()); ++i) {
    if (handles[i] == nullptr) continue;
    list[i] = handles[i]->type;
    if (const auto shapes = attrs.find("output_shapes");
        shapes != attrs.end() && IsWhile(node.op)) {
      shapes->second = tf::WithShapeAt(tf::AttrValue(shapes->second), i, handles[i]->shape);
    }
  }
  if (!list.empty()) attrs[types] = tf::TypeListAttr(list);
  return MakeNode(node.op, attrs);
}

class HandleRemover {
 public:
  explicit HandleRemover(Draft& draft) : draft_(draft), library_(draft.library()) {}

  void Run(const std::map<VertexId, FormerVariable>& variables) {
    HandleFlow flow;
    draft_.ForEachNode([&](VertexId node) {
      std::vector<HandleFlow::Tensor> inputs;
      for (const Edge& input : draft_.DataInputs(node)) {
        inputs.emplace_back(Index(input.source), input.port);
      }
      flow.AddReader(Index(node), draft_.Definition(node).op, inputs);
    });
    for (const auto& [node, variable] : variables) flow.Follow({Index(node), 0}, &variable);
    const std::vector<Enclosure> enclosures = FindEnclosures(draft_);
    for (const auto& [index, handles] : flow.readers()) {
      const VertexId node{static_cast<std::uint32_t>(index)};
      const auto successor = Succeed(draft_.Name(node), draft_.Definition(node), handles, 0);
      if (!successor) continue;
      std::vector<Endpoint> inputs = draft_.CopyInputs(node);
      if (successor->is_constant) inputs.front() = ControlOn(draft_, inputs.front());
      if (successor->axis) {
        std::vector<Endpoint> frame;
        if (enclosures[index] != Enclosure::kNone) frame = {ControlOn(draft_, inputs.front())};
        const std::string name = std::format("{}/axis", draft_.Name(node));
        inputs.push_back({draft_.Add(name, *successor->axis, frame), 0});
      }
      draft_.Redefine(node, successor->node);
      draft_.SetInputs(node, inputs);
    }
    draft_.EditFunctions(edited_);
  }

 private:
  [[noreturn]] static void RefuseUse(const FormerVariable& variable, std::string_view name,
                                     std::string_view op, std::string_view use) {
    Refuse(ErrorKind::kInUse,
           "cannot freeze the variable '{}': the {} '{}' {}; leave that part out with --keep, "
           "--cut or --assume, or use --serving instead",
           variable.name, op, name, use);
  }

  /// Nothing if the node can stay as it is.
  std::optional<Successor> Succeed(std::string_view name, tf::Definition node,
                                   const Handles& handles, int depth) {
    const FormerVariable& variable = *FirstOf(handles);
    const tf::OpFacts* facts = library_.FactsOf(node.op);
    if (variable.was_ref && facts != nullptr &&
        std::ranges::none_of(facts->inputs, &tf::ArgFacts::is_ref) &&
        std::ranges::all_of(handles, [](auto* each) { return each == nullptr || each->was_ref; })) {
      return std::nullopt;
    }
    if (auto read = SucceedRead(node, variable)) return read;
    if (tf::PassesInputOn(tf::ClassOf(node.op)) || node.op == "IdentityN")
      return Successor{Retyped(node, "T", handles)};

    const bool chooses = IsIf(node.op) || IsCase(node.op);
    const bool calls =
        node.op.ends_with("PartitionedCall") || library_.Find(node.op) != VertexId::kNone;
    if (!chooses && !calls && !IsWhile(node.op)) {
      const bool writes = facts != nullptr && library_.EffectOf(node, facts) == Effect::kWrites;
      RefuseUse(variable, name, node.op, writes ? "writes it" : "needs its handle");
    }
    // A ref is read where it enters a function.
    Handles arguments(handles.begin() + (chooses ? 1 : 0), handles.end());
    std::ranges::replace_if(
        arguments, [](auto* each) { return each != nullptr && each->was_ref; }, nullptr);
    const auto body = node.Find("body").value_or(tf::AttrValue()).Functions();
    for (const FunctionUse& use : FunctionsNamed(node)) {
      const bool is_loop_body = IsWhile(node.op) && !body.empty() && use.name == body.front().name;
      const std::optional<tf::NewTypes> results = Retype(use.name, arguments, depth + 1);
      const bool fits = results && (is_loop_body ? *results == TypesOf(arguments)
                                                 : *results == tf::NewTypes(results->size()));
      if (!fits) RefuseUse(variable, name, node.op, "needs its handle");
    }
    return Successor{Retyped(node, IsWhile(node.op) ? "T" : "Tin", arguments)};
  }

  /// Makes a function take values, and gives the new types of its results. Nothing if it cannot.
  std::optional<tf::NewTypes> Retype(std::string_view name, const Handles& arguments, int depth) {
    const VertexId id = library_.Find(name);
    if (id == VertexId::kNone || depth > kDeepestBodies) return std::nullopt;
    const tf::Function& function = library_.Parsed(id);
    const auto is_list = [](const tf::ArgFacts& arg) {
      return !arg.number_attr.empty() || !arg.type_list_attr.empty();
    };
    if (function.signature.inputs.size() != arguments.size() ||
        std::ranges::any_of(function.signature.inputs, is_list)) {
      return std::nullopt;
    }
    const auto [entry, is_new] = retyped_.try_emplace(id, TypesOf(arguments));
    Retyping& types = entry->second;
    if (is_new) {
      types.results = EditBody(id, arguments, depth);
    }
    return types.arguments == TypesOf(arguments) ? std::optional(types.results) : std::nullopt;
  }

  HandleFlow::Tensor TensorOf(const tf::Function& function, const tf::BodyRef& ref) {
    const std::size_t count = function.nodes.size();
    if (ref.kind == tf::BodyRef::Kind::kArgument) return {count + ref.index, 0};
    if (ref.kind == tf::BodyRef::Kind::kDangling) return {count, kControlPort};
    const tf::Definition source = function.nodes[ref.index].definition;
    const tf::OpFacts* facts = library_.FactsOf(source.op);
    const auto port = facts != nullptr ? facts->OutputPort(source, ref.output_arg, ref.output_index)
                                       : std::nullopt;
    return {ref.index, port.value_or(kControlPort)};
  }

  tf::NewTypes EditBody(VertexId id, const Handles& arguments, int depth) {
    const tf::Function& function = library_.Parsed(id);
    HandleFlow flow;
    std::set<std::string> names;
    for (std::size_t i = 0; i < function.nodes.size(); ++i) {
      std::vector<HandleFlow::Tensor> inputs;
      for (const tf::BodyRef& ref : function.nodes[i].inputs) {
        if (!ref.control) inputs.push_back(TensorOf(function, ref));
      }
      flow.AddReader(i, function.nodes[i].definition.op, inputs);
      names.emplace(function.nodes[i].name);
    }
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (arguments[i] != nullptr) flow.Follow({function.nodes.size() + i, 0}, arguments[i]);
    }

    tf::EditableBody body(function);
    // The ops that replace reads call their one result `output`, so references to them are
    // respelled.
    std::map<std::string, std::string, std::less<>> respelled;
    for (const auto& [index, handles] : flow.readers()) {
      const tf::BodyNode& old = function.nodes[index];
      const auto successor = Succeed(old.name, old.definition, handles, depth);
      if (!successor) continue;
      tf::EditableBody::Node node = {std::string(old.name), std::string(successor->node.op),
                                     successor->node.details, body.nodes[index].inputs};
      const std::string awaited = '^' + node.inputs[0].substr(0, node.inputs[0].find(':'));
      if (successor->is_constant) node.inputs[0] = awaited;
      if (successor->axis) {
        std::string name = node.name + "/axis";
        while (!names.insert(name).second) name += '_';
        node.inputs.insert(node.inputs.begin() + std::ssize(handles), name + ":output:0");
        body.nodes.push_back({name, "Const", successor->axis->details});
        if (old.inputs[0].kind == tf::BodyRef::Kind::kNode) body.nodes.back().inputs = {awaited};
      }
      if (node.op != old.definition.op) respelled[node.name] = node.name + ":output:0";
      body.nodes[index] = std::move(node);
    }
    const auto respell = [&](std::string& ref) {
      const auto found = respelled.find(std::string_view(ref).substr(0, ref.find(':')));
      if (found != respelled.end()) ref = found->second;
    };
    for (tf::EditableBody::Node& node : body.nodes) std::ranges::for_each(node.inputs, respell);
    std::ranges::for_each(body.returns, respell);

    Handles results;
    for (const tf::BodyRef& ref : function.returns)
      results.push_back(flow.At(TensorOf(function, ref)));
    edited_[id] =
        tf::WithTypes(tf::WithBody(library_.Text(id), body), TypesOf(arguments), TypesOf(results));
    return TypesOf(results);
  }

  struct Retyping {
    tf::NewTypes arguments;
    tf::NewTypes results;
  };

  Draft& draft_;
  Library& library_;
  std::map<VertexId, Retyping> retyped_;
  FunctionTexts edited_;
};

}  // namespace

void ReadValuesInPlaceOfHandles(Draft& draft, const std::map<VertexId, FormerVariable>& variables) {
  HandleRemover(draft).Run(variables);
}

}  // namespace phasor::rewrite
