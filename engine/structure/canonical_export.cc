#include "engine/structure/canonical_export.h"

#include <fmt/format.h>

#include <charconv>
#include <queue>

#include "engine/graph/node_writer.h"
#include "engine/state.h"
#include "engine/structure/adjacency.h"
#include "engine/structure/depth_first.h"
#include "engine/tensorflow/fields.h"
#include "engine/tensorflow/wire.h"

namespace phasor {
namespace {

/// TensorFlow gives 0 and 1 to _SOURCE and _SINK.
constexpr std::uint32_t kFirstNumber = 2;
constexpr std::string_view kColocation = "_class";
constexpr std::string_view kColocationPrefix = "loc:@";

/// The numbers that TensorFlow's import gives: next is always the earliest node in the file whose
/// inputs, back edges aside, have theirs.
class Numbering {
 public:
  explicit Numbering(const Graph& graph) : graph_(graph), numbers_(nullptr, graph.capacity()) {
    nodes_.reserve(graph.Count(VertexKind::kNode));
    Column<std::uint32_t, VertexId> awaited(nullptr, graph.capacity());
    std::size_t waiting = 0;
    using Ready = std::pair<std::uint64_t, VertexId>;
    std::priority_queue<Ready, std::vector<Ready>, std::greater<>> ready;
    Adjacency readers(graph, Direction::kForward, {.skip_back = true});

    for (const VertexId next : graph.All(VertexKind::kNode)) {
      awaited.Edit(next) = std::ranges::count_if(graph.Inputs(next), [&](const Edge& edge) {
        return numbers_[edge.source] == 0 && !graph.IsBackEdge(edge);
      });
      if (awaited[next] > 0) {
        if (++waiting == 1 && !readers.is_packed()) readers.Pack();
        continue;
      }
      for (ready.emplace(0, next); !ready.empty();) {
        const VertexId node = ready.top().second;
        ready.pop();
        numbers_.Edit(node) = kFirstNumber + nodes_.size();
        nodes_.push_back(node);
        if (waiting == 0) continue;
        readers.ForEach(node, [&](VertexId reader) {
          if (awaited[reader] == 0 || --awaited.Edit(reader) > 0) return;
          --waiting;
          ready.emplace(graph[reader].serial, reader);
        });
      }
    }
  }

  std::uint32_t operator[](VertexId node) const { return numbers_[node]; }
  /// In order of number.
  const std::vector<VertexId>& nodes() const { return nodes_; }

  /// How many other nodes have a shorter op and yet this pretty name, as Relu 62 has Relu6 2's.
  std::size_t Namesakes(std::string_view name, std::size_t op_size) const {
    std::size_t count = 0;
    for (std::size_t size = op_size; size-- > 1 && name[size] >= '0' && name[size] <= '9';) {
      std::size_t number = 0;
      std::from_chars(name.data() + size, name.data() + name.size(), number);
      count += name[size] != '0' && number >= kFirstNumber &&
               number - kFirstNumber < nodes_.size() &&
               graph_.Definition(nodes_[number - kFirstNumber]).op == name.substr(0, size);
    }
    return count;
  }

 private:
  const Graph& graph_;
  Column<std::uint32_t, VertexId> numbers_;
  std::vector<VertexId> nodes_;
};

class CanonicalWriter {
 public:
  CanonicalWriter(const Graph& graph, const Numbering& numbers, bool pretty)
      : graph_(graph),
        numbers_(numbers),
        pretty_(pretty),
        is_plain_(graph.definitions().capacity()),
        controls_(graph) {}

  /// The NodeDef, valid until the next call.
  std::string_view Write(VertexId node) {
    node_def_.clear();
    text_.clear();
    AppendName(node, text_);
    tf::wire::AppendBytesField(tf::NodeField::kName, text_, node_def_);
    tf::wire::AppendBytesField(tf::NodeField::kOp, graph_.Definition(node).op, node_def_);
    const std::span<const Edge> inputs = graph_.Inputs(node);
    for (const Edge& input : inputs) WriteInput(input);
    for (const Edge& input : inputs.subspan(graph_.DataInputs(node).size())) {
      controls_.Remove(input.source);
    }
    WriteDetails(node);
    return node_def_;
  }

 private:
  void AppendName(VertexId node, std::string& out) const {
    const std::size_t start = out.size();
    const std::string_view op = pretty_ ? graph_.Definition(node).op : "n";
    const fmt::format_int number(numbers_[node]);
    out.append(op).append(number.data(), number.size());
    if (pretty_)
      out.append(numbers_.Namesakes(std::string_view(out).substr(start), op.size()), '_');
  }

