// The nodes of a graph as passes have left them. It holds only what differs from the graph.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <memory_resource>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/by_name.h"
#include "engine/graph/scan.h"
#include "engine/rewrite/library.h"

namespace phasor::rewrite {

constexpr std::size_t Index(VertexId id) { return static_cast<std::size_t>(id); }
constexpr Endpoint ControlOf(VertexId node) { return {node, kControlPort}; }

struct EndpointHash {
  std::size_t operator()(Endpoint tensor) const {
    return Index(tensor.vertex) << 32 | static_cast<std::uint32_t>(tensor.port);
  }
};
using TensorSet = boost::unordered_flat_set<Endpoint, EndpointHash>;
using TensorMap = boost::unordered_flat_map<Endpoint, Endpoint, EndpointHash>;

/// The properties of a definition that passes need.
struct Traits {
  /// Null for an unknown op.
  const tf::OpFacts* facts = nullptr;
  tf::OpClass op_class = tf::OpClass::kOther;
  Effect effect = Effect::kNone;
  /// As TensorFlow sees it, which is without looking into functions.
  bool stateful = false;
  bool has_ref_output = false;
  /// It has a `_class` attribute.
  bool colocated = false;
  bool known = false;

  bool IsControlFlow() const {
    return op_class >= tf::OpClass::kSwitch && op_class <= tf::OpClass::kNextIteration;
  }
};

/// Nodes keep their ids, and added ones are numbered after the graph's vertices. Views and spans
/// last as long as the draft, and an edit does not change what they show.
class Draft {
 public:
  /// The graph must outlive the draft, unchanged.
  explicit Draft(const Graph& graph);

  const Graph& graph() const { return graph_; }
  Library& library() { return library_; }
  std::size_t capacity() const { return slots_.size(); }
  std::uint32_t node_count() const { return node_count_; }
  /// Rises with each edit.
  std::uint64_t version() const { return version_; }

  bool Has(VertexId id) const { return slots_[Index(id)].definition != 0; }
  bool IsAdded(VertexId id) const { return Index(id) >= graph_.capacity(); }
  bool IsRemoved(VertexId id) const { return slots_[Index(id)].inputs == kRemoved; }
  /// Also true for a node that was added or removed.
  bool HasNewInputs(VertexId node) const { return slots_[Index(node)].inputs != 0; }
  bool HasNewDefinition(VertexId node) const {
    return slots_[Index(node)].definition >= graph_.definitions().capacity();
  }
  /// Equal for nodes that share a definition.
  std::uint32_t DefinitionNumber(VertexId node) const { return slots_[Index(node)].definition; }

  /// Nodes that `visit` adds are left out.
  template <typename Visit>
  void ForEachNode(const Visit& visit) const {
    for (std::uint32_t i = 1, end = slots_.size(); i < end; ++i) {
      if (slots_[i].definition != 0) visit(VertexId{i});
    }
  }
  /// The nodes that pass `test`, in order of creation.
  template <typename Test>
  std::vector<VertexId> Select(const Test& test) const {
    std::vector<VertexId> nodes;
    ForEachNode([&](VertexId node) {
      if (test(node)) nodes.push_back(node);
    });
    SortByCreation(nodes);
    return nodes;
  }

  /// Returns kNone if there is no such node, or it was removed.
  VertexId Find(std::string_view name) const;
  /// True if a node has the name, or had it.
  bool IsTaken(std::string_view name) const { return FindEver(name) != VertexId::kNone; }
  std::string_view Name(VertexId id) const {
    return IsAdded(id) ? names_[Index(id) - graph_.capacity()] : graph_.Name(id);
  }
  /// `n:k`, or `n` for kControlPort.
  std::string Name(Endpoint tensor) const;
  tf::Definition Definition(VertexId node) const {
    const std::uint32_t number = DefinitionNumber(node);
    return HasNewDefinition(node) ? definitions_[number - graph_.definitions().capacity()]
                                  : graph_.definitions()[DefinitionId{number}];
  }
  /// Quicker than TraitsOf(), for a pass that needs only the op's class.
  tf::OpClass ClassOf(VertexId node) {
    return HasNewDefinition(node)
               ? TraitsOf(node).op_class
               : graph_.definitions().ClassOf(DefinitionId{DefinitionNumber(node)});
  }
  Traits TraitsOf(VertexId node) {
    Traits& traits = traits_[DefinitionNumber(node)];
    if (!traits.known) traits = FindTraits(Definition(node));
    return traits;
  }
  /// Data inputs by slot, then control inputs. Of each edge, only the Link is meaningful.
  std::span<const Edge> Inputs(VertexId node) const {
    const std::uint32_t edited = slots_[Index(node)].inputs;
    return edited == 0 ? graph_.Inputs(node) : inputs_[edited];
  }
  std::span<const Edge> DataInputs(VertexId node) const;
  std::vector<Endpoint> CopyInputs(VertexId node) const;

