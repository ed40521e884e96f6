#include "engine/explain.h"

#include <bit>
#include <format>

#include "engine/base/components.h"
#include "engine/base/wording.h"
#include "engine/graph/names.h"

namespace phasor {
namespace {

/// A breadth-first search up the walks that readiness takes.
class Search {
 public:
  struct Visit {
    VertexId id;
    WalkKind walk;
    /// The visit that led here.
    std::uint32_t from;
  };

  /// Visits only where `leads(findings, walk)` holds, until `stops(visit)` does.
  template <typename Leads, typename Stops>
  Search(EngineState& state, std::span<const VertexId> starts, const Leads& leads,
         const Stops& stops) {
    boost::unordered_flat_set<std::pair<VertexId, WalkKind>> seen;
    const auto reach = [&](Visit visit) {
      if (leads(state.readiness.Of(visit.id, visit.walk), visit.walk) &&
          seen.emplace(visit.id, visit.walk).second) {
        visits_.push_back(visit);
      }
    };
    for (const VertexId start : starts) reach({start, WalkKind::kTarget, kNoParent});
    for (; at_ < visits_.size() && !stops(visits_[at_]); ++at_) {
      state.meter.Poll();
      for (const Edge& edge : state.graph.Edges(visits_[at_].id)) {
        if (const auto walk = state.readiness.Step(edge, visits_[at_].walk)) {
          reach({edge.parent, *walk, at_});
        }
      }
    }
  }

  /// From where it stopped back to a start.
  std::vector<VertexId> Path() const {
    std::vector<VertexId> path;
    for (std::uint32_t at = at_; at < visits_.size(); at = visits_[at].from) {
      path.push_back(visits_[at].id);
    }
    return path;
  }

