// Rewrites tiny graphs, and lists the result.
#pragma once

#include <algorithm>
#include <format>
#include <string>
#include <string_view>
#include <vector>

#include "engine/rewrite/rewrite.h"
#include "engine/state.h"
#include "engine/tensorflow/constant.h"
#include "engine/tensorflow/model_file.h"
#include "engine/tensorflow/node_details.h"
#include "tests/engine/support/scenario.h"
#include "tests/support/catch.h"
#include "text/format.h"

namespace phasor::testing {

inline const std::string kPrune = "prune", kDead = "dead", kIdentity = "identity",
                         kListArray = "list-array", kInline = "inline", kBranches = "branches";

/// "b=Add(a,s:1,^c)" for each node of a GraphDef, in name order.
inline std::string Listing(std::string_view graph_def) {
  std::vector<std::string> lines;
  tf::NodeParts node;
  for (const std::string_view bytes : OrRefuse(tf::ReadModelFile(graph_def, {})).nodes) {
    tf::SplitNode(bytes, node);
    lines.push_back(std::format("{}={}", node.name, node.definition.op));
    if (!node.inputs.empty()) lines.back() += std::format("({})", Join(node.inputs, ","));
  }
  std::ranges::sort(lines, {},
                    [](const std::string& line) { return line.substr(0, line.find('=')); });
  return Spaced(lines);
}

class Rewriting : public Scenario {
 public:
  using Scenario::Scenario;

  /// Plans and applies. Gives the nodes, or else "kind: message".
  std::string Run(const RewriteOptions& options) {
    const Result<Rewrite> rewrite = Attempt([&] { return PlanRewrite(engine, options); });
    if (!rewrite) {
      return std::format("{}: {}", KindName(rewrite.error().kind), rewrite.error().message);
    }
    report = rewrite->report;
    CHECK(report.changed == !rewrite->edit.empty());
    OrRefuse(engine.Apply(rewrite->edit.bytes()));
    OrRefuse(engine.CheckInvariants());
    CHECK(report.nodes_after == engine.node_count());
    CHECK(report.nodes_before + report.added_count - report.removed_count == report.nodes_after);
    return engine.node_count() == 0 ? "" : Listing(Exported(engine));
  }

  /// Empty if the last rewrite did not protect the node.
  std::string WhyKept(std::string_view node) const {
    const auto found = std::ranges::find(report.protections, node, &Protection::node);
    return found == report.protections.end() ? "" : found->reason;
  }

  /// Valid until the next call.
  tf::Definition DefinitionOf(std::string_view node) {
    node_def_ = DescribeNode(engine, node).node_def;
    tf::SplitNode(node_def_, parts_);
    return parts_.definition;
  }

  void SetDetails(std::string_view node, const std::string& details) {
    const std::string_view op = DefinitionOf(node).op;
    Batch batch;
    batch.Put(node, {op, details}, parts_.inputs);
    OrRefuse(engine.Apply(batch.bytes()));
  }
  void SetValue(std::string_view node, tf::DataType type, std::string_view json) {
    SetDetails(node, tf::ConstDetails("", OrRefuse(tf::TensorFromJson(type, json))));
  }
  void Colocate(std::string_view node, std::string_view with) {
    SetDetails(node, tf::WithColocation(DefinitionOf(node), {&with, 1}));
  }

  RewriteReport report;

 private:
  std::string node_def_;
  tf::NodeParts parts_;
};

inline bool Has(const std::string& text, std::string_view part) {
  UNSCOPED_INFO(text);
  return text.find(part) != std::string::npos;
}

}  // namespace phasor::testing
