// What one entry point runs, as a graph of its own, which every question can be asked of.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/engine.h"
#include "engine/served/contents.h"
#include "engine/served/flatten.h"

namespace phasor::served {

class ServedGraph {
 public:
  /// Makes the graph equal to the entry point's, by one batch. `contents` may be null.
  void Update(Flattener& flattener, const EntryPoint& entry, FlattenOptions options,
              const Contents* contents);
  /// Stands for a graph that has nothing to open, and so is its own served graph.
  void StandFor(Engine& top, bool changed);

  bool is_top() const { return top_ != nullptr; }
  Engine& engine() { return is_top() ? *top_ : own_; }
  const Graph& graph() const { return (is_top() ? *top_ : own_).state().graph; }
  std::size_t bytes() const { return own_.bytes() + flat_.nodes.size() * sizeof(FlatNode); }
  /// Its definitions are no longer valid. Empty if is_top().
  const FlatGraph& flat() const { return flat_; }
  /// kNoNode if is_top(), and for a node that was added after Update().
  std::uint32_t IndexOf(VertexId node) const;
  /// Null where IndexOf() has none.
  const FlatNode* Find(VertexId node) const;

  /// True for a node that is no op of the model.
  bool IsWiring(VertexId node) const;
  /// None for a node that lies in a function.
  VertexId OriginOf(VertexId node) const;
  std::string_view ScopedName(VertexId node) const;

  /// The nodes that have this name in their bodies, and another here.
  std::span<const VertexId> Namesakes(std::string_view own_name) const;
  /// The name scopes whose last part is this.
  std::span<const std::string> ScopesEndingIn(std::string_view part);

 private:
  template <typename Item>
  using ByName = std::map<std::string, std::vector<Item>, std::less<>>;

  Engine* top_ = nullptr;
  Engine own_;
  FlatGraph flat_;
  std::vector<std::uint32_t> indexes_;
  ByName<VertexId> namesakes_;
  std::optional<ByName<std::string>> scopes_;
};

}  // namespace phasor::served
