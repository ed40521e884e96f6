#include "engine/rewrite/side_effects.h"

#include <algorithm>
#include <map>
#include <set>

#include "engine/rewrite/flow.h"
#include "engine/rewrite/resources.h"

namespace phasor::rewrite {
namespace {

/// A larger Const is taken for a weight.
constexpr std::size_t kLargestPlainConstant = 1024;

class EffectFilter {
 public:
  explicit EffectFilter(Draft& draft)
      : draft_(draft), enclosures_(FindEnclosures(draft)), needed_(draft.capacity()) {}

  std::vector<bool> Run(const EffectRoots& roots) && {
    std::vector<VertexId> all = roots.values;
    all.append_range(roots.served);
    all.append_range(roots.loaders);
    for (const VertexId node : all) needed_.AddOnce(node);
    all.append_range(roots.optional_loaders);
    awaited_ = Upstream(draft_, all);
    const std::vector<bool> whole = Upstream(draft_, roots.whole);
    const std::vector<bool> above_values = Upstream(draft_, roots.values);
    const std::vector<bool> above_served = Upstream(draft_, roots.served);
    draft_.ForEachNode([&](VertexId node) {
      if (whole[Index(node)] || (above_served[Index(node)] && MattersByRunning(draft_, node))) {
        needed_.AddOnce(node);
      } else if (awaited_[Index(node)] && draft_.TraitsOf(node).effect == Effect::kWrites) {
        Classify(node, above_values[Index(node)] && !draft_.IsAdded(node));
      }
    });
    Close();
    KeepEndsOfBranches();
    KeepAffordableChecks();
    BypassTheRest();
    return needed_.TakeReached();
  }

 private:
  bool IsEnclosed(VertexId node) const { return enclosures_[Index(node)] != Enclosure::kNone; }

  void Classify(VertexId writer, bool is_authors) {
    if (!ChangesState(draft_, writer)) {
      if (draft_.library().WritesOnlyWith(draft_.Definition(writer), IsCheck))
        checks_.push_back(writer);
      return;
    }
    const std::set<std::string> keys = ResourcesHandedTo(writer);
    // With no handle, there is no telling what it writes.
    if (keys.empty() || is_authors) needed_.AddOnce(writer);
    for (const std::string& key : keys) writers_.emplace(key, writer);
  }

  std::set<std::string> ResourcesHandedTo(VertexId writer) {
    std::set<std::string> keys;
    SparseWalk<VertexId> walk;
    walk.AddOnce(writer);
    walk.Run([&](VertexId node) {
      keys.insert_range(ResourcesNamedBy(draft_, node));
      for (const Edge& input : draft_.DataInputs(node)) {
        const auto type = draft_.TypeOf(input.endpoint());
        const bool may_be_handle =
            !type || type == tf::DataType::kResource || draft_.IsRef(input.endpoint());
        if (may_be_handle) walk.AddOnce(input.source);
      }
    });
    return keys;
  }

  /// A control input that may be dead decides whether its reader runs.
  void Close() {
    needed_.Run([&](VertexId node) {
      for (const Edge& input : draft_.Inputs(node)) {
        if (input.port != kControlPort || IsEnclosed(input.source)) needed_.AddOnce(input.source);
      }
      for (const std::string& key : ResourcesNamedBy(draft_, node)) {
        const auto [first, last] = writers_.equal_range(key);
        for (auto writer = first; writer != last; ++writer) needed_.AddOnce(writer->second);
        writers_.erase(first, last);
      }
    });
  }

