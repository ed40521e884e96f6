#include "engine/deadness/cluster.h"

#include <algorithm>

#include "engine/base/wording.h"
#include "engine/deadness/formula_text.h"
#include "engine/graph/names.h"

namespace phasor::deadness {
namespace {

constexpr std::size_t kMaxReasonsOfASort = 5;

class Cluster {
 public:
  /// `members` is not empty.
  Cluster(Deadness& analysis, AnalysisContext context, std::vector<VertexId> members)
      : analysis_(analysis),
        context_(context),
        graph_(context.graph),
        members_(std::move(members)),
        inside_(members_.begin(), members_.end()) {
    SortByName(members_);
    members_.erase(std::unique(members_.begin(), members_.end()), members_.end());
  }

  std::vector<std::string> FindObstacles() && {
    CheckControlFlow();
    // Conditions in different frames cannot be compared, nor is a Merge the AND of its inputs.
    if (CheckFrames() && reasons_.empty()) CheckOutputs();
    CheckCycles();
    return std::move(reasons_);
  }

 private:
  void SortByName(std::vector<VertexId>& nodes) const {
    std::ranges::sort(nodes, {}, [&](VertexId id) { return graph_.Name(id); });
  }
  FrameId FrameOf(VertexId node) const { return analysis_.SignalOf(node).frame; }
  std::uint32_t DepthOf(VertexId node) const { return analysis_.formulas()[FrameOf(node)].depth; }

  template <typename Describe>
  void Report(const std::vector<VertexId>& nodes, const Describe& describe) {
    const std::size_t shown = std::min(nodes.size(), kMaxReasonsOfASort);
    for (std::size_t i = 0; i < shown; ++i) reasons_.push_back(describe(nodes[i]));
    if (shown < nodes.size()) {
      reasons_.back() += std::format(" (likewise {} more)", nodes.size() - shown);
    }
  }

  template <typename Test>
  std::vector<VertexId> Select(const Test& test) const {
    std::vector<VertexId> selected;
    std::ranges::copy_if(members_, std::back_inserter(selected), test);
    return selected;
  }

  void CheckControlFlow() {
    Report(Select([&](VertexId id) { return analysis_.RoleOf(id).IsControlFlow(); }),
           [&](VertexId id) {
             return std::format("'{}' is control flow ({}), which cannot be fused", graph_.Name(id),
                                graph_.Definition(id).op);
           });
  }

  bool CheckFrames() {
    const VertexId first = members_.front();
    const auto others = Select([&](VertexId id) { return FrameOf(id) != FrameOf(first); });
    Report(others, [&](VertexId id) {
      return std::format("'{}' is in {}, but '{}' is in {}", graph_.Name(first),
                         analysis_.frames().Describe(FrameOf(first)), graph_.Name(id),
                         analysis_.frames().Describe(FrameOf(id)));
    });
    return others.empty();
  }

  /// False if nothing outside the cluster could tell whether the node ran.
  bool IsVisible(VertexId node) const {
    const tf::OpFacts* facts = graph_.catalog().Find(graph_.Definition(node).op);
    bool visible = graph_[node].reader_count == 0 || facts == nullptr || facts->stateful;
    for (const Edge& edge : graph_.Edges(node)) visible |= edge.IsFunction();
    for (std::size_t i = 0; !visible && i < facts->inputs.size(); ++i) {
      visible = facts->inputs[i].is_ref;
    }
    graph_.ForEachReader(node,
                         [&](const Edge& edge) { visible |= !inside_.contains(edge.reader); });
    return visible;
  }

  void CheckOutputs() {
    Formulas& formulas = analysis_.formulas();
    // Inputs with the same formula would give the same reason, so the first stands for them all.
    std::vector<std::pair<Formula, const Edge*>> inputs;
    boost::unordered_flat_set<Formula> seen;
    for (const VertexId member : members_) {
      for (const Edge& edge : graph_.Inputs(member)) {
        if (inside_.contains(edge.source)) continue;
        const Formula live = analysis_.Predicate(edge.endpoint());
        if (seen.insert(live).second) inputs.emplace_back(live, &edge);
      }
    }
    const auto predicate = [&](VertexId id) { return analysis_.Predicate({id, kControlPort}); };
    const auto find_killer = [&](VertexId id) {
      context_.meter.Poll();
      const Formula live = predicate(id);
      return std::ranges::find_if(
          inputs, [&](const auto& input) { return !formulas.Implies(live, input.first); });
    };
    Report(Select([&](VertexId id) { return IsVisible(id) && find_killer(id) != inputs.end(); }),
           [&](VertexId id) {
             const auto [needed, edge] = *find_killer(id);
             std::string input;
             AppendInput(graph_, *edge, input);
             const Formula when = formulas.Choose(needed, Formula::kFalse, predicate(id));
             return std::format(
                 "'{}' would be killed: when {}, it is live but '{}', which '{}' "
                 "reads, is dead",
                 graph_.Name(id), ExampleText(graph_, formulas, when), input,
                 graph_.Name(edge->reader));
           });
  }

  // Breadth first and by name, so that the path is a shortest one, whatever the edit history.
  void CheckCycles() {
    const Order& order = context_.order;
    std::uint64_t last = 0;
    std::uint32_t depth = 0;
    for (const VertexId id : members_) {
      last = std::max(last, order.Label(id));
      depth = std::max(depth, DepthOf(id));
    }
    boost::unordered_flat_map<VertexId, VertexId> came_from;
    std::vector<VertexId> queue = members_;
    std::vector<VertexId> readers;
    for (std::size_t next = 0; next < queue.size(); ++next) {
      context_.meter.Poll();
      const VertexId node = queue[next];
      readers.clear();
      graph_.ForEachConsumer(node, [&](const Edge& edge) {
        // The back edge of a loop around the cluster leads to another run of it.
        if (graph_.IsBackEdge(edge) && DepthOf(edge.reader) <= depth) return;
        if (order.Label(order.UnitOf(edge.reader)) <= last) readers.push_back(edge.reader);
      });
      SortByName(readers);
      for (const VertexId reader : readers) {
        if (!inside_.contains(reader)) {
          if (came_from.emplace(reader, node).second) queue.push_back(reader);
        } else if (!inside_.contains(node)) {
          return ReportCycle(came_from, node, reader);
        }
      }
    }
  }

  void ReportCycle(const boost::unordered_flat_map<VertexId, VertexId>& came_from, VertexId outside,
                   VertexId end) {
    std::vector<std::string> path = {std::string(graph_.Name(end))};
    for (; !inside_.contains(outside); outside = came_from.at(outside)) {
      path.emplace_back(graph_.Name(outside));
    }
    path.emplace_back(graph_.Name(outside));
    std::ranges::reverse(path);
    reasons_.push_back(std::format(
        "it would make a cycle: the path {} leaves the cluster and comes back", JoinPath(path)));
  }

  Deadness& analysis_;
  AnalysisContext context_;
  const Graph& graph_;
  std::vector<VertexId> members_;
  boost::unordered_flat_set<VertexId> inside_;
  std::vector<std::string> reasons_;
};

}  // namespace

std::vector<std::string> FindObstacles(Deadness& analysis, AnalysisContext context,
                                       std::vector<VertexId> members) {
  if (members.empty()) return {};
  return Cluster(analysis, context, std::move(members)).FindObstacles();
}

}  // namespace phasor::deadness
