// The rules of traversals and of the canonical export, written the slow and obvious way.
#pragma once

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/graph/names.h"
#include "engine/questions/describe.h"
#include "engine/questions/structure.h"
#include "tests/engine/support/scenario.h"

namespace phasor::testing {

using Names = std::vector<std::string>;

inline Names Owned(const std::vector<std::string_view>& names) {
  return {names.begin(), names.end()};
}

/// Knows a graph only from its GraphDef, whose nodes are in order of id.
class WiringModel {
 public:
  struct Wire {
    std::string from;
    std::string to;
    bool control;
    bool back;
  };

  explicit WiringModel(const std::string& graph_def) {
    if (graph_def.empty()) return;
    tf::NodeParts node;
    const tf::ModelFile file = OrRefuse(tf::ReadModelFile(graph_def, {}));
    for (const std::string_view node_def : file.nodes) {
      tf::SplitNode(node_def, node);
      nodes.emplace_back(node.name);
      ops[nodes.back()] = node.definition.op;
      for (const std::string_view input : node.inputs) {
        wires.push_back(
            {std::string(TensorName::Parse(input).node), nodes.back(), input[0] == '^'});
      }
    }
    for (Wire& wire : wires) {
      wire.back = ops[wire.from].ends_with("NextIteration") && ops[wire.to].ends_with("Merge");
    }
  }

  std::set<std::string> Next(const std::string& node, bool forward, const EdgeChoice& edges) const {
    std::set<std::string> next;
    const auto follow = [&](const auto& edge) {
      if ((forward ? edge.from : edge.to) == node) next.insert(forward ? edge.to : edge.from);
    };
    for (const Wire& wire : wires) {
      bool hidden = (edges.skip_control && wire.control) || (edges.skip_back && wire.back);
      for (const NamedEdge& edge : edges.skipped) {
        hidden |= edge.from == wire.from && edge.to == wire.to;
      }
      if (!hidden) follow(wire);
    }
    std::ranges::for_each(edges.extra, follow);
    return next;
  }

  Names Traverse(const TraversalOptions& options) const {
    Names descending = nodes;
    if (options.by == SortKey::kName) std::ranges::sort(descending);
    std::ranges::reverse(descending);
    const bool forward = options.direction == Direction::kForward;

    Names starts(options.from.rbegin(), options.from.rend());
    if (starts.empty()) {
      std::ranges::copy_if(descending, std::back_inserter(starts), [&](const std::string& node) {
        return Next(node, !forward, {}).empty();
      });
      starts.insert(starts.end(), descending.begin(), descending.end());
    }
    Search search{[&](const std::string& node) {
      const std::set<std::string> next = Next(node, forward, options.edges);
      Names sorted;
      std::ranges::copy_if(descending, std::back_inserter(sorted),
                           [&](const std::string& other) { return next.contains(other); });
      return sorted;
    }};
    for (const std::string& start : starts) search.Visit(start);
    if (options.kind == OrderKind::kReversePost) std::ranges::reverse(search.post);
    return options.kind == OrderKind::kPre ? search.pre : search.post;
  }

  /// Each node's canonical name, in the order of the export.
  std::vector<std::pair<std::string, std::string>> Canonical() const {
    Names numbered;
    std::vector<Wire> made;
    const auto has_number = [&](const std::string& node) {
      return std::ranges::count(numbered, node) > 0;
    };
    while (numbered.size() < nodes.size()) {
      const std::string next = *std::ranges::find_if(nodes, [&](const std::string& node) {
        return !has_number(node) &&
               std::ranges::all_of(Next(node, false, {.skip_back = true}), has_number);
      });
      std::vector<Wire> inputs;
      std::ranges::copy_if(wires, std::back_inserter(inputs),
                           [&](const Wire& wire) { return wire.to == next; });
      std::ranges::stable_sort(inputs, {}, [&](const Wire& wire) {
        return std::tuple(!has_number(wire.from), wire.control, wire.control ? wire.from : "");
      });
      made.insert(made.end(), inputs.begin(), inputs.end());
      numbered.push_back(next);
    }
    Search search{[&](const std::string& node) {
      Names inputs;
      for (const Wire& wire : made) {
        if (wire.to == node) inputs.insert(inputs.begin(), wire.from);
      }
      return inputs;
    }};
    for (const bool only_sinks : {true, false}) {
      for (auto node = numbered.rbegin(); node != numbered.rend(); ++node) {
        if (!only_sinks || Next(*node, true, {}).empty()) search.Visit(*node);
      }
    }
    std::vector<std::pair<std::string, std::string>> renamed;
    for (const std::string& node : search.post) {
      const auto number = std::ranges::find(numbered, node) - numbered.begin() + 2;
      renamed.emplace_back(node, "n" + std::to_string(number));
    }
    return renamed;
  }

  Names nodes;
  std::map<std::string, std::string> ops;
  std::vector<Wire> wires;

 private:
  struct Search {
    void Visit(const std::string& node) {
      if (std::ranges::count(pre, node) > 0) return;
      pre.push_back(node);
      for (const std::string& other : next(node)) Visit(other);
      post.push_back(node);
    }

    std::function<Names(const std::string&)> next;
    Names pre;
    Names post;
  };
};

}  // namespace phasor::testing
