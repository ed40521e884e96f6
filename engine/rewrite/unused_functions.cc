// Which functions of the library a rewrite may take with it.
#include <algorithm>

#include "engine/base/walk.h"
#include "engine/graph/function_uses.h"
#include "engine/rewrite/passes.h"

namespace phasor::rewrite {
namespace {

/// Marks functions, and then those that they use.
class Uses {
 public:
  explicit Uses(Draft& draft) : library_(draft.library()), used_(draft.graph().capacity()) {}

  bool Has(VertexId function) const { return used_.Reached(function); }

  void Add(VertexId function) {
    if (function != VertexId::kNone) used_.AddOnce(function);
  }

  void AddNamedBy(tf::Definition node) {
    for (const FunctionUse& use : FunctionsNamed(node)) Add(library_.Find(use.name));
    AddNamedBy(node.Attrs());
  }

  void Close() {
    used_.Run([&](VertexId id) {
      const tf::Function& function = library_.Parsed(id);
      AddNamedBy(function.attrs);
      for (const tf::BodyNode& node : function.nodes) AddNamedBy(node.definition);
      for (const tf::AttrFacts& attr : function.signature.attrs) {
        if (attr.default_value) AddNamedBy({{attr.name, *attr.default_value}});
      }
    });
  }

 private:
  /// Some attributes, such as `backward_function_name`, name a function with a plain string.
  void AddNamedBy(const std::vector<tf::Attr>& attrs) {
    for (const tf::Attr& attr : attrs) {
      if (const auto text = attr.value.String()) Add(library_.Find(*text));
      for (const tf::FunctionRef& named : attr.value.Functions()) Add(library_.Find(named.name));
    }
  }

  Library& library_;
  Walk<VertexId> used_;
};

/// TensorFlow may swap a function for another that implements the same interface.
void AddAlternatives(Job& job, Uses& uses) {
  std::multimap<std::string_view, VertexId> by_interface;
  for (const VertexId function : job.draft.graph().All(VertexKind::kFunction)) {
    for (const auto& [name, value] : job.draft.library().Parsed(function).attrs) {
      if (name == "api_implements") by_interface.emplace(value.bytes(), function);
    }
  }
  for (bool grew = true; std::exchange(grew, false); uses.Close()) {
    for (const auto& [interface, function] : by_interface) {
      const auto [first, last] = by_interface.equal_range(interface);
      const bool is_called =
          std::any_of(first, last, [&](const auto& other) { return uses.Has(other.second); });
      if (uses.Has(function) || (job.mode.serving && !is_called)) continue;
      uses.Add(function);
      grew = true;
    }
  }
}

}  // namespace

std::vector<VertexId> FindUnusedFunctions(Job& job) {
  Draft& draft = job.draft;
  const Graph& graph = draft.graph();
  const tf::Envelope& envelope = job.claims.envelope();
  if (!job.options.protect || graph.Count(VertexKind::kFunction) == 0 ||
      tf::HasObjectGraph(envelope.meta_graph_rest)) {
    return {};
  }
  Uses uses(draft);
  boost::unordered_flat_set<std::uint32_t> seen;
  draft.ForEachNode([&](VertexId node) {
    if (seen.insert(draft.DefinitionNumber(node)).second) uses.AddNamedBy(draft.Definition(node));
  });
  for (const std::string_view name : tf::GradientFunctions(envelope.graph_rest)) {
    uses.Add(draft.library().Find(name));
  }
  Uses before(draft);
  for (std::uint32_t i = 1; i < graph.definitions().capacity() && !job.pruned; ++i) {
    const tf::Definition definition = graph.definitions()[DefinitionId{i}];
    if (!definition.op.empty()) before.AddNamedBy(definition);
  }
  before.Close();
  for (const VertexId function : graph.All(VertexKind::kFunction)) {
    if (!job.pruned && !before.Has(function)) uses.Add(function);
  }
  uses.Close();
  AddAlternatives(job, uses);

  std::vector<VertexId> unused;
  for (const VertexId function : graph.All(VertexKind::kFunction)) {
    if (!uses.Has(function)) unused.push_back(function);
  }
  return unused;
}

}  // namespace phasor::rewrite
