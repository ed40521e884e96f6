#include "engine/rewrite/draft.h"

#include <algorithm>

#include "engine/base/limits.h"
#include "engine/base/sorted.h"
#include "engine/tensorflow/node_details.h"

namespace phasor::rewrite {
namespace {

/// The DataType of a ref is that of its value plus this.
constexpr std::int32_t kRefOffset = 100;

}  // namespace

Draft::Draft(const Graph& graph)
    : graph_(graph),
      library_(graph),
      traits_(graph.definitions().capacity()),
      node_count_(graph.Count(VertexKind::kNode)),
      producer_(tf::Summarize(graph.envelope()).producer) {
  // Growing these vectors would cost more than the passes do. Reserved pages cost nothing until
  // used.
  ReserveHuge(slots_, std::size_t{graph.capacity()} * 2);
  ReserveHuge(inputs_, graph.capacity());
  for (std::uint32_t i = 0; i < graph.capacity(); ++i) {
    const Vertex& vertex = graph[VertexId{i}];
    const bool is_node = vertex.kind == VertexKind::kNode;
    slots_.push_back({is_node ? static_cast<std::uint32_t>(vertex.definition) : 0});
  }
}

void Draft::SortByCreation(std::vector<VertexId>& nodes) const {
  const auto added = std::ranges::partition_point(nodes, [&](VertexId id) { return !IsAdded(id); });
  std::ranges::sort(nodes.begin(), added, {}, [&](VertexId id) { return graph_[id].serial; });
}

VertexId Draft::FindEver(std::string_view name) const {
  const auto added = added_.find(name);
  return added != added_.end() ? added->second : graph_.Find(VertexKind::kNode, name);
}

VertexId Draft::Find(std::string_view name) const {
  const VertexId id = FindEver(name);
  return Has(id) ? id : VertexId::kNone;
}

std::string Draft::Name(Endpoint tensor) const {
  std::string name(Name(tensor.vertex));
  return tensor.port == kControlPort ? name : name + ':' + std::to_string(tensor.port);
}

Traits Draft::FindTraits(tf::Definition definition) {
  const tf::OpFacts* facts = library_.FactsOf(definition.op);
  return {
      .facts = facts,
      .op_class = tf::ClassOf(definition.op),
      .effect = library_.EffectOf(definition, facts),
      .stateful = facts == nullptr || facts->stateful,
      .has_ref_output =
          facts != nullptr && std::ranges::any_of(facts->outputs, &tf::ArgFacts::is_ref),
      .colocated = definition.Find("_class").has_value(),
      .known = true,
  };
}

std::span<const Edge> Draft::DataInputs(VertexId node) const {
  const std::span<const Edge> inputs = Inputs(node);
  return {inputs.begin(), std::ranges::partition_point(inputs, [](const Edge& input) {
            return input.kind == EdgeKind::kData;
          })};
}

std::vector<Endpoint> Draft::CopyInputs(VertexId node) const {
  std::vector<Endpoint> inputs;
  for (const Edge& input : Inputs(node)) inputs.push_back(input.endpoint());
  return inputs;
}

bool Draft::IsRef(Endpoint tensor) {
  const Traits traits = TraitsOf(tensor.vertex);
  return traits.has_ref_output && traits.facts->IsRefOutput(Definition(tensor.vertex), tensor.port);
}

std::optional<tf::DataType> Draft::TypeOf(Endpoint tensor) {
  const tf::OpFacts* facts = TraitsOf(tensor.vertex).facts;
  if (facts == nullptr) return std::nullopt;
  const auto type = facts->OutputType(Definition(tensor.vertex), tensor.port);
  if (!type) return std::nullopt;
  return tf::DataType{static_cast<std::int32_t>(*type) % kRefOffset};
}

std::optional<std::int32_t> Draft::OutputCount(VertexId node) {
  const tf::OpFacts* facts = TraitsOf(node).facts;
  return facts != nullptr ? facts->OutputCount(Definition(node)) : std::nullopt;
}

std::optional<std::vector<std::int64_t>> Draft::ShapeOf(Endpoint tensor) const {
  while (true) {
    auto shape = tf::StatedShape(Definition(tensor.vertex), tensor.port, producer_);
    // The Identities that passes add state no shape of their own.
    const bool is_copy = IsAdded(tensor.vertex) && Definition(tensor.vertex).op == "Identity" &&
                         !DataInputs(tensor.vertex).empty();
    if (shape || !is_copy) return shape;
    tensor = Inputs(tensor.vertex).front().endpoint();
  }
}

std::string_view Draft::Store(std::string_view text) {
  char* copy = static_cast<char*>(arena_.allocate(text.size(), 1));
  text.copy(copy, text.size());
  return {copy, text.size()};
}

VertexId Draft::Add(std::string_view name, tf::Definition definition,
                    std::span<const Endpoint> inputs) {
  std::string unique(name);
  for (int number = 1; IsTaken(unique); ++number) {
    unique = std::format("{}_{}", name, number);
  }
  if (unique.size() > kMaxNameBytes) {
    Refuse(ErrorKind::kTooLarge,
           "the name of the new node '{:.60}...' would be over {} bytes; shorten the names in it",
           unique, kMaxNameBytes);
  }
  const VertexId node{static_cast<std::uint32_t>(slots_.size())};
  slots_.emplace_back();
  added_.emplace(names_.emplace_back(Store(unique)), node);
  ++node_count_;
  Redefine(node, definition);
  SetInputs(node, inputs);
  return node;
}

void Draft::Redefine(VertexId node, tf::Definition definition) {
  // With the op's length in it, the key tells where the op ends.
  const std::string key =
      std::format("{} {}{}", definition.op.size(), definition.op, definition.details);
  auto found = definition_numbers_.find(key);
  if (found == definition_numbers_.end()) {
    const std::string_view stored = Store(key);
    const std::string_view text = stored.substr(stored.find(' ') + 1);
    definitions_.push_back(
        {text.substr(0, definition.op.size()), text.substr(definition.op.size())});
    found = definition_numbers_.emplace(stored, traits_.size()).first;
    traits_.emplace_back();
  }
  slots_[Index(node)].definition = found->second;
  ++version_;
}

void Draft::SetInputs(VertexId node, std::span<const Endpoint> inputs) {
  ++version_;
  if (inputs.empty()) {
    slots_[Index(node)].inputs = kNoInputs;
    return;
  }
  Edge* const first = std::pmr::polymorphic_allocator<Edge>(&arena_).allocate(inputs.size());
  Edge* last = first;
  const auto append = [&](EdgeKind kind) {
    for (const Endpoint input : inputs) {
      if ((input.port == kControlPort) != (kind == EdgeKind::kControl)) continue;
      std::construct_at(last++, Edge{{input.vertex, input.port, kind}});
    }
  };
  append(EdgeKind::kData);
  if (Edge* const controls = last; controls != first + inputs.size()) {
    append(EdgeKind::kControl);
    std::ranges::sort(controls, last, {}, [&](const Edge& edge) { return Name(edge.source); });
    last = std::ranges::unique(controls, last, {}, &Edge::source).begin();
  }
  slots_[Index(node)].inputs = inputs_.size();
  inputs_.emplace_back(first, last);
}

void Draft::Remove(VertexId node) {
  slots_[Index(node)] = {0, kRemoved};
  --node_count_;
  ++version_;
}

void Draft::EditFunctions(const FunctionTexts& edited) {
  if (edited.empty()) return;
  for (const auto& [function, text] : edited) library_.Edit(function, text);
  std::ranges::fill(traits_, Traits());
  ++version_;
}

std::vector<VertexId> Draft::PossibleReaders(std::span<const VertexId> sources) const {
  std::vector<bool> reads(capacity());
  ForEachOf(graph_, sources, [&](VertexId source) {
    if (IsAdded(source)) return;
    graph_.ForEachReader(source, [&](const Edge& edge) { reads[Index(edge.reader)] = true; });
  });
  std::vector<VertexId> readers;
  ForEachNode([&](VertexId node) {
    if (reads[Index(node)] || HasNewInputs(node)) readers.push_back(node);
  });
  return readers;
}

void Draft::Rewire(const TensorMap& moved) {
  if (moved.empty()) return;
  std::vector<VertexId> sources;
  for (const auto& [from, to] : moved) sources.push_back(from.vertex);
  SortUnique(sources);
  Rewire(sources, [&](Endpoint input) {
    const auto found = moved.find(input);
    return found == moved.end() ? input : found->second;
  });
}

std::string_view Draft::Spell(const Link& input, std::string& scratch) const {
  if (input.port == kControlPort) return scratch.assign("^").append(Name(input.source));
  if (input.port == 0 && input.spelled_out == 0) return Name(input.source);
  return scratch = Name(input.endpoint());
}

std::string_view Draft::Write(VertexId node) {
  const std::span<const Edge> inputs = Inputs(node);
  if (spelled_.size() < inputs.size()) spelled_.resize(inputs.size());
  std::vector<std::string_view> names(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) names[i] = Spell(inputs[i], spelled_[i]);
  node_def_.clear();
  tf::JoinNode(Name(node), Definition(node), names, node_def_);
  return node_def_;
}

}  // namespace phasor::rewrite
