#include "engine/rewrite/flow.h"

#include <algorithm>
#include <numeric>

namespace phasor::rewrite {
namespace {

struct Depth {
  std::int32_t loops = 0;
  /// A loop's own Switch counts too, until the Exit.
  std::int32_t branches = 0;
};

Depth DepthOf(Draft& draft, VertexId node, const std::vector<Depth>& depths) {
  using enum tf::OpClass;
  Depth depth;
  bool starts_loop = false;
  for (const Edge& input : draft.Inputs(node)) {
    if (draft.TraitsOf(input.source).op_class == kNextIteration) {
      starts_loop = true;
      continue;
    }
    depth.loops = std::max(depth.loops, depths[Index(input.source)].loops);
    depth.branches = std::max(depth.branches, depths[Index(input.source)].branches);
  }
  const tf::OpClass op_class = draft.TraitsOf(node).op_class;
  if (op_class == kEnter) ++depth.loops;
  if (op_class == kSwitch) ++depth.branches;
  if (op_class == kExit) depth = {depth.loops - 1, depth.branches - 1};
  if (op_class == kMerge && !starts_loop) {
    for (const Edge& input : draft.DataInputs(node)) {
      depth.branches = std::min(depth.branches, depths[Index(input.source)].branches - 1);
    }
  }
  return {std::max(depth.loops, 0), std::max(depth.branches, 0)};
}

}  // namespace

Readers::Readers(const Draft& draft) : starts_(draft.capacity() + 1) {
  draft.ForEachNode([&](VertexId node) {
    for (const Edge& input : draft.Inputs(node)) ++starts_[Index(input.source)];
  });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  uses_.resize(starts_.back());
  draft.ForEachNode([&](VertexId node) {
    for (const Edge& input : draft.Inputs(node)) {
      uses_[--starts_[Index(input.source)]] = {node, input.port};
    }
  });
}

std::vector<std::uint32_t> CountReaders(const Draft& draft) {
  std::vector<std::uint32_t> readers(draft.capacity());
  draft.ForEachNode([&](VertexId node) {
    for (const Edge& input : draft.Inputs(node)) ++readers[Index(input.source)];
  });
  return readers;
}

bool ChangesState(Draft& draft, VertexId node) {
  return draft.TraitsOf(node).effect == Effect::kWrites &&
         !draft.library().WritesOnlyWith(draft.Definition(node), LeavesStateAlone);
}

bool MattersByRunning(Draft& draft, VertexId node) {
  const Traits traits = draft.TraitsOf(node);
  return traits.IsControlFlow() || traits.effect == Effect::kWrites ||
         (traits.facts != nullptr && traits.facts->name == "EnsureShape");
}

std::vector<bool> Upstream(const Draft& draft, std::span<const VertexId> starts) {
  Walk<VertexId> walk(draft.capacity());
  for (const VertexId node : starts) {
    if (draft.Has(node)) walk.AddOnce(node);
  }
  WalkUpstream(draft, walk, [](VertexId) {});
  return walk.TakeReached();
}

std::vector<bool> Downstream(const Draft& draft, std::span<const VertexId> starts) {
  Walk<VertexId> walk(draft.capacity());
  if (starts.empty()) return walk.TakeReached();
  const Readers readers(draft);
  for (const VertexId node : starts) walk.AddOnce(node);
  walk.Run([&](VertexId node) {
    for (const Readers::Use use : readers.Of(node)) walk.AddOnce(use.reader);
  });
  return walk.TakeReached();
}

std::vector<bool> FindMeaningfulControlSources(Draft& draft) {
  return Downstream(draft,
                    draft.Select([&](VertexId node) { return MattersByRunning(draft, node); }));
}

std::vector<VertexId> SortTopologically(Draft& draft) {
  const auto goes_back = [&](VertexId source, VertexId reader) {
    return draft.TraitsOf(source).op_class == tf::OpClass::kNextIteration &&
           draft.TraitsOf(reader).op_class == tf::OpClass::kMerge;
  };
  std::vector<std::uint32_t> waiting(draft.capacity());
  Walk<VertexId> ready;
  draft.ForEachNode([&](VertexId node) {
    waiting[Index(node)] = std::ranges::count_if(
        draft.Inputs(node), [&](const Edge& input) { return !goes_back(input.source, node); });
    if (waiting[Index(node)] == 0) ready.Add(node);
  });
  const Readers readers(draft);
  std::vector<VertexId> order;
  ready.Run([&](VertexId node) {
    order.push_back(node);
    for (const Readers::Use use : readers.Of(node)) {
      if (goes_back(node, use.reader)) continue;
      if (--waiting[Index(use.reader)] == 0) ready.Add(use.reader);
    }
  });
  return order;
}

std::vector<Enclosure> FindEnclosures(Draft& draft) {
  std::vector<Depth> depths(draft.capacity());
  std::vector<Enclosure> enclosures(draft.capacity());
  for (const VertexId node : SortTopologically(draft)) {
    const Depth depth = depths[Index(node)] = DepthOf(draft, node, depths);
    if (depth.branches > 0) enclosures[Index(node)] = Enclosure::kBranch;
    if (depth.loops > 0) enclosures[Index(node)] = Enclosure::kLoop;
  }
  return enclosures;
}

}  // namespace phasor::rewrite
