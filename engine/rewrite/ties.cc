// What nodes need of each other without an edge between them.
#include <algorithm>
#include <format>
#include <map>
#include <ranges>

#include "engine/graph/initializers.h"
#include "engine/rewrite/flow.h"
#include "engine/rewrite/passes.h"
#include "engine/rewrite/resources.h"
#include "engine/tensorflow/model_edits.h"
#include "engine/tensorflow/node_details.h"

namespace phasor::rewrite {
namespace {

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

const Starter* FindStarter(std::string_view op) {
  const Starter* starter = std::ranges::find(kStarters, op, &Starter::op);
  return starter == std::end(kStarters) ? nullptr : starter;
}

bool SetsResource(const tf::BodyNode& node) {
  const std::string_view op = node.definition.op;
  return OverwritesVariable(op) || op.starts_with("LookupTableInsert") ||
         tf::ClassOf(op) == tf::OpClass::kTableInitializer || FindStarter(op) != nullptr;
}

/// True if the op's results come from outside the graph: a feed, a data set or a checkpoint.
bool BringsData(std::string_view op) {
  return op == "Placeholder" || op == "PlaceholderV2" || op.starts_with("Restore") ||
         op.starts_with("IteratorGetNext") || op.starts_with("QueueDequeue");
}

/// Ties each resource to the nodes that give it its first value.
///
/// Some ops exist only for that. An op such as Assign may be an update instead, and is taken for an
/// initializer if its value depends neither on the resource nor on data from outside the graph.
/// Where that finds none and the file has no saver, writers of outside data count too.
class InitializerFinder {
 public:
  explicit InitializerFinder(Job& job)
      : draft_(job.draft), has_saver_(tf::HasSaver(job.claims.envelope().meta_graph_rest)) {}

  std::vector<Tie> Run() {
    for (const VertexId entry : draft_.graph().All(VertexKind::kInitializer)) {
      const Endpoint listed = draft_.graph().Anchor(entry);
      if (draft_.Has(listed.vertex)) TieTable(listed.vertex, listed.port != kControlPort);
    }
    draft_.ForEachNode([&](VertexId node) {
      if (draft_.TraitsOf(node).effect == Effect::kWrites) Classify(node);
    });
    ChooseAmongWriters();
    TieSharedHandles();
    return std::move(ties_);
  }

 private:
  struct Write {
    VertexId writer;
    VertexId resource;
  };

  std::string KeyOf(VertexId handle) const {
    return ResourceKey(draft_.Definition(handle), draft_.Name(handle));
  }

  void Add(VertexId initializer, VertexId handle, const char* reason) {
    const VertexId origin = OriginOf(draft_, handle);
    ties_.push_back({origin, initializer, {reason, draft_.Name(origin)}});
    by_resource_.emplace(KeyOf(origin), ties_.back());
  }

  void Add(Write write) {
    Add(write.writer, write.resource,
        IsVariable(draft_.Definition(write.resource).op) ? "it initializes the variable '{}'"
                                                         : "it initializes the resource '{}'");
  }

  void TieTable(VertexId initializer, bool every_input) {
    const std::span<const Edge> inputs = draft_.DataInputs(initializer);
    const std::uint32_t handle = HandleSlot(draft_.Definition(initializer));
    for (std::uint32_t slot = 0; slot < inputs.size(); ++slot) {
      if (slot != handle && !every_input) continue;
      Add(initializer, inputs[slot].source, "it fills the table '{}'");
    }
  }

  void Classify(VertexId node) {
    const Traits traits = draft_.TraitsOf(node);
    const tf::Definition definition = draft_.Definition(node);
    const std::span<const Edge> inputs = draft_.DataInputs(node);
    if (inputs.empty()) return;
    if (traits.op_class == tf::OpClass::kTableInitializer) return TieTable(node, false);
    if (const Starter* starter = FindStarter(definition.op)) {
      if (starter->handle_slot >= inputs.size()) return;
      return Add(node, inputs[starter->handle_slot].source, starter->reason);
    }
    if (OverwritesVariable(definition.op)) {
      const Write write = {node, OriginOf(draft_, inputs.front().source)};
      // TensorFlow's name for an initializer settles the matter, even for one that is fed.
      const bool named = draft_.Name(node) == std::format("{}/Assign", draft_.Name(write.resource));
      return named ? Add(write) : writes_.push_back(write);
    }
    for (const Edge& input : inputs) {
      const VertexId origin = OriginOf(draft_, input.source);
      if (MakesHandle(draft_, origin) && MaySet(node, origin)) writes_.push_back({node, origin});
    }
  }

