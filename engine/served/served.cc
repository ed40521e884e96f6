#include "engine/served/served.h"

#include <map>
#include <memory>

namespace phasor::served {
namespace {

class ServedGraphs : public Analysis {
 public:
  /// This folder lies above the engine, so the analysis adds itself on first use.
  static ServedGraphs& Of(EngineState& state) {
    if (auto* known = dynamic_cast<ServedGraphs*>(state.listed.back().get())) return *known;
    auto made = std::make_unique<ServedGraphs>(state);
    ServedGraphs& graphs = *made;
    state.listed.push_back(std::move(made));
    state.analyses.push_back(&graphs);
    return graphs;
  }

  explicit ServedGraphs(EngineState& state) : state_(state) {}

  const Model& model() {
    if (model_ == nullptr) {
      model_ = std::make_unique<Model>(state_.graph);
      envelope_stamp_ = EnvelopeStamp();
      std::erase_if(graphs_, [&](const auto& graph) {
        return !graph.first.empty() && model_->Find(graph.first) == nullptr;
      });
    }
    return *model_;
  }

  ServedGraph& Get(Engine& engine, const EntryPoint& entry) {
    const bool is_main = &entry == &model().main() || entry.key == model().main().key;
    auto& [graph, version] = graphs_[is_main ? "" : entry.key];
    if (state_.graph.Count(VertexKind::kFunction) == 0 && model().entries().empty()) {
      graph.StandFor(engine, version != version_);
    } else if (version != version_) {
      Flattener flattener(model(), state_.context());
      std::optional<Contents> contents;
      if (carries_contents_) contents.emplace(state_, model(), true);
      graph.Update(flattener, is_main ? model().main() : entry, {},
                   contents ? &*contents : nullptr);
    }
    version = version_;
    graph.engine().SetCancelFlag(state_.meter.cancel);
    return graph;
  }

  void CarryContents() {
    if (!std::exchange(carries_contents_, true)) ++version_;
  }

  void CollectCounts() {
    for (auto& [key, opened] : graphs_) {
      if (opened.graph.is_top()) continue;
      Meter& meter = opened.graph.engine().state().meter;
      state_.meter.recomputed += std::exchange(meter.recomputed, 0);
      state_.meter.hits += std::exchange(meter.hits, 0);
    }
  }

  void Invalidate(const Changes& changes) override {
    if (changes.touched.empty() && !changes.signature && envelope_stamp_ == EnvelopeStamp()) return;
    model_.reset();
    ++version_;
  }

  std::size_t bytes() const override {
    std::size_t bytes = 0;
    for (const auto& [key, opened] : graphs_) bytes += opened.graph.bytes();
    return bytes;
  }
  void Save(SnapshotWriter& /*writer*/) const override {}
  void Restore(SnapshotReader& /*reader*/) override {}

  void CheckInvariants() override {
    for (auto& [key, opened] : graphs_) {
      if (opened.graph.is_top()) continue;
      opened.graph.engine().SetCancelFlag(state_.meter.cancel);
      OrRefuse(opened.graph.engine().CheckInvariants());
    }
  }

 private:
  struct Opened {
    ServedGraph graph;
    std::uint64_t version = 0;
  };

  std::uint64_t EnvelopeStamp() const {
    return state_.graph.definitions().Stamp(state_.graph.settings().envelope);
  }

  EngineState& state_;
  std::unique_ptr<Model> model_;
  std::uint64_t envelope_stamp_ = 0;
  /// Rises whenever the graphs go out of date.
  std::uint64_t version_ = 1;
  bool carries_contents_ = false;
  /// By signature key. The main entry point has the empty key.
  std::map<std::string, Opened> graphs_;
};

}  // namespace

const Model& ModelOf(Engine& engine) { return ServedGraphs::Of(engine.state()).model(); }

ServedGraph& ServedGraphOf(Engine& engine, const EntryPoint& entry) {
  return ServedGraphs::Of(engine.state()).Get(engine, entry);
}

ServedGraph& ServedGraphOf(Engine& engine) { return ServedGraphOf(engine, ModelOf(engine).main()); }

void CarryContents(Engine& engine) { ServedGraphs::Of(engine.state()).CarryContents(); }

void CollectCounts(Engine& engine) { ServedGraphs::Of(engine.state()).CollectCounts(); }

}  // namespace phasor::served
