// A first load puts the nodes of a large, scattered file in another order than the file's.

#include <algorithm>
#include <format>
#include <random>

#include "engine/load/load.h"
#include "engine/questions/canonical_export.h"
#include "engine/questions/describe.h"
#include "engine/questions/structure.h"
#include "engine/state.h"
#include "tests/engine/support/scenario.h"
#include "tests/support/catch.h"
#include "text/format.h"

namespace phasor::testing {
namespace {

/// Chains of blocks, each with a loop and a control input, in random order.
std::string ShuffledFile(std::string_view more = "") {
  std::vector<std::string> nodes;
  for (int block = 0; block < 14'000; ++block) {
    nodes.push_back(block % 50 == 0
                        ? std::format("x{} = Placeholder", block)
                        : std::format("x{0} = Add(y{1}:1, x{1}, ^m{1})", block, block - 1));
    for (const char* node : {"m{0} = Merge(x{0}, again{0})", "y{0} = Switch(m{0}, m{0})",
                             "body{0} = Neg(y{0})", "again{0} = NextIteration(body{0})"}) {
      nodes.push_back(std::format(std::dynamic_format(node), block));
    }
  }
  if (!more.empty()) nodes.emplace_back(more);
  std::ranges::shuffle(nodes, std::mt19937(Catch::rngSeed()));
  return ToGraphDef(Join(nodes, "\n"));
}

double ShareOfNearEdges(const Graph& graph) {
  double edges = 0;
  double near = 0;
  for (const VertexId node : graph.All(VertexKind::kNode)) {
    for (const Edge& edge : graph.Inputs(node)) {
      ++edges;
      near += std::abs(static_cast<int>(node) - static_cast<int>(edge.source)) < 16 ? 1 : 0;
    }
  }
  return near / edges;
}

std::string Canonical(const Engine& engine) {
  std::string bytes;
  ExportCanonical(engine, false, [&](std::string_view piece) { bytes += piece; });
  return bytes;
}

TEST_CASE("a scattered file is laid out by its edges, and still answers by its own order") {
  const std::string file = ShuffledFile();
  Engine laid_out = LoadNew(file, {}).engine;
  Engine as_filed;
  REQUIRE_NOTHROW(Load(as_filed, file, {}));
  CHECK(ShareOfNearEdges(laid_out.state().graph) > 0.9);
  CHECK(ShareOfNearEdges(as_filed.state().graph) < 0.5);

  CHECK(laid_out.CheckInvariants().has_value());
  CHECK((Exported(laid_out) == Exported(as_filed)));
  CHECK((Canonical(laid_out) == Canonical(as_filed)));
  const TraversalOptions by_id = {.by = SortKey::kId};
  CHECK((Traverse(laid_out, by_id) == Traverse(as_filed, by_id)));
  const auto ids = [](const Engine& engine) {
    const Graph& graph = engine.state().graph;
    std::vector<std::pair<std::string_view, std::uint64_t>> found;
    for (const VertexKind kind : {VertexKind::kNode, VertexKind::kInput, VertexKind::kOutput}) {
      for (const VertexId id : graph.All(kind))
        found.emplace_back(graph.Name(id), graph[id].serial);
    }
    return found;
  };
  CHECK((ids(laid_out) == ids(as_filed)));
  CHECK(Load(laid_out, file, {}).batch.empty());
}

TEST_CASE("a scattered file is refused as any other") {
  for (const char* fault : {"x7 = Const", "z = Neg(missing)", "z = Neg(z)"}) {
    const std::string file = ShuffledFile(fault);
    Engine as_filed;
    CHECK(Attempt([&] { return LoadNew(file, {}); }).error().message ==
          Attempt([&] { return Load(as_filed, file, {}); }).error().message);
  }
}

}  // namespace
}  // namespace phasor::testing
