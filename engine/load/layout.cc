// Names are compared by their hashes alone, since a wrong guess only misplaces a node.
#include "engine/load/layout.h"

#include <ranges>

#include "engine/base/threshold.h"
#include "engine/edit/prepared_node.h"
#include "engine/structure/depth_first.h"

namespace phasor {
namespace {

/// The nodes of a file in one array, so that a step of the search misses the cache only once. A
/// node's id is where its record begins: a label, a count, and that many inputs. These are hashes
/// until Resolve() makes the label the node's place in the file, and each input an id or none.
class Sketch {
 public:
  explicit Sketch(std::span<const std::string_view> node_defs) {
    words_.reserve(6 * node_defs.size());
    nodes_.reserve(node_defs.size());
    words_.push_back(0);
    tf::NodeParts node;
    for (const std::string_view node_def : node_defs) {
      tf::SplitNode(node_def, node);
      nodes_.push_back(static_cast<VertexId>(words_.size()));
      words_.push_back(Graph::HashOf(VertexKind::kNode, node.name));
      words_.push_back(node.inputs.size());
      for (const std::string_view input : node.inputs) words_.push_back(NodeMention(input).hash);
    }
  }

  void Resolve() {
    constexpr std::size_t kAhead = 16;
    HashIndex<VertexId> index;
    index.Reserve(nodes_.size());
    const auto find = [&](std::uint32_t hash) {
      return index.Find(hash, [](VertexId) { return true; });
    };
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      if (i + kAhead < nodes_.size()) index.Prefetch(Label(nodes_[i + kAhead]));
      const std::uint32_t hash = std::exchange(Label(nodes_[i]), i);
      // A file that repeats one name would otherwise make one long run of the table.
      if (find(hash) == VertexId::kNone) index.Insert(hash, nodes_[i]);
    }
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      if (i + kAhead < nodes_.size()) {
        for (const std::uint32_t hash : Inputs(nodes_[i + kAhead])) index.Prefetch(hash);
      }
      for (std::uint32_t& input : Inputs(nodes_[i]))
        input = static_cast<std::uint32_t>(find(input));
    }
  }

  std::size_t capacity() const { return words_.size(); }
  const std::vector<VertexId>& nodes() const { return nodes_; }
  std::uint32_t& Label(VertexId node) { return words_[static_cast<std::size_t>(node)]; }
  std::span<std::uint32_t> Inputs(VertexId node) {
    const std::span record = std::span(words_).subspan(static_cast<std::size_t>(node));
    return record.subspan(2, record[1]);
  }

 private:
  std::vector<std::uint32_t> words_;
  std::vector<VertexId> nodes_;
};

/// The first nodes of a file that is in any sensible order mostly read each other.
bool IsScattered(std::span<const std::string_view> node_defs) {
  Sketch sample(node_defs.first(Threshold(4096, 4)));
  sample.Resolve();
  const auto strays = std::ranges::count_if(sample.nodes(), [&](VertexId node) {
    return std::ranges::count(sample.Inputs(node), 0U) > 0;
  });
  return static_cast<std::size_t>(strays) > sample.nodes().size() / 3;
}

}  // namespace

std::vector<std::uint32_t> PlanLayout(std::span<const std::string_view> node_defs,
                                      const Meter& meter) {
  // Smaller graphs stay in the processor's caches.
  if (node_defs.size() < Threshold(65'536, 4) || !IsScattered(node_defs)) return {};
  Sketch sketch(node_defs);
  sketch.Resolve();
  VertexSet is_read(sketch.capacity());
  for (const VertexId node : sketch.nodes()) {
    for (const std::uint32_t input : sketch.Inputs(node)) is_read.Add(VertexId{input});
  }
  std::vector<std::uint32_t> places;
  places.reserve(node_defs.size());
  DepthFirst search(sketch.capacity(), meter);
  // Starts at the nodes that nothing reads, since a search from the middle of a chain would split
  // it in two.
  for (const bool only_ends : {true, false}) {
    std::vector<VertexId> starts;
    std::ranges::copy_if(sketch.nodes(), std::back_inserter(starts), [&](VertexId node) {
      return !(only_ends ? is_read : search.visited()).Has(node);
    });
    search.Search(
        std::move(starts),
        [&](VertexId node, const auto& add) {
          for (const std::uint32_t input : std::views::reverse(sketch.Inputs(node))) {
            PrefetchLine(&sketch.Label(VertexId{input}));
            if (input != 0) add(VertexId{input});
          }
        },
        kDoNothing, kDoNothing, [&](VertexId node) { places.push_back(sketch.Label(node)); });
  }
  return places;
}

}  // namespace phasor