 private:
  std::vector<Visit> visits_;
  std::uint32_t at_ = 0;
};

/// Maps an initializer's error to the flag that marks its cause further upstream.
std::uint32_t CauseOf(std::uint32_t flag) {
  if (flag == Findings::kInitializerNeedsPlaceholder) return Findings::kStrayPlaceholder;
  return flag == Findings::kInitializerNeedsTable ? std::uint32_t{Findings::kStrayTable} : flag;
}

/// "'p'", or "'p' in function 'f'".
std::string DescribeStray(const Graph& graph, VertexId id, std::uint32_t flag) {
  if (graph.IsNode(id)) return std::format("'{}'", graph.Name(id));
  const tf::Function function = tf::ParseFunction(graph.Text(id));
  const std::vector<const tf::BodyNode*> walked = WalkedNodes(function);
  const auto stray = std::ranges::find(walked, flag, [](const tf::BodyNode* node) {
    return StrayFlag(tf::ClassOf(node->definition.op));
  });
  return std::format("'{}' in function '{}'", (*stray)->name, graph.Name(id));
}

Error DescribeError(const Graph& graph, std::uint32_t flag, std::span<const VertexId> path) {
  const auto kind = static_cast<ErrorKind>(std::countr_zero(flag));
  const VertexId cause = path.front();
  std::vector<std::string> steps;
  std::string initializer;
  for (const VertexId id : path) {
    std::string name(graph.Name(NodeOf(graph, id)));
    if (graph.Kind(id) == VertexKind::kFunction) name += "()";
    if (graph.Kind(id) == VertexKind::kInitializer) initializer = NameOf(graph, id);
    if (steps.empty() || steps.back() != name) steps.push_back(std::move(name));
  }
  const std::string via = steps.size() > 1 ? std::format(" (path: {})", JoinPath(steps)) : "";
  const auto stray = [&] { return DescribeStray(graph, cause, CauseOf(flag)); };
  const bool top_level = graph.IsNode(cause);
  switch (kind) {
    case ErrorKind::kUnexpectedPlaceholder:
      return {kind, std::format("nothing feeds the placeholder {}{}; {}", stray(), via,
                                top_level ? "declare it as an input, a replacement or a capture"
                                          : "make it an argument of the function")};
    case ErrorKind::kUnexpectedTable:
      return {kind, std::format("nothing initializes the table {}{}; {}", stray(), via,
                                top_level ? "list its initializer in table_initializers"
                                          : "make the table outside the function and pass it in")};
    case ErrorKind::kMissingFunction:
      return {kind, std::format("the library has no function '{}'{}; add it with put_function",
                                graph.Name(cause), via)};
    case ErrorKind::kInitializerNeedsPlaceholder:
      return {kind, std::format("the table initializer '{}' reads the placeholder {}{}; compute "
                                "what fills a table from constants and replacements only",
                                initializer, stray(), via)};
    case ErrorKind::kInitializerNeedsTable:
      return {kind, std::format("the table initializer '{}' reads the table {}{}; compute what "
                                "fills a table from constants and replacements only",
                                initializer, stray(), via)};
    default:
      return {kind,
              std::format("'{}' ({}) cannot be a table initializer; list an op that fills one "
                          "table, such as LookupTableImportV2, or a tensor of a "
                          "StatefulPartitionedCall",
                          initializer, graph.Definition(NodeOf(graph, cause)).op)};
  }
}

}  // namespace

std::vector<VertexId> ResolveTarget(const Graph& graph, std::string_view target) {
  return Resolve(graph, FindTarget(graph, target));
}

std::vector<VertexId> TryResolveTarget(const Graph& graph, std::string_view target) {
  const auto resolve = [&] {
    const VertexId named = target.starts_with('@')
                               ? FindEntry(graph, target.substr(1))
                               : graph.Find(VertexKind::kNode, TensorName::Parse(target).node);
    return named == VertexId::kNone ? std::vector<VertexId>() : ResolveTarget(graph, target);
  };
  return Attempt(resolve).value_or(std::vector<VertexId>());
}

std::vector<VertexId> NeedsOf(const Graph& graph, VertexId replacement) {
  std::vector<VertexId> ids;
  for (const Edge& need : graph.Edges(replacement).subspan(1)) ids.push_back(need.parent);
  return ids;
}

Findings FindingsOf(EngineState& state, std::span<const VertexId> starts) {
  Findings findings;
  for (const VertexId id : starts) findings.Join(state.readiness.Of(id));
  return findings;
}

Explanation Explain(EngineState& state, std::span<const VertexId> starts) {
  const Graph& graph = state.graph;
  const std::uint32_t flags = FindingsOf(state, starts).flags;
  const std::uint32_t flag = 1U << std::countr_zero(flags);
  const auto sought = [&](WalkKind walk) {
    return walk == WalkKind::kTarget ? flag : CauseOf(flag);
  };
  const std::vector<VertexId> path =
      Search(
          state, starts,
          [&](Findings found, WalkKind walk) { return (found.flags & sought(walk)) != 0; },
          [&](const Search::Visit& visit) {
            return (state.readiness.OwnFlags(visit.id) & sought(visit.walk)) != 0;
          })
          .Path();

  Explanation explanation;
  VertexId previous = VertexId::kNone;
  for (const VertexId id : path) {
    const VertexId node = NodeOf(graph, id);
    if (graph.IsNode(node) && node != previous) explanation.path.emplace_back(graph.Name(node));
    previous = node;
  }
  if (flag != Findings::kBlocked) explanation.error = DescribeError(graph, flag, path);
  return explanation;
}

void RequireNoError(EngineState& state, std::span<const VertexId> starts) {
  if (FindingsOf(state, starts).has_error()) throw Refusal(*Explain(state, starts).error);
}

std::vector<VertexId> WaitedFor(EngineState& state, std::span<const VertexId> starts) {
  const Graph& graph = state.graph;
  std::vector<VertexId> found;
  const Search search(
      state, starts,
      [](Findings findings, WalkKind) { return (findings.flags & Findings::kBlocked) != 0; },
      [&](const Search::Visit& visit) {
        if (graph.Kind(visit.id) == VertexKind::kReplacement) found.push_back(visit.id);
        return false;
      });
  std::ranges::sort(found, {}, [&](VertexId id) { return graph[id].serial; });
  found.erase(std::ranges::unique(found).begin(), found.end());
  return found;
}

VertexId LatestReplacement(EngineState& state, std::span<const VertexId> starts) {
  const std::uint32_t passes = FindingsOf(state, starts).passes;
  if (passes == 0) return VertexId::kNone;
  return Search(
             state, starts, [&](Findings findings, WalkKind) { return findings.passes == passes; },
             [&](const Search::Visit& visit) {
               return state.graph.Kind(visit.id) == VertexKind::kReplacement;
             })
      .Path()
      .front();
}

}  // namespace phasor
