#include "protocol/client/output/sizes.h"

#include <algorithm>
#include <map>

#include "protocol/client/output/companions.h"
#include "protocol/client/typed.h"

namespace phasor::client {
namespace {

constexpr std::size_t kLargestWeightsListed = 5;

struct WeightGroup {
  std::vector<std::string> signatures;
  std::uint64_t bytes = 0;
  std::uint64_t count = 0;
};

}  // namespace

void ModelSizes::AddGraph(const std::filesystem::path& file) {
  if (std::filesystem::is_regular_file(file)) graph += std::filesystem::file_size(file);
}

void ModelSizes::AddCompanion(const std::filesystem::path& companion,
                              const std::filesystem::path& of_graph) {
  std::uint64_t& part = IsCheckpointOf(companion, of_graph) ? variables
                        : companion.filename() == "assets"  ? assets
                                                            : other;
  // A folder that cannot be read counts as far as it can be: sizes are no reason to fail.
  CopyPlan files;
  try {
    files.Take(companion, {});
  } catch (const std::filesystem::filesystem_error&) {  // NOLINT(bugprone-empty-catch)
  }
  for (const CopyPlan::Item& item : files.items()) {
    std::error_code is_folder;
    const std::uintmax_t size = std::filesystem::file_size(item.source, is_folder);
    if (!is_folder) part += size;
  }
}

void ReportSizes(const ModelSizes& before, const ModelSizes& after, json::object& answer) {
  json::object parts;
  std::uint64_t all_before = 0;
  std::uint64_t all_after = 0;
  const auto add = [&](std::string_view name, std::uint64_t ModelSizes::* part) {
    parts[name] = {{"bytes_before", before.*part}, {"bytes_after", after.*part}};
    all_before += before.*part;
    all_after += after.*part;
  };
  add("graph", &ModelSizes::graph);
  add("variables", &ModelSizes::variables);
  add("assets", &ModelSizes::assets);
  add("other", &ModelSizes::other);
  answer["bytes_before"] = all_before;
  answer["bytes_after"] = all_after;
  answer["parts"] = std::move(parts);
}

json::object DescribeWeights(const Graph& graph, const std::optional<std::set<std::string>>& keys) {
  std::optional<Answer<rpc::Graph::WeightsResults>> listed;
  try {
    listed = typed::Ask(graph, &rpc::Graph::Client::weightsRequest);
  } catch (const Failure& failure) {
    if (failure.kind() != kBadFile) throw;
    return {};
  }
  json::array largest;
  std::map<std::vector<std::string>, WeightGroup> by_signatures;
  for (const auto weight : listed->getWeights()) {
    if (keys && !keys->contains(weight.getKey())) continue;
    if (largest.size() < kLargestWeightsListed) {
      largest.push_back({{"name", ViewOf(weight.getName())}, {"bytes", weight.getBytes()}});
    }
    std::vector<std::string> signatures;
    for (const capnp::Text::Reader key : weight.getSignatures())
      signatures.emplace_back(ViewOf(key));
    WeightGroup& group = by_signatures.try_emplace(signatures, signatures).first->second;
    group.bytes += weight.getBytes();
    ++group.count;
  }
  std::vector<WeightGroup> groups;
  groups.reserve(by_signatures.size());
  for (auto& [signatures, group] : by_signatures) groups.push_back(std::move(group));
  std::ranges::stable_sort(groups, std::greater(), &WeightGroup::bytes);
  json::array held_by;
  for (const auto& [signatures, bytes, count] : groups) {
    held_by.push_back({{"signatures", json::array(signatures.begin(), signatures.end())},
                       {"bytes", bytes},
                       {"weights", count}});
  }
  return {{"held_by", std::move(held_by)}, {"largest_weights", std::move(largest)}};
}

}  // namespace phasor::client