  /// A write inside a v1 branch or loop can be awaited only through a Merge or an Exit.
  void KeepEndsOfBranches() {
    for (std::size_t count = 0;;) {
      const std::vector<VertexId> writers = draft_.Select([&](VertexId node) {
        return needed_.Reached(node) && IsEnclosed(node) &&
               draft_.TraitsOf(node).effect == Effect::kWrites;
      });
      if (std::exchange(count, writers.size()) == writers.size()) return;
      const std::vector<bool> below = Downstream(draft_, writers);
      draft_.ForEachNode([&](VertexId node) {
        const tf::OpClass op_class = draft_.ClassOf(node);
        const bool ends = op_class == tf::OpClass::kMerge || op_class == tf::OpClass::kExit;
        if (ends && below[Index(node)] && awaited_[Index(node)]) needed_.AddOnce(node);
      });
      Close();
    }
  }

  void KeepAffordableChecks() {
    if (checks_.empty()) return;
    const Readers readers(draft_);
    Walk<VertexId> costly(draft_.capacity());
    draft_.ForEachNode([&](VertexId node) {
      if (needed_.Reached(node)) return;
      if (draft_.ClassOf(node) == tf::OpClass::kPlaceholder || MakesHandle(draft_, node) ||
          IsEnclosed(node) ||
          (draft_.Definition(node).op == "Const" &&
           draft_.Definition(node).details.size() > kLargestPlainConstant)) {
        costly.AddOnce(node);
      }
    });
    costly.Run([&](VertexId node) {
      for (const Readers::Use use : readers.Of(node)) {
        if (use.port != kControlPort) costly.AddOnce(use.reader);
      }
    });
    for (const VertexId check : checks_) {
      if (!costly.Reached(check)) needed_.AddOnce(check);
    }
    Close();
  }

  /// Where a needed node waits for an unneeded one, it now waits for the needed effects above that
  /// one.
  void BypassTheRest() {
    const std::vector<bool> follows_effect = Downstream(draft_, draft_.Select([&](VertexId node) {
      return needed_.Reached(node) && draft_.TraitsOf(node).effect != Effect::kNone &&
             !MakesHandle(draft_, node);
    }));
    std::map<VertexId, std::vector<Endpoint>> frontiers;
    std::vector<std::pair<VertexId, std::vector<Endpoint>>> rewired;
    draft_.ForEachNode([&](VertexId node) {
      if (!needed_.Reached(node)) return;
      const auto is_needed = [&](const Edge& input) { return needed_.Reached(input.source); };
      if (std::ranges::all_of(draft_.Inputs(node), is_needed)) return;
      std::vector<Endpoint>& inputs = rewired.emplace_back(node, std::vector<Endpoint>()).second;
      for (const Edge& input : draft_.Inputs(node)) {
        if (is_needed(input)) {
          inputs.push_back(input.endpoint());
          continue;
        }
        const auto [entry, is_new] = frontiers.try_emplace(input.source);
        if (is_new) entry->second = FrontierOf(input.source, follows_effect);
        inputs.append_range(entry->second);
      }
    });
    for (const auto& [node, inputs] : rewired) draft_.SetInputs(node, inputs);
  }

  std::vector<Endpoint> FrontierOf(VertexId start, const std::vector<bool>& follows_effect) {
    std::vector<Endpoint> frontier;
    SparseWalk<VertexId> walk;
    walk.AddOnce(start);
    walk.Run([&](VertexId node) {
      if (!follows_effect[Index(node)]) return;
      if (needed_.Reached(node) && !IsEnclosed(node)) return frontier.push_back(ControlOf(node));
      for (const Edge& input : draft_.Inputs(node)) walk.AddOnce(input.source);
    });
    return frontier;
  }

  Draft& draft_;
  const std::vector<Enclosure> enclosures_;
  /// All that the roots other than the whole ones wait for.
  std::vector<bool> awaited_;
  Walk<VertexId> needed_;
  /// The writers that are not needed yet, by the resource that they write.
  std::multimap<std::string, VertexId> writers_;
  std::vector<VertexId> checks_;
};

}  // namespace

std::vector<bool> DropUnneededEffects(Draft& draft, const EffectRoots& roots) {
  return EffectFilter(draft).Run(roots);
}

}  // namespace phasor::rewrite
