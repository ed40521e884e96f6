#include "engine/load/load_counts.h"

#include <algorithm>
#include <set>

#include "engine/diff/diff.h"
#include "engine/edit/encoding.h"
#include "engine/lineage/op_digest.h"

namespace phasor {
namespace {

/// A diff of a graph smaller than this takes a few milliseconds.
constexpr std::size_t kSmallGraphBytes = std::size_t{1} << 20;

/// A derived input or output comes and goes with its node, and changes no other.
bool EditsOnlyNodes(const Graph& graph, std::string_view batch) {
  for (protozero::pbf_reader edit(batch.data(), batch.size()); edit.next();) {
    const auto tag = static_cast<EditTag>(edit.tag());
    if (tag == EditTag::kPut || tag == EditTag::kRemove) {
      edit.skip();
      continue;
    }
    if (tag != EditTag::kDeclare && tag != EditTag::kRetract) return false;
    const VertexKind kind = DecodeEntry(edit).kind;
    const bool derived = graph.settings().signature_pinned == 0;
    if (kind != VertexKind::kOutput && (kind != VertexKind::kInput || !derived)) return false;
  }
  return true;
}

/// The value of a node that is fed or replaced is a dummy, which a diff passes over.
bool MayBeDummy(const Graph& graph, VertexId node) {
  bool dummy = graph[node].Has(kHasStandIn);
  graph.ForEachChild(node, [&](const Edge& edge) { dummy |= graph[edge.reader].Has(kHasStandIn); });
  return dummy;
}

}  // namespace

CountByName::CountByName(const Graph& graph) {
  definitions_.reserve(graph.capacity());
  for (std::uint32_t i = 0; i < graph.capacity(); ++i) {
    definitions_.push_back(graph[VertexId{i}].definition);
  }
}

bool CountByName::Suffices(const Graph& graph, const LoadReport& report,
                           std::span<const VertexId> changed) const {
  if (report.batch.empty()) return true;
  const int sorts = int{report.added > 0} + int{report.changed > 0} + int{report.removed > 0};
  if (graph.bytes() < kSmallGraphBytes || sorts > 1 || !EditsOnlyNodes(graph, report.batch)) {
    return false;
  }
  // A node that now does what another did might be that one, renamed.
  std::set<Digest> before;
  for (const VertexId node : changed) {
    const tf::Definition old = graph.definitions()[definitions_[std::to_underlying(node)]];
    before.insert(DigestOp(old, graph.catalog()).digest);
  }
  return std::ranges::none_of(changed, [&](VertexId node) {
    return before.contains(DigestOp(graph.Definition(node), graph.catalog()).digest) ||
           MayBeDummy(graph, node);
  });
}

void CountByDiff(Engine& before, Engine& after, LoadReport& report) {
  const GraphDiff diff = DiffNodes(before, after);
  report.added = diff.added.size();
  report.changed = diff.changed.size();
  report.removed = diff.removed.size();
  report.renamed = diff.renamed.size();
}

}  // namespace phasor
