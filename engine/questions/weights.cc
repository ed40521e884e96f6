#include "engine/questions/weights.h"

#include "engine/base/sorted.h"
#include "engine/served/readers.h"
#include "engine/state.h"
#include "engine/structure/listing.h"

namespace phasor {

std::vector<WeightRow> GetWeights(Engine& engine) {
  Weights weights = FindWeights(engine.state().graph);
  if (!weights.unread.empty()) {
    Refuse(ErrorKind::kBadFile, "cannot list the weights: {}", weights.unread);
  }
  auto readers = SignaturesByNode(engine);
  const auto readers_of = [&](const std::vector<VertexId>& nodes) {
    std::vector<std::string> keys;
    for (const VertexId node : nodes) keys.append_range(readers[node]);
    // A graph without signatures is read by the empty key, which is not shown.
    std::erase(keys, std::string());
    SortUnique(keys);
    return keys;
  };
  const std::vector<std::string> of_others = readers_of(weights.other_holders);
  std::vector<WeightRow> rows;
  rows.reserve(weights.list.size());
  for (Weight& weight : weights.list) {
    WeightRow& row = rows.emplace_back();
    row.type = ShortTypeName(weight.type);
    row.signatures = weight.nodes.empty() ? of_others : readers_of(weight.nodes);
    row.weight = std::move(weight);
  }
  return rows;
}

}  // namespace phasor
