#include "engine/rewrite/frozen_file.h"

#include <algorithm>
#include <format>
#include <ranges>
#include <set>

#include "engine/graph/node_writer.h"
#include "engine/rewrite/flow.h"
#include "engine/rewrite/resources.h"
#include "engine/tensorflow/fields.h"
#include "engine/tensorflow/wire.h"

namespace phasor::rewrite {
namespace {

class FrozenWriter {
 public:
  FrozenWriter(Job& job, const FrozenNodes& nodes, FrozenGraph& frozen)
      : job_(job), draft_(job.draft), graph_(draft_.graph()), nodes_(nodes), frozen_(frozen) {}

  void Write() {
    const std::vector<std::string> names = ChooseNames();
    const auto spell = [&](Endpoint tensor) {
      const std::string& name = names[Index(tensor.vertex)];
      return tensor.port > 0 ? std::format("{}:{}", name, tensor.port) : name;
    };
    for (const FrozenEnd& end : nodes_.inputs) {
      const std::string name = spell(end.tensor);
      // A signature may give one tensor several keys.
      if (!std::ranges::contains(frozen_.inputs, name)) frozen_.inputs.push_back(name);
    }
    for (const FrozenEnd& end : nodes_.outputs) {
      if (!job_.IsGone(end.tensor)) frozen_.outputs.push_back(spell(end.tensor));
    }
    for (const VertexId node : nodes_.initializers) {
      if (draft_.Has(node)) frozen_.initializers.push_back(names[Index(node)]);
    }

    const ByteSink sink = [&](std::string_view piece) { frozen_.graph_def += piece; };
    GraphDefWriter file(sink);
    std::vector<tf::Definition> definitions;
    std::string node_def;
    for (const VertexId node : OrderNodes()) {
      const std::string& name = names[Index(node)];
      std::vector<std::string> inputs;
      for (const Edge& input : draft_.Inputs(node)) {
        inputs.push_back((input.port == kControlPort ? "^" : "") + spell(input.endpoint()));
      }
      node_def.clear();
      tf::JoinNode(name, definitions.emplace_back(draft_.Definition(node)),
                   std::vector<std::string_view>(inputs.begin(), inputs.end()), node_def);
      file.AddNode(node_def);
      if (const auto slice = nodes_.restored.find(node); slice != nodes_.restored.end()) {
        frozen_.values.push_back(
            {name, std::string(slice->second.key), std::string(slice->second.slice)});
      }
      if (nodes_.assets.contains(node)) frozen_.assets.push_back(nodes_.assets.at(node));
      if (draft_.ClassOf(node) == tf::OpClass::kPlaceholder &&
          !std::ranges::contains(frozen_.inputs, name)) {
        frozen_.inputs.push_back(name);
      }
    }
    RefuseInnerVariables(definitions);
    const std::vector<VertexId> unused = FindUnusedFunctions(job_);
    const std::set<VertexId> goes(unused.begin(), unused.end());
    std::vector<std::string_view> functions;
    for (const VertexId id : graph_.All(VertexKind::kFunction)) {
      if (!goes.contains(id)) functions.push_back(draft_.library().Text(id));
    }
    file.Finish(functions, job_.claims.envelope().graph_rest);
  }

 private:
  /// Keys come first, and a node that had such a name gets a number.
  std::vector<std::string> ChooseNames() {
    std::vector<std::string> names(draft_.capacity());
    std::set<std::string, std::less<>> keys;
    const auto choose = [&](VertexId node, const std::string& wanted) {
      std::string name = wanted;
      for (int i = 1; keys.contains(name) || (name != wanted && draft_.IsTaken(name)); ++i) {
        name = std::format("{}_{}", wanted, i);
      }
      names[Index(node)] = *keys.insert(name).first;
    };
    for (const auto* ends : {&nodes_.inputs, &nodes_.outputs}) {
      for (const auto& [key, tensor] : *ends) {
        if (names[Index(tensor.vertex)].empty()) choose(tensor.vertex, AsNodeName(key));
      }
    }
    draft_.ForEachNode([&](VertexId node) {
      if (!names[Index(node)].empty()) return;
      names[Index(node)] = draft_.Name(node);
      if (keys.contains(draft_.Name(node))) choose(node, std::string(draft_.Name(node)));
    });
    return names;
  }

