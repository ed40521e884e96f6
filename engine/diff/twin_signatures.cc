#include "engine/diff/twin_signatures.h"

#include <algorithm>
#include <map>

#include "engine/graph/calls.h"

namespace phasor {
namespace {

/// Each tensor of the first signature's ports, with its counterpart in the second's.
using Counterparts = std::map<std::pair<VertexId, std::int32_t>, Endpoint>;

bool PairPorts(std::span<const served::Port> first, std::span<const served::Port> second,
               Counterparts& pairs) {
  return std::ranges::equal(first, second, [&](const served::Port& one, const served::Port& other) {
    return one.name == other.name &&
           std::ranges::equal(one.tensors, other.tensors, [&](Endpoint a, Endpoint b) {
             return pairs.try_emplace({a.vertex, a.port}, b).first->second == b;
           });
  });
}

/// Whether two nodes have the same op and attributes, and neither has a digest or a load effect.
bool AreWrittenAlike(EngineState& state, VertexId first, VertexId second) {
  Fingerprints& fingerprints = state.fingerprints;
  const auto is_plain = [&](VertexId node) {
    constexpr auto kCount = Fingerprints::Names::kCount;
    fingerprints.Get(node);
    return !state.graph[node].Has(kDigested) &&
           fingerprints.OwnDigest(node, kCount) ==
               fingerprints.DigestAsWritten(node, kCount, false);
  };
  const auto digest = [&](VertexId node) {
    return DigestOp(state.graph.Definition(node), state.graph.catalog()).digest;
  };
  return is_plain(first) && is_plain(second) && digest(first) == digest(second);
}

}  // namespace

bool AreTwins(EngineState& state, const served::EntryPoint& first,
              const served::EntryPoint& second) {
  const Graph& graph = state.graph;
  Counterparts inputs;
  Counterparts outputs;
  if (!PairPorts(first.inputs, second.inputs, inputs) ||
      !PairPorts(first.outputs, second.outputs, outputs) || outputs.empty()) {
    return false;
  }
  const VertexId call = outputs.begin()->first.first;
  const VertexId other = outputs.begin()->second.vertex;
  const auto is_result = [&](const auto& pair) {
    return pair.first.first == call && pair.second == Endpoint{other, pair.first.second};
  };
  const auto is_input = [&](const auto& pair) {
    return graph[pair.first.first].op_class == tf::OpClass::kPlaceholder &&
           AreWrittenAlike(state, pair.first.first, pair.second.vertex);
  };
  const auto is_same = [&](const Edge& one, const Edge& twin) {
    if (one.kind != twin.kind) return false;
    if (one.IsFunction()) {
      return state.fingerprints.Get(one.parent).fingerprint ==
             state.fingerprints.Get(twin.parent).fingerprint;
    }
    const auto fed = inputs.find({one.source, std::int32_t{one.port}});
    if (fed != inputs.end()) return twin.endpoint() == fed->second;
    // A capture that reads anything might read an input, which only one of the two feeds.
    return one.endpoint() == twin.endpoint() && graph.Inputs(one.source).empty() &&
           graph[one.source].op_class != tf::OpClass::kPlaceholder;
  };
  return CallFormOf(graph.Definition(call).op) == CallForm::kPlain &&
         std::ranges::all_of(outputs, is_result) && AreWrittenAlike(state, call, other) &&
         std::ranges::all_of(inputs, is_input) &&
         std::ranges::equal(graph.Edges(call), graph.Edges(other), is_same);
}

}  // namespace phasor