  void WriteInput(const Edge& input) {
    text_.clear();
    if (input.kind == EdgeKind::kControl) {
      if (controls_.Has(input.source)) return;
      controls_.Add(input.source);
      text_ += '^';
    }
    AppendName(input.source, text_);
    if (input.port > 0) text_.append(":").append(fmt::format_int(input.port).c_str());
    tf::wire::AppendBytesField(tf::NodeField::kInput, text_, node_def_);
  }

  /// The device and attributes. Debug information would give the old names away.
  void WriteDetails(VertexId node) {
    const std::string_view details = graph_.Definition(node).details;
    auto is_plain = is_plain_[static_cast<std::size_t>(graph_[node].definition)];
    if (is_plain) return void(node_def_.append(details));
    is_plain = true;
    for (const tf::wire::Field& field : tf::wire::Fields(details)) {
      if (field.number > tf::NodeField::kAttr) {
        is_plain = false;
      } else if (field.IsBytes(tf::NodeField::kAttr) &&
                 tf::wire::BytesOf(field.bytes, tf::wire::kMapKey) == kColocation) {
        is_plain = false;
        WriteColocation(field);
      } else {
        node_def_.append(field.raw);
      }
    }
  }

  void WriteColocation(const tf::wire::Field& attr) {
    const std::vector<std::string_view> groups =
        tf::AttrValue(tf::wire::BytesOf(attr.bytes, tf::wire::kMapValue)).Strings();
    if (groups.empty()) return void(node_def_.append(attr.raw));
    std::string list;
    for (const std::string_view group : groups) {
      const VertexId target =
          group.starts_with(kColocationPrefix)
              ? graph_.Find(VertexKind::kNode, group.substr(kColocationPrefix.size()))
              : VertexId::kNone;
      text_ = target == VertexId::kNone ? group : kColocationPrefix;
      if (target != VertexId::kNone) AppendName(target, text_);
      tf::wire::AppendBytesField(tf::ListField::kString, text_, list);
    }
    std::string value;
    tf::wire::AppendBytesField(tf::AttrValueField::kList, list, value);
    std::string entry;
    tf::wire::AppendBytesField(tf::wire::kMapKey, kColocation, entry);
    tf::wire::AppendBytesField(tf::wire::kMapValue, value, entry);
    tf::wire::AppendBytesField(tf::NodeField::kAttr, entry, node_def_);
  }

  const Graph& graph_;
  const Numbering& numbers_;
  bool pretty_;
  /// Definitions that have been found to need no change.
  std::vector<bool> is_plain_;
  /// Those that the present node already has.
  VertexSet controls_;
  std::string node_def_;
  std::string text_;
};

/// Backward post-order from the sinks, taking each node's edges from the last that import made.
std::vector<VertexId> ExportOrder(const EngineState& state, const Numbering& numbers) {
  const Graph& graph = state.graph;
  std::vector<VertexId> order;
  order.reserve(numbers.nodes().size());
  Adjacency inputs(graph, Direction::kBackward, {});
  inputs.Pack();
  const auto in_order_made = [&](VertexId node, const auto& add) {
    // A back edge has to wait until its NextIteration is imported.
    for (const bool late : {false, true}) {
      inputs.ForEach(node, [&](VertexId input) {
        if ((numbers[input] > numbers[node]) == late) add(input);
      });
    }
  };
  DepthFirst search(graph, state.meter);
  const auto search_from = [&](std::vector<VertexId> starts) {
    search.Search(std::move(starts), in_order_made, kDoNothing, kDoNothing,
                  [&](VertexId node) { order.push_back(node); });
  };
  std::vector<VertexId> sinks = Terminals(graph, Direction::kBackward);
  std::ranges::sort(sinks, {}, [&](VertexId node) { return numbers[node]; });
  search_from(std::move(sinks));
  if (order.size() < numbers.nodes().size()) search_from(numbers.nodes());
  return order;
}

}  // namespace

void ExportCanonical(const Engine& engine, bool pretty, const ByteSink& sink) {
  const Graph& graph = engine.state().graph;
  const Numbering numbers(graph);
  GraphDefWriter file(sink);
  CanonicalWriter nodes(graph, numbers, pretty);
  for (const VertexId node : ExportOrder(engine.state(), numbers)) file.AddNode(nodes.Write(node));

  std::vector<std::string_view> functions;
  for (const VertexId id : graph.All(VertexKind::kFunction)) functions.push_back(graph.Text(id));
  const tf::Envelope envelope = graph.envelope();
  std::string rest;
  for (const tf::wire::Field& field : tf::wire::Fields(envelope.graph_rest)) {
    if (field.number <= tf::GraphField::kVersions) rest.append(field.raw);
  }
  file.Finish(functions, rest);
}

}  // namespace phasor