  bool IsRef(Endpoint tensor);
  /// The type, without any ref qualifier. Returns nullopt if the op and attributes do not determine
  /// it.
  std::optional<tf::DataType> TypeOf(Endpoint tensor);
  std::optional<std::int32_t> OutputCount(VertexId node);
  std::optional<std::vector<std::int64_t>> ShapeOf(Endpoint tensor) const;

  /// Adds a node, appending a number if its name is or was taken. The details must be canonical.
  VertexId Add(std::string_view name, tf::Definition definition,
               std::span<const Endpoint> inputs = {});
  void Redefine(VertexId node, tf::Definition definition);
  /// Moves control inputs last, and drops their repeats.
  void SetInputs(VertexId node, std::span<const Endpoint> inputs);
  /// Whatever reads it must be removed or rewired too.
  void Remove(VertexId node);
  /// Gives functions new bodies. They must name no function that they did not name before.
  void EditFunctions(const FunctionTexts& edited);

  /// In each reader of `sources`, replaces each input with `moved(input)`. Other nodes may be
  /// visited too.
  template <typename Map>
  void Rewire(std::span<const VertexId> sources, const Map& moved) {
    std::vector<Endpoint> rewired;
    ForEachOf(graph_, PossibleReaders(sources), [&](VertexId node) {
      bool differs = false;
      rewired.clear();
      for (const Edge& input : Inputs(node)) {
        rewired.push_back(moved(input.endpoint()));
        differs |= rewired.back() != input.endpoint();
      }
      if (differs) SetInputs(node, rewired);
    });
  }
  void Rewire(const TensorMap& moved);

  /// A copy that lasts as long as the draft.
  std::string_view Store(std::string_view text);
  /// The input as a NodeDef writes it, which may be a view of `scratch`.
  std::string_view Spell(const Link& input, std::string& scratch) const;
  /// The serialized NodeDef, valid until the next call.
  std::string_view Write(VertexId node);

 private:
  /// Both are zero for a vertex that is not a node.
  struct Slot {
    /// The graph's DefinitionId; higher numbers index `definitions_`. Zero once the node is
    /// removed.
    std::uint32_t definition = 0;
    /// An index into `inputs_`; zero while the node has its original inputs.
    std::uint32_t inputs = 0;
  };
  static constexpr std::uint32_t kRemoved = 1;
  static constexpr std::uint32_t kNoInputs = 2;

  Traits FindTraits(tf::Definition definition);
  void SortByCreation(std::vector<VertexId>& nodes) const;
  std::vector<VertexId> PossibleReaders(std::span<const VertexId> sources) const;
  VertexId FindEver(std::string_view name) const;

  const Graph& graph_;
  Library library_;
  std::pmr::monotonic_buffer_resource arena_;
  std::vector<Slot> slots_;
  std::vector<std::span<const Edge>> inputs_{kNoInputs + 1};
  std::vector<std::string_view> names_;
  ByName<VertexId> added_;
  std::vector<tf::Definition> definitions_;
  /// By details and op, joined.
  ByName<std::uint32_t> definition_numbers_;
  std::vector<Traits> traits_;
  std::uint32_t node_count_;
  std::int32_t producer_;
  std::uint64_t version_ = 0;
  std::string node_def_;
  std::vector<std::string> spelled_;
};

}  // namespace phasor::rewrite
