#include "engine/lineage/python_bindings.h"

#include "engine/lineage/fingerprints.h"
#include "engine/tensorflow/fields.h"
#include "engine/tensorflow/wire.h"

namespace phasor {
namespace {

/// Empty if the node names no function.
std::string_view CalleeOf(const Graph& graph, VertexId node) {
  const std::span<const Edge> edges = graph.Edges(node);
  return !edges.empty() && edges.back().IsFunction() ? graph.Name(edges.back().source) : "";
}

class BindingChecker {
 public:
  BindingChecker(const Graph& graph, Fingerprints& fingerprints, const tf::ObjectGraph& objects,
                 const std::map<VertexId, CheckpointKeys>& keys)
      : graph_(graph), fingerprints_(fingerprints), objects_(objects), keys_(keys) {
    for (tf::ObjectGraph::Id id = 0; id < objects.size(); ++id) {
      const auto initializer = objects.Find(id, "_initialize");
      if (initializer && !objects.FunctionOf(*initializer).empty()) {
        initialized_[objects.FunctionOf(*initializer)] = id;
      }
    }
  }

  Digest Compare(VertexId call, std::string_view function) {
    const std::vector<tf::ObjectGraph::Id> captures = objects_.Captures(function);
    const std::span<const Edge> inputs = graph_.DataInputs(call);
    // Once the call is inlined, nothing is left to compare it with.
    if (CalleeOf(graph_, call).empty() || captures.size() > inputs.size()) return {};
    Hasher hasher("python");
    bool differs = CalleeOf(graph_, call) != function;
    if (differs) AddFunction(function, hasher);
    for (std::size_t i = 0; i < captures.size(); ++i) {
      const VertexId node = inputs.last(captures.size())[i].source;
      if (Agree(node, captures[i])) continue;
      differs = true;
      hasher.Number(static_cast<std::int64_t>(i));
      Describe(node, captures[i], hasher);
    }
    return differs ? hasher.Finish() : Digest{};
  }

 private:
  std::string_view KeyOf(VertexId node) const {
    const auto found = keys_.find(node);
    if (found == keys_.end() || found->second.keys.empty()) return "";
    return found->second.keys.front();
  }

  bool Agree(VertexId node, tf::ObjectGraph::Id object) const {
    if (const auto constant = objects_.ConstantNode(object)) return *constant == graph_.Name(node);
    if (const auto owner = objects_.OwnerOf(KeyOf(node))) return *owner == object;
    // A table is known by the function that fills it.
    bool another = false;
    graph_.ForEachConsumer(node, [&](const Edge& use) {
      const auto owner = initialized_.find(CalleeOf(graph_, use.reader));
      another |= owner != initialized_.end() && owner->second != object;
    });
    return graph_[node].op_class != tf::OpClass::kTable || !another;
  }

  void AddFunction(std::string_view name, Hasher& hasher) {
    const VertexId function = graph_.Find(VertexKind::kFunction, name);
    if (graph_[function].defined()) hasher.Add(fingerprints_.Get(function).fingerprint);
  }

  void Describe(VertexId node, tf::ObjectGraph::Id object, Hasher& hasher) const {
    if (const auto constant = objects_.ConstantNode(object)) {
      const VertexId value = FindMentioned(graph_, *constant).vertex;
      hasher.Add(DigestOp(graph_.Definition(value), graph_.catalog()).digest);
    } else {
      hasher.Number(static_cast<std::int64_t>(object)).Text(KeyOf(node));
    }
  }

  const Graph& graph_;
  Fingerprints& fingerprints_;
  const tf::ObjectGraph& objects_;
  const std::map<VertexId, CheckpointKeys>& keys_;
  /// Each resource, by the name of the function that initializes it.
  std::map<std::string_view, tf::ObjectGraph::Id> initialized_;
};

}  // namespace

std::vector<PythonBinding> CompareBindings(const Graph& graph, Fingerprints& fingerprints,
                                           std::string_view meta_graph,
                                           const tf::ObjectGraph& objects,
                                           const std::map<VertexId, CheckpointKeys>& keys) {
  namespace wire = tf::wire;
  const auto signatures = objects.Find(0, "signatures");
  if (!signatures) return {};
  std::vector<PythonBinding> bindings;
  BindingChecker checker(graph, fingerprints, objects, keys);
  for (const auto& [key, object] : objects.Children(*signatures)) {
    const auto signature = wire::FindInMap(meta_graph, tf::MetaGraphField::kSignature, key);
    const std::string_view output = wire::BytesOf(
        wire::BytesOf(signature.value_or(""), tf::SignatureField::kOutput), wire::kMapValue);
    const std::string_view tensor = wire::BytesOf(output, tf::TensorInfoField::kName);
    if (tensor.empty()) continue;
    const VertexId call = FindMentioned(graph, tensor).vertex;
    bindings.push_back({call, checker.Compare(call, objects.FunctionOf(object))});
  }
  return bindings;
}

}  // namespace phasor
