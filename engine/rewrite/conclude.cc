// Turns a draft into an edit and a report.
#include <algorithm>
#include <boost/sort/spreadsort/string_sort.hpp>

#include "engine/rewrite/passes.h"

namespace phasor::rewrite {
namespace {

/// Keeps the first few of many names, in name order.
class FirstNames {
 public:
  explicit FirstNames(std::size_t limit) : limit_(limit) {}

  void Add(std::string_view name) {
    if (limit_ == 0 || (trimmed_ && name > names_[limit_ - 1])) return;
    names_.push_back(name);
    if (names_.size() < 2 * limit_) return;
    std::ranges::nth_element(names_, names_.begin() + static_cast<std::ptrdiff_t>(limit_) - 1);
    names_.resize(limit_);
    trimmed_ = true;
  }

  std::vector<std::string> Take() {
    boost::sort::spreadsort::string_sort(names_.begin(), names_.end());
    names_.resize(std::min(names_.size(), limit_));
    return {names_.begin(), names_.end()};
  }

 private:
  std::size_t limit_;
  bool trimmed_ = false;
  std::vector<std::string_view> names_;
};

/// False if the node is as it was. Data inputs are set one by one, which spares the attributes.
bool WriteChanges(Draft& draft, VertexId node, Batch& edit) {
  const std::span<const Edge> before = draft.graph().Inputs(node);
  const std::span<const Edge> after = draft.Inputs(node);
  const auto same_slot = [](const Edge& old, const Edge& now) {
    return old.kind == now.kind && (old.kind == EdgeKind::kData || old.source == now.source);
  };
  if (draft.HasNewDefinition(node) || !std::ranges::equal(before, after, same_slot)) {
    edit.Put(draft.Write(node));
    return true;
  }
  bool changed = false;
  for (std::uint32_t slot = 0; slot < after.size(); ++slot) {
    if (before[slot].endpoint() == after[slot].endpoint()) continue;
    std::string scratch;
    edit.Connect(draft.Spell(after[slot], scratch), draft.Name(node), slot);
    changed = true;
  }
  return changed;
}

void ReportProtections(Job& job, RewriteReport& report) {
  std::vector<bool> seen(job.draft.capacity());
  FirstNames first(job.options.report_limit);
  std::erase_if(job.protections, [&](const auto& protection) {
    const VertexId node = protection.first;
    if (!job.draft.Has(node) || seen[Index(node)]) return true;
    seen[Index(node)] = true;
    first.Add(job.draft.Name(node));
    return false;
  });
  report.protected_count = job.protections.size();
  for (std::string& name : first.Take()) report.protections.push_back({std::move(name), ""});
  for (const auto& [node, reason] : job.protections) {
    const std::string_view name = job.draft.Name(node);
    if (report.protections.empty() || name > report.protections.back().node) continue;
    std::ranges::lower_bound(report.protections, name, {}, [](const Protection& each) {
      return std::string_view(each.node);
    })->reason = reason.Text();
  }
}

}  // namespace

Rewrite Conclude(Job& job) {
  Draft& draft = job.draft;
  Rewrite rewrite;
  Batch& edit = rewrite.edit;
  RewriteReport& report = rewrite.report;
  constexpr std::size_t kBytesPerVertex = 48;
  edit.Reserve(kBytesPerVertex * draft.capacity());
  EditSignatures(job, rewrite);

  FirstNames removed(job.options.report_limit);
  FirstNames added(job.options.report_limit);
  std::vector<VertexId> edited;
  ReserveHuge(edited, draft.capacity());
  for (std::uint32_t i = 1; i < draft.capacity(); ++i) {
    if (draft.HasNewInputs(VertexId{i}) || draft.HasNewDefinition(VertexId{i}))
      edited.push_back(VertexId{i});
  }
  ForEachOf(draft.graph(), edited, [&](VertexId node) {
    if (draft.IsAdded(node)) {
      if (!draft.Has(node)) return;
      edit.Put(draft.Write(node));
      added.Add(draft.Name(node));
      ++report.added_count;
    } else if (draft.IsRemoved(node)) {
      edit.Remove(draft.Name(node));
      ++report.removed_count;
      removed.Add(draft.Name(node));
    } else if (WriteChanges(draft, node, edit)) {
      ++report.rewired_count;
    }
  });
  FirstNames functions(job.options.report_limit);
  for (const VertexId function : draft.graph().All(VertexKind::kFunction)) {
    if (draft.library().IsEdited(function)) edit.PutFunction(draft.library().Text(function));
  }
  for (const VertexId function : FindUnusedFunctions(job)) {
    edit.RemoveFunction(draft.graph().Name(function));
    functions.Add(draft.graph().Name(function));
    ++report.removed_function_count;
  }

  report.changed = !edit.empty();
  report.nodes_before = draft.graph().Count(VertexKind::kNode);
  report.nodes_after = draft.node_count();
  report.removed = removed.Take();
  report.added = added.Take();
  report.removed_functions = functions.Take();
  ReportProtections(job, report);
  return rewrite;
}

}  // namespace phasor::rewrite