  /// Each node after its inputs, back edges aside, since some importers need that.
  std::vector<VertexId> OrderNodes() {
    std::vector<VertexId> order = NodesOf(nodes_.inputs);
    order.append_range(SortTopologically(draft_));
    std::vector<bool> seen(draft_.capacity());
    std::erase_if(order, [&](VertexId node) {
      const bool is_repeat = seen[Index(node)];
      seen[Index(node)] = true;
      return is_repeat || !draft_.Has(node);
    });
    return order;
  }

  void RefuseInnerVariables(std::span<const tf::Definition> nodes) {
    for (const tf::Function* function : draft_.library().CalledBy(nodes)) {
      for (const tf::BodyNode& node : function->nodes) {
        if (!IsVariable(node.definition.op)) continue;
        Refuse(ErrorKind::kUsage,
               "cannot freeze the variable '{}': it is made inside the function '{}'; use "
               "--serving instead",
               node.name, function->signature.name);
      }
    }
  }

  Job& job_;
  Draft& draft_;
  const Graph& graph_;
  const FrozenNodes& nodes_;
  FrozenGraph& frozen_;
};

/// The first of the sorted `names` that `others` lacks, and how many there are.
std::uint32_t ListMissing(const std::vector<std::string_view>& names,
                          const std::vector<std::string_view>& others, std::size_t limit,
                          std::vector<std::string>& first) {
  std::vector<std::string_view> missing;
  std::ranges::set_difference(names, others, std::back_inserter(missing));
  first.assign_range(missing | std::views::take(limit) |
                     std::views::transform([](auto name) { return std::string(name); }));
  return missing.size();
}

}  // namespace

std::vector<VertexId> NodesOf(const std::vector<FrozenEnd>& ends) {
  std::vector<VertexId> nodes(ends.size());
  std::ranges::transform(ends, nodes.begin(),
                         [](const FrozenEnd& end) { return end.tensor.vertex; });
  return nodes;
}

std::string AsNodeName(std::string_view key) {
  const auto is_plain = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.';
  };
  std::string name = key.empty() || !is_plain(key.front()) ? "n" : "";
  for (const char c : key) name += is_plain(c) || c == '/' || c == '-' ? c : '_';
  return name;
}

void WriteFrozenFile(Job& job, const FrozenNodes& nodes, FrozenGraph& frozen) {
  FrozenWriter(job, nodes, frozen).Write();
}

void ReportFrozenFile(const Graph& graph, std::size_t limit, FrozenGraph& frozen) {
  const tf::ModelFile file = OrRefuse(tf::ReadModelFile(frozen.graph_def, {}));
  const auto names_of = [&](VertexKind kind) {
    std::vector<std::string_view> names;
    for (const VertexId id : graph.All(kind)) names.push_back(graph.Name(id));
    std::ranges::sort(names);
    return names;
  };
  std::vector<std::string_view> nodes;
  nodes.reserve(file.nodes.size());
  for (const std::string_view node : file.nodes) {
    nodes.push_back(tf::wire::BytesOf(node, tf::NodeField::kName));
  }
  std::vector<std::string_view> functions(file.functions.size());
  std::ranges::transform(file.functions, functions.begin(), tf::FunctionName);
  std::ranges::sort(nodes);
  std::ranges::sort(functions);

  const std::vector<std::string_view> before = names_of(VertexKind::kNode);
  RewriteReport report = {.changed = true, .retracted = std::move(frozen.report.retracted)};
  report.nodes_before = before.size();
  report.nodes_after = nodes.size();
  report.removed_count = ListMissing(before, nodes, limit, report.removed);
  report.added_count = ListMissing(nodes, before, limit, report.added);
  report.removed_function_count =
      ListMissing(names_of(VertexKind::kFunction), functions, limit, report.removed_functions);
  frozen.report = std::move(report);
}

}  // namespace phasor::rewrite
