// The question about a model's weights.

#include "engine/questions/weights.h"

#include "daemon/rpc/graph_service.h"

namespace phasor {

kj::Promise<void> GraphService::weights(WeightsContext context) {
  return graph_.Ask(context, [](Engine& engine, auto, auto results) {
    const std::vector<WeightRow> rows = GetWeights(engine);
    auto list = results.initWeights(rows.size());
    for (capnp::uint i = 0; const auto& [weight, type, signatures] : rows) {
      rpc::Weight::Builder to = list[i++];
      to.setName(AsText(weight.name));
      to.setDtype(AsText(type));
      to.setShape(kj::arrayPtr(weight.shape.data(), weight.shape.size()));
      to.setBytes(weight.bytes);
      to.setDigest(AsText(weight.digest));
      Fill(to.initSignatures(signatures.size()), signatures);
      if (!weight.key.empty()) to.setKey(AsText(weight.key));
    }
  });
}

}  // namespace phasor
