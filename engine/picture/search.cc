#include "engine/picture/search.h"

#include <algorithm>
#include <format>

#include "engine/graph/label.h"
#include "engine/graph/names.h"
#include "engine/picture/items.h"
#include "engine/picture/layer_groups.h"
#include "engine/picture/tensors.h"
#include "engine/progress.h"
#include "engine/served/layers.h"
#include "engine/served/served.h"

namespace phasor::picture {
namespace {

char Lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

class Searcher {
 public:
  Searcher(Engine& engine, std::string_view text, std::size_t most) : engine_(engine), most_(most) {
    const TensorName tensor = TensorName::Parse(text.substr(text.starts_with('@') ? 1 : 0));
    text_ = tensor.node;
    if (tensor.port != kControlPort) port_ = tensor.port;
    std::ranges::transform(text_, std::back_inserter(lowered_), Lower);
  }

  Listed<Hit> Run(bool inside) && {
    Settle(engine_.state());
    AddEntries(VertexKind::kOutput);
    AddEntries(VertexKind::kInput);
    served::ServedGraph* served = inside ? &served::ServedGraphOf(engine_) : nullptr;
    if (served != nullptr && !port_ && served->engine().node_count() <= served::kMostNodesInLayers)
      AddLayers(*served);
    if (served != nullptr && !served->is_top()) {
      Settle(served->engine().state());
      AddNodes(served->engine(), [&](VertexId id) {
        return !served->IsWiring(id) && served->OriginOf(id) == VertexId::kNone;
      });
    }
    AddNodes(engine_, [](VertexId) { return true; });

    Listed<Hit> hits = {.count = count_};
    for (std::vector<Hit>& rank : ranks_) hits.first.append_range(std::move(rank));
    hits.first.resize(std::min(hits.first.size(), most_));
    return hits;
  }

 private:
  bool Matches(std::string_view name) {
    scratch_.resize(name.size());
    std::ranges::transform(name, scratch_.begin(), [](char c) { return Lower(c); });
    return scratch_.contains(lowered_);
  }

  /// `make()` is called only for a hit that may be listed.
  void Add(std::string_view name, const auto& make) {
    const bool is_last_part =
        name.ends_with(text_) && name.substr(0, name.size() - text_.size()).ends_with('/');
    std::vector<Hit>& rank = ranks_[name == text_ ? 0 : is_last_part ? 1 : 2];
    ++count_;
    if (rank.size() < most_) rank.push_back(make());
  }

  void AddEntries(VertexKind kind) {
    EngineState& state = engine_.state();
    const InputTitles titles(state.graph);
    for (const VertexId id : state.graph.All(kind)) {
      const std::string name =
          kind == VertexKind::kInput ? titles(state.graph.Name(id)) : NameOf(state.graph, id);
      if (port_ || !Matches(name)) continue;
      Add(name, [&]() -> Hit {
        if (kind == VertexKind::kInput) return {{InputTarget(state.graph, id)}, Role::kInput, name};
        const Findings findings = FindingsOf(state, ResolveTarget(state.graph, "@" + name));
        return {{"@" + name, StateOf(findings)}, Role::kOutput, name};
      });
    }
  }

  void AddLayers(served::ServedGraph& served) {
    const LayerGroups groups(served, "");
    for (const LayerGroup& group : groups.groups()) {
      if (group.role != Role::kLayer || !Matches(group.scope)) continue;
      const std::string scope(group.scope);
      Add(scope, [&] { return Hit{{scope}, Role::kLayer, scope}; });
    }
  }

  void AddNodes(Engine& holder, const auto& counts) {
    const Graph& graph = holder.state().graph;
    NodeStates states(engine_, holder);
    for (const VertexId id : graph.All(VertexKind::kNode)) {
      engine_.state().meter.Poll();
      const std::string_view name = graph.Name(id);
      const VertexId stand_in = graph.Resolve({id});
      const bool is_replaced = graph.Kind(stand_in) == VertexKind::kReplacement;
      const bool matches = Matches(name) || (is_replaced && Matches(LabelOf(graph, stand_in)));
      if (!matches || !counts(id)) continue;
      if (port_ && *port_ >= StatedOutputCount(graph, id).value_or(*port_ + 1)) continue;
      Add(name, [&] {
        Hit hit = {states.ItemOf(id), Role::kNode, std::string(name)};
        if (hit.target != name) hit.role = Role::kAnalyzer;
        if (port_) hit.target = hit.name = NameOf(graph, Endpoint{id, *port_});
        return hit;
      });
    }
  }

  Engine& engine_;
  std::size_t most_;
  std::string_view text_;
  std::optional<std::int32_t> port_;
  std::string lowered_;
  std::string scratch_;
  /// Those with the very name, those whose last parts it is, and the others.
  std::array<std::vector<Hit>, 3> ranks_;
  std::size_t count_ = 0;
};

}  // namespace

Listed<Hit> Search(Engine& engine, std::string_view text, std::size_t most, bool inside) {
  return Searcher(engine, text, most).Run(inside);
}

}  // namespace phasor::picture
