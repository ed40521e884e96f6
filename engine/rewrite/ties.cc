// What nodes need of each other without an edge between them.
#include <algorithm>
#include <map>

#include "engine/graph/initializers.h"
#include "engine/rewrite/passes.h"
#include "engine/tensorflow/node_details.h"

namespace phasor::rewrite {
namespace {

/// The node that made the handle, which may have been passed along since.
VertexId OriginOf(Draft& draft, VertexId handle) {
  using enum tf::OpClass;
  while (true) {
    const tf::OpClass op_class = draft.TraitsOf(handle).op_class;
    const bool passes = op_class == kIdentity || op_class == kSwitch || op_class == kEnter;
    if (!passes || draft.DataInputs(handle).empty()) return handle;
    handle = draft.DataInputs(handle).front().source;
  }
}

/// Handles with the same container and shared name stand for one resource. Empty for no name.
std::string ResourceName(tf::Definition handle) {
  const auto text = [&](std::string_view attr) {
    return handle.Find(attr).value_or(tf::AttrValue()).String().value_or("");
  };
  const std::string_view name = text("shared_name");
  return name.empty() ? "" : std::format("{}\n{}", text("container"), name);
}

/// TensorFlow's Python API calls the initializer of the variable `v` `v/Assign`.
bool InitializesVariable(Draft& draft, VertexId node) {
  constexpr std::string_view kSuffix = "/Assign";
  const std::string_view op = draft.Definition(node).op;
  if ((op != "Assign" && op != "AssignVariableOp") || draft.DataInputs(node).empty()) return false;
  const std::string_view name = draft.Name(node);
  return name.ends_with(kSuffix) && name.substr(0, name.size() - kSuffix.size()) ==
                                        draft.Name(draft.DataInputs(node).front().source);
}

/// An op without which a resource, other than a table or a variable, cannot be used.
struct Starter {
  std::string_view op;
  std::size_t handle_slot;
  const char* reason;
};

constexpr Starter kStarters[] = {
    {"MakeIterator", 1, "it initializes the iterator '{}'"},
    {"MultiDeviceIteratorInit", 1, "it initializes the iterator '{}'"},
    {"CreateSummaryFileWriter", 0, "it opens the summary writer '{}'"},
    {"CreateSummaryDbWriter", 0, "it opens the summary writer '{}'"},
    {"BoostedTreesCreateEnsemble", 0, "it creates the resource '{}'"},
    {"BoostedTreesCreateQuantileStreamResource", 0, "it creates the resource '{}'"},
};

}  // namespace

std::vector<Tie> FindInitializerTies(Job& job) {
  Draft& draft = job.draft;
  std::vector<Tie> ties;
  std::multimap<std::string, Tie> by_resource;
  const auto tie = [&](VertexId initializer, const Edge& handle, const char* format) {
    const VertexId origin = OriginOf(draft, handle.source);
    ties.push_back({origin, initializer, {format, draft.Name(origin)}});
    std::string resource = ResourceName(draft.Definition(origin));
    if (!resource.empty()) by_resource.emplace(std::move(resource), ties.back());
  };
  const auto tie_table = [&](VertexId initializer, bool every_input) {
    const std::span<const Edge> inputs = draft.DataInputs(initializer);
    const std::uint32_t handle = HandleSlot(draft.Definition(initializer));
    for (std::uint32_t slot = 0; slot < inputs.size(); ++slot) {
      if (slot == handle || every_input) tie(initializer, inputs[slot], "it fills the table '{}'");
    }
  };
  for (const VertexId entry : draft.graph().All(VertexKind::kInitializer)) {
    const Endpoint listed = draft.graph().Anchor(entry);
    if (draft.Has(listed.vertex)) tie_table(listed.vertex, listed.port != kControlPort);
  }
  std::vector<VertexId> handles;
  draft.ForEachNode([&](VertexId node) {
    const Traits traits = draft.TraitsOf(node);
    if (traits.effect == Effect::kNone) return;
    const std::span<const Edge> inputs = draft.DataInputs(node);
    if (traits.effect == Effect::kReads) handles.push_back(node);
    if (traits.effect != Effect::kWrites) return;
    const Starter* starter = std::ranges::find(kStarters, draft.Definition(node).op, &Starter::op);
    if (traits.op_class == tf::OpClass::kTableInitializer) {
      tie_table(node, false);
    } else if (InitializesVariable(draft, node)) {
      tie(node, inputs.front(), "it initializes the variable '{}'");
    } else if (starter != std::end(kStarters) && starter->handle_slot < inputs.size()) {
      tie(node, inputs[starter->handle_slot], starter->reason);
    }
  });
  if (by_resource.empty()) return ties;
  for (const VertexId handle : handles) {
    const auto [first, last] = by_resource.equal_range(ResourceName(draft.Definition(handle)));
    for (auto same = first; same != last; ++same) {
      ties.push_back({handle, same->second.needed, same->second.reason});
    }
  }
  return ties;
}

std::vector<VertexId> FindColocations(Draft& draft) {
  std::vector<VertexId> followers;
  draft.ForEachNode([&](VertexId node) {
    if (!draft.TraitsOf(node).colocated) return;
    followers.resize(draft.capacity());
    for (const std::string_view name : tf::ColocatedWith(draft.Definition(node))) {
      if (name != draft.Name(node)) followers[Index(draft.Find(name))] = node;
    }
  });
  return followers;
}

}  // namespace phasor::rewrite