  /// Whether a writer that is no known initializer op may overwrite the resource.
  bool MaySet(VertexId writer, VertexId resource) {
    if (draft_.TraitsOf(writer).facts == nullptr) return true;
    const tf::Definition definition = draft_.Definition(writer);
    const std::vector<const tf::Function*> called = draft_.library().CalledBy({&definition, 1});
    if (!called.empty()) {
      // In a file with a saver, a call that sets a variable is the saver or a signature.
      return !has_saver_ && std::ranges::any_of(called, [](const tf::Function* function) {
        return std::ranges::any_of(function->nodes, SetsResource);
      });
    }
    // Any other op on a variable builds on the value that it has. A queue is fed, not initialized.
    const std::string_view kind = draft_.Definition(resource).op;
    return !IsVariable(kind) && !kind.contains("Queue") && draft_.OutputCount(writer) == 0;
  }

  /// True if the writer's other inputs are computed from the resource.
  bool BuildsOnOldValue(Write write) {
    const std::string key = KeyOf(write.resource);
    Walk<VertexId> walk(draft_.capacity());
    bool is_handle = true;
    for (const Edge& input : draft_.DataInputs(write.writer)) {
      const bool is_resource = OriginOf(draft_, input.source) == write.resource;
      if (!is_resource || !std::exchange(is_handle, false)) walk.AddOnce(input.source);
    }
    bool found = false;
    walk.Run([&](VertexId node) {
      found = found || (MakesHandle(draft_, node) && KeyOf(node) == key);
      if (found) return;
      for (const Edge& input : draft_.DataInputs(node)) walk.AddOnce(input.source);
    });
    return found;
  }

  void ChooseAmongWriters() {
    if (writes_.empty()) return;
    const std::vector<bool> follows_data = Downstream(draft_, draft_.Select([&](VertexId node) {
      return BringsData(draft_.Definition(node).op);
    }));
    for (const Write write : writes_) {
      if (!follows_data[Index(write.writer)] && !BuildsOnOldValue(write)) Add(write);
    }
    if (has_saver_) return;
    std::erase_if(writes_, [&](Write write) {
      return by_resource_.contains(KeyOf(write.resource)) || BuildsOnOldValue(write);
    });
    for (const Write write : writes_) Add(write);
  }

  /// Several nodes may stand for one resource, and a function may open it by name.
  void TieSharedHandles() {
    if (by_resource_.empty()) return;
    draft_.ForEachNode([&](VertexId node) {
      for (const std::string& resource : ResourcesNamedBy(draft_, node)) {
        const auto [first, last] = by_resource_.equal_range(resource);
        for (const auto& [key, tie] : std::ranges::subrange(first, last)) {
          if (tie.node != node) ties_.push_back({node, tie.needed, tie.reason});
        }
      }
    });
  }

  Draft& draft_;
  bool has_saver_;
  std::vector<Tie> ties_;
  std::multimap<std::string, Tie> by_resource_;
  /// The writes that may be either initializers or updates.
  std::vector<Write> writes_;
};

}  // namespace

std::vector<Tie> FindInitializerTies(Job& job) { return InitializerFinder(job).Run(); }

std::vector<VertexId> FindColocations(Draft& draft) {
  std::vector<VertexId> followers;
  draft.ForEachNode([&](VertexId node) {
    if (!draft.TraitsOf(node).colocated) return;
    followers.resize(draft.capacity());
    for (const std::string_view name : tf::ColocatedWith(draft.Definition(node))) {
      if (name == draft.Name(node)) continue;
      VertexId& follower = followers[Index(draft.Find(name))];
      if (follower == VertexId::kNone || draft.Name(node) < draft.Name(follower)) follower = node;
    }
  });
  return followers;
}

}  // namespace phasor::rewrite
