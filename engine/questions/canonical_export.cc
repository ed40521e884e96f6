#include "engine/questions/canonical_export.h"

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
    bool in_order = true;
    // Until it has its number, a node's entry counts the inputs that have none.
    ForEachNode(graph, [&](VertexId node) {
      for (const Edge& edge : graph.Inputs(node)) {
        if (graph.IsBackEdge(edge)) continue;
        ++numbers_.Edit(node);
        in_order &= graph[edge.source].serial < graph[node].serial;
      }
      nodes_.push_back(node);
    });
    if (!in_order) std::erase_if(nodes_, [&](VertexId node) { return numbers_[node] != 0; });
    SortNodes(graph, SortKey::kId, nodes_);
    if (!in_order) nodes_ = ImportOrder(nodes_);
    for (std::uint32_t number = kFirstNumber; const VertexId node : nodes_) {
      numbers_.Edit(node) = number++;
    }
  }

  /// Appends the sources of a node's edges, in the order in which import makes those: data inputs
  /// by slot, control inputs by name and each once, and last any whose source had yet to be read.
  void AppendInputs(VertexId node, bool only_control, std::vector<VertexId>& sources) const {
    const std::size_t start = sources.size();
    std::size_t controls = start;
    for (const Edge& edge : graph_.Inputs(node)) {
      if (edge.kind == EdgeKind::kData && only_control) continue;
      sources.push_back(edge.source);
      if (edge.kind == EdgeKind::kData) ++controls;
    }
    if (sources.size() > controls + 1) {
      SortNodes(graph_, SortKey::kName, std::span(sources).subspan(controls));
      sources.erase(std::unique(sources.begin() + controls, sources.end()), sources.end());
    }
    if (graph_[node].op_class != tf::OpClass::kMerge) return;
    std::stable_partition(sources.begin() + start, sources.end(),
                          [&](VertexId source) { return numbers_[source] < numbers_[node]; });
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
  /// `sources` wait for nothing, and are in the file's order.
  std::vector<VertexId> ImportOrder(std::span<const VertexId> sources) {
    const Adjacency readers(graph_, Direction::kForward, {.skip_back = true});
    using Ready = std::pair<std::uint64_t, VertexId>;
    std::priority_queue<Ready, std::vector<Ready>, std::greater<>> ready;
    std::vector<VertexId> order;
    order.reserve(graph_.Count(VertexKind::kNode));
    const auto take = [&](VertexId node) {
      order.push_back(node);
      readers.ForEach(node, [&](VertexId reader) {
        if (--numbers_.Edit(reader) == 0) ready.emplace(graph_[reader].serial, reader);
      });
    };
    const auto take_before = [&](std::uint64_t serial) {
      while (!ready.empty() && ready.top().first < serial) {
        const VertexId node = ready.top().second;
        ready.pop();
        take(node);
      }
    };
    ForEachOf(graph_, sources, [&](VertexId source) {
      take_before(graph_[source].serial);
      take(source);
    });
    take_before(graph_.last_serial() + 1);
    return order;
  }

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
        is_plain_(graph.definitions().capacity()) {}

  /// The NodeDef, valid until the next call.
  std::string_view Write(VertexId node) {
    node_def_.clear();
    text_.clear();
    AppendName(node, text_);
    tf::wire::AppendBytesField(tf::NodeField::kName, text_, node_def_);
    tf::wire::AppendBytesField(tf::NodeField::kOp, graph_.Definition(node).op, node_def_);
    for (const Edge& input : graph_.DataInputs(node)) WriteInput(input.endpoint());
    controls_.clear();
    numbers_.AppendInputs(node, true, controls_);
    for (const VertexId source : controls_) WriteInput({source, kControlPort});
    WriteDetails(node);
    return node_def_;
  }

 private:
  void AppendName(VertexId node, std::string& out) const {
    const std::size_t start = out.size();
    const std::string_view op = pretty_ ? graph_.Definition(node).op : "n";
    out.append(op).append(std::to_string(numbers_[node]));
    if (pretty_)
      out.append(numbers_.Namesakes(std::string_view(out).substr(start), op.size()), '_');
  }

  void WriteInput(Endpoint input) {
    text_.clear();
    if (input.port == kControlPort) text_ += '^';
    AppendName(input.vertex, text_);
    if (input.port > 0) text_.append(":").append(std::to_string(input.port));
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
  std::vector<VertexId> controls_;
  std::string node_def_;
  std::string text_;
};

/// Backward post-order from the sinks and then from what they miss, taking each node's edges from
/// the last that import made.
std::vector<VertexId> ExportOrder(const EngineState& state, const Numbering& numbers) {
  const Graph& graph = state.graph;
  std::vector<VertexId> order;
  order.reserve(numbers.nodes().size());
  // The search runs on places in the numbering, where a node's inputs lie near it in memory.
  const auto place_of = [&](VertexId node) { return VertexId{numbers[node] - kFirstNumber}; };
  std::vector<VertexId> inputs;
  std::vector<std::uint32_t> starts = {0};
  starts.reserve(numbers.nodes().size() + 1);
  ForEachOf(graph, numbers.nodes(), [&](VertexId node) {
    numbers.AppendInputs(node, false, inputs);
    starts.push_back(inputs.size());
  });
  VertexSet is_read(graph);
  for (VertexId& input : inputs) is_read.Add(input = place_of(input));

  DepthFirst search(graph.capacity(), state.meter);
  for (const bool only_sinks : {true, false}) {
    std::vector<VertexId> places;
    for (std::uint32_t i = 0; i < numbers.nodes().size(); ++i) {
      if (!(only_sinks ? is_read : search.visited()).Has(VertexId{i}))
        places.push_back(VertexId{i});
    }
    search.Search(
        std::move(places),
        [&](VertexId place, const auto& add) {
          const auto at = static_cast<std::size_t>(place);
          std::for_each(inputs.begin() + starts[at], inputs.begin() + starts[at + 1], add);
        },
        kDoNothing, kDoNothing,
        [&](VertexId place) { order.push_back(numbers.nodes()[static_cast<std::size_t>(place)]); });
  }
  return order;
}

}  // namespace

void ExportCanonical(const Engine& engine, bool pretty, const ByteSink& sink) {
  const Graph& graph = engine.state().graph;
  const Numbering numbers(graph);
  GraphDefWriter file(sink);
  CanonicalWriter nodes(graph, numbers, pretty);
  ForEachOf(graph, ExportOrder(engine.state(), numbers),
            [&](VertexId node) { file.AddNode(nodes.Write(node)); });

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
