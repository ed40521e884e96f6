#include "engine/lineage/tft/tft_bodies.h"

#include <set>

#include "engine/graph/function_uses.h"
#include "engine/tensorflow/fields.h"
#include "engine/tensorflow/make_attr.h"
#include "engine/tensorflow/wire.h"

namespace phasor {
namespace {

/// The `shape` of the Placeholder that stood for an argument while the function was traced.
std::string ShapeOf(tf::DataType type, std::span<const tf::Attr> attrs) {
  const auto shapes = std::ranges::find(attrs, std::string_view("_output_shapes"), &tf::Attr::name);
  if (shapes == attrs.end()) {
    return type == tf::DataType::kResource ? tf::ShapeAttr({}) : tf::UnknownShapeAttr();
  }
  if (!shapes->value.IsList()) return std::string(shapes->value.bytes());
  // A list of values numbers its fields as a single value does.
  constexpr std::uint32_t kShape = tf::AttrValueField::kShape;
  const std::string_view list = tf::wire::BytesOf(shapes->value.bytes(), tf::AttrValueField::kList);
  std::string shape;
  tf::wire::AppendBytesField(kShape, tf::wire::BytesOf(list, kShape), shape);
  return shape;
}

}  // namespace

TftBodies::TftBodies(const Graph& graph, TftHasher& hasher,
                     std::function<TftKey(VertexId)> versions)
    : graph_(graph), hasher_(hasher), versions_(std::move(versions)) {}

std::vector<TftBodies::Call> TftBodies::CallsOf(tf::Definition op, std::size_t parents) const {
  std::vector<Call> calls;
  const auto add = [&](tf::AttrValue value) {
    const std::vector<tf::FunctionRef> named = value.Functions();
    calls.push_back(
        {graph_.Find(VertexKind::kFunction, named.empty() ? "" : named.front().name), parents});
  };
  if (const tf::OpFacts* facts = graph_.catalog().Find(op.op)) {
    for (const tf::AttrFacts& attr : facts->attrs) {
      if (attr.type == "func") add(op.Find(attr.name).value_or(tf::AttrValue()));
    }
    return calls;
  }
  for (const tf::Attr& attr : op.Attrs()) {
    if (!attr.name.starts_with('_') && !attr.value.Functions().empty()) add(attr.value);
  }
  return calls;
}

const std::vector<TftKey>* TftBodies::Find(Call call) const {
  const auto cached = cache_.find(call.function);
  if (cached == cache_.end() || cached->second.version != versions_(call.function)) return nullptr;
  const auto outputs = cached->second.outputs_by_parents.find(call.parents);
  return outputs == cached->second.outputs_by_parents.end() ? nullptr : &outputs->second;
}

void TftBodies::AppendCached(tf::Definition op, std::size_t parents,
                             std::vector<TftKey>& keys) const {
  for (const Call call : CallsOf(op, parents)) {
    const std::vector<TftKey>* outputs = Find(call);
    if (outputs == nullptr) return keys.push_back({});
    keys.insert(keys.end(), outputs->begin(), outputs->end());
  }
}

void TftBodies::AppendOutputs(tf::Definition op, std::size_t parents, std::vector<TftKey>& keys) {
  for (const Call call : CallsOf(op, parents)) Compute(call);
  AppendCached(op, parents, keys);
}

// Hashes callees before callers. A callee that is still on the stack is recursive, and has no key.
void TftBodies::Compute(Call root) {
  struct Frame {
    Call call;
    std::optional<tf::Function> function;
  };
  std::set<Call> open;
  for (std::vector<Frame> stack = {{root, {}}}; !stack.empty();) {
    const Call call = stack.back().call;
    if (const std::optional<tf::Function>& function = stack.back().function) {
      std::vector<TftKey> outputs = HashBody(*function, call.parents);
      Cached& cached = cache_[call.function];
      if (const TftKey now = versions_(call.function); cached.version != now) cached = {now, {}};
      cached.outputs_by_parents.emplace(call.parents, std::move(outputs));
      stack.pop_back();
    } else if (!graph_[call.function].defined() || Find(call) != nullptr ||
               !open.insert(call).second) {
      stack.pop_back();
    } else {
      tf::Function parsed = tf::ParseFunction(graph_.Text(call.function));
      const std::size_t place = stack.size() - 1;
      for (const tf::BodyNode* node : WalkedNodes(parsed)) {
        for (const Call callee : CallsOf(node->definition, node->inputs.size())) {
          stack.push_back({callee, {}});
        }
      }
      stack[place].function = std::move(parsed);
    }
  }
}

TftKey TftBodies::HashArgument(const tf::Function& function, const tf::BodyRef& ref,
                               std::size_t parents) {
  if (!ref.control && ref.index < parents) {
    return hasher_.OfText(std::format("FuncGraphInput[{}]", ref.index));
  }
  const tf::DataType type = function.signature.inputs[ref.index].type;
  std::vector<tf::Attr> attrs = function.argument_attrs[ref.index];
  const std::string dtype = tf::TypeAttr(type);
  const std::string shape = ShapeOf(type, attrs);
  std::erase_if(attrs, [](const tf::Attr& attr) { return attr.name == "_output_shapes"; });
  attrs.push_back({"dtype", tf::AttrValue(dtype)});
  attrs.push_back({"shape", tf::AttrValue(shape)});
  std::ranges::stable_sort(attrs, {}, &tf::Attr::name);
  return hasher_.OfOutput(hasher_.OfOp(attrs, {}), ref.control ? kControlPort : 0);
}

std::vector<TftKey> TftBodies::HashBody(const tf::Function& function, std::size_t parents) {
  BodyPorts ports(graph_);
  std::vector<TftKey> ops(function.nodes.size());
  const auto key_of = [&](const tf::BodyRef& ref) {
    if (ref.kind == tf::BodyRef::Kind::kArgument) return HashArgument(function, ref, parents);
    const auto port =
        ref.kind == tf::BodyRef::Kind::kNode ? ports.PortOf(function, ref) : std::nullopt;
    return port ? hasher_.OfOutput(ops[ref.index], *port) : TftKey{};
  };
  const LocalGraph body = GraphOf(function);
  ComponentSearch search(body, body.size());
  std::vector<TftKey> outputs;
  std::vector<TftKey> parts;
  for (const tf::BodyRef& returned : function.returns) {
    if (returned.kind == tf::BodyRef::Kind::kNode) {
      search.From(returned.index, [&](std::span<const std::uint32_t> members, bool cyclic) {
        if (cyclic) return;
        const tf::BodyNode& node = function.nodes[members.front()];
        parts.clear();
        for (const tf::BodyRef& input : node.inputs) parts.push_back(key_of(input));
        AppendCached(node.definition, node.inputs.size(), parts);
        ops[members.front()] = hasher_.OfOp(node.definition.Attrs(), parts);
      });
    }
    outputs.push_back(key_of(returned));
  }
  return outputs;
}

}  // namespace phasor
