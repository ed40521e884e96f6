#include "engine/diff/node_changes.h"

#include <algorithm>
#include <format>
#include <set>

#include "engine/lineage/format_rules.h"
#include "engine/structure/listing.h"
#include "engine/tensorflow/fields.h"
#include "engine/tensorflow/make_attr.h"
#include "engine/tensorflow/node_details.h"
#include "engine/tensorflow/wire.h"

namespace phasor {
namespace {

/// A scalar is shown as its value alone.
std::string ValueText(tf::AttrValue value) {
  if (value.bytes().empty()) return "";
  const std::string text = AttrText(value);
  const std::size_t brace = text.find("[]{");
  const bool is_scalar = value.Tensor() && brace == text.find('[') && brace != std::string::npos;
  return is_scalar ? text.substr(brace + 3, text.size() - brace - 4) : text;
}

/// Each element's bytes, where a tensor of a common type has them one by one.
std::vector<std::string_view> ElementsOf(std::string_view tensor) {
  using enum tf::DataType;
  const auto type =
      static_cast<tf::DataType>(tf::wire::FindVarint(tensor, tf::TensorField::kType).value_or(0));
  if (type == kString) return tf::wire::AllBytes(tensor, tf::TensorField::kString);
  const std::size_t width = type == kFloat || type == kInt32    ? 4
                            : type == kDouble || type == kInt64 ? 8
                                                                : 0;
  std::vector<std::string_view> elements;
  // Weights are many and mostly differ from the start, so they need not all be looked at.
  constexpr std::size_t kMostElements = 1 << 22;
  for (std::string_view rest = tf::wire::BytesOf(tensor, tf::TensorField::kContent);
       width > 0 && rest.size() >= width && elements.size() < kMostElements;
       rest.remove_prefix(width)) {
    elements.push_back(rest.substr(0, width));
  }
  return elements;
}

std::string ElementText(std::string_view tensor, std::string_view element) {
  const std::uint64_t type = tf::wire::FindVarint(tensor, tf::TensorField::kType).value_or(0);
  const bool is_string = static_cast<tf::DataType>(type) == tf::DataType::kString;
  std::string scalar;
  tf::wire::AppendVarintField(tf::TensorField::kType, type, scalar);
  tf::wire::AppendBytesField(is_string ? tf::TensorField::kString : tf::TensorField::kContent,
                             element, scalar);
  return ValueText(tf::AttrValue(tf::TensorAttr(scalar)));
}

/// Two long tensors of one shape are told apart by the first element that differs.
void PointAtElement(tf::AttrValue before, tf::AttrValue after, NodeChange& change) {
  const std::string_view then = before.Tensor().value_or("");
  const std::string_view now = after.Tensor().value_or("");
  if (!change.before.ends_with("...}") || tf::ShapeOfTensor(then) != tf::ShapeOfTensor(now)) return;
  const std::vector<std::string_view> old_elements = ElementsOf(then);
  const std::vector<std::string_view> elements = ElementsOf(now);
  const auto [old, element] = std::ranges::mismatch(old_elements, elements);
  if (old == old_elements.end() || element == elements.end()) return;
  const bool more = !std::equal(old + 1, old_elements.end(), element + 1, elements.end());
  const auto text = [&](std::string_view tensor, std::string_view bytes) {
    return std::format("{} at element {}{}", ElementText(tensor, bytes), element - elements.begin(),
                       more ? ", ..." : "");
  };
  change.before = text(then, *old);
  change.after = text(now, *element);
}

/// Empty if the node lacks it, or it does not count.
tf::AttrValue CountedValue(const Graph& graph, VertexId node, std::string_view attr) {
  const tf::Definition definition = graph.Definition(node);
  const tf::OpFacts* op = graph.catalog().Find(definition.op);
  const tf::AttrValue value =
      (op != nullptr ? op->ValueOf(definition, attr) : definition.Find(attr))
          .value_or(tf::AttrValue());
  // A shared name counts, as the node's identity; a function counts by its body, not its name.
  const bool ignored = attr != "shared_name" && IsIgnoredAttr({attr, value}, op);
  return ignored || !value.Functions().empty() ? tf::AttrValue() : value;
}

/// The digest or the analyzer that the signature has for the node's first output.
std::string_view TextOfEntry(const Graph& graph, VertexKind kind, VertexId node) {
  const VertexId entry = graph.Find(kind, Endpoint{node, 0});
  return entry == VertexId::kNone ? "" : graph.Text(entry);
}

}  // namespace

void DescribeChanges(const Graph& old_graph, VertexId old, const Graph& graph, VertexId node,
                     std::vector<NodeChange>& changes) {
  const auto add = [&](std::string_view what, std::string_view before,
                       std::string_view after) -> NodeChange& {
    return changes.emplace_back(std::string(graph.Name(node)), "", std::string(what),
                                std::string(before), std::string(after));
  };
  const tf::Definition then = old_graph.Definition(old);
  const tf::Definition now = graph.Definition(node);
  for (const auto& [kind, what] : {std::pair(VertexKind::kDigest, "contents"),
                                   std::pair(VertexKind::kReplacement, "analyzer")}) {
    const std::string_view before = TextOfEntry(old_graph, kind, old);
    const std::string_view after = TextOfEntry(graph, kind, node);
    if (before != after) add(what, before, after);
  }
  // A replaced node holds a dummy, such as the name of a temporary file.
  if (graph.Kind(graph.Resolve({node, 0})) == VertexKind::kReplacement) return;
  // Different ops seldom have attributes in common, so only the op is reported.
  if (then.op != now.op) return void(add("op", then.op, now.op));
  std::set<std::string_view> attrs;
  for (const tf::Definition side : {then, now}) {
    for (const tf::Attr& attr : side.Attrs()) attrs.insert(attr.name);
  }
  for (const std::string_view attr : attrs) {
    const tf::AttrValue before = CountedValue(old_graph, old, attr);
    const tf::AttrValue after = CountedValue(graph, node, attr);
    if (before.bytes() == after.bytes()) continue;
    PointAtElement(before, after, add(attr, ValueText(before), ValueText(after)));
  }
}

}  // namespace phasor
