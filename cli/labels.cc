#include "cli/labels.h"

#include <algorithm>
#include <string>

namespace phasor::cli {
namespace {

/// Empty for a target that has no label.
std::vector<std::string> AskLabels(const client::Graph& graph,
                                   std::span<const std::string_view> targets) {
  if (targets.empty()) return {};
  const std::vector<std::string> asked(targets.begin(), targets.end());
  const auto answer = typed::Ask(graph, &GraphCall::labelsRequest, typed::WithTargets(asked));
  std::vector<std::string> labels;
  for (const auto entry : answer.getLabels()) labels.emplace_back(ViewOf(entry.getValue()));
  return labels;
}

}  // namespace

std::vector<Text> Labels(const client::Graph& graph, std::span<const std::string_view> targets) {
  std::vector<Text> shown;
  for (const std::string& label : AskLabels(graph, targets)) {
    shown.emplace_back(label.empty() ? targets[shown.size()] : label);
  }
  return shown;
}

std::vector<Text> LabelsWithTensors(const client::Graph& graph,
                                    std::span<const std::string_view> targets) {
  const std::vector<std::string> labels = AskLabels(graph, targets);
  std::size_t width = 0;
  for (const std::string& label : labels) width = std::max(width, Text(label).width());
  std::vector<Text> shown;
  for (const std::string& label : labels) {
    const std::string_view tensor = targets[shown.size()];
    const std::string gap(width - Text(label).width() + 2, ' ');
    shown.push_back(label.empty() ? Text(tensor) : Text(label + gap) + Dim(tensor));
  }
  return shown;
}

}  // namespace phasor::cli
