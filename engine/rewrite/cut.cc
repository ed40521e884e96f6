// `--cut`: an inner tensor becomes an input.
#include <algorithm>

#include "engine/rewrite/flow.h"
#include "engine/rewrite/nodes.h"
#include "engine/rewrite/passes.h"
#include "engine/tensorflow/make_attr.h"

namespace phasor::rewrite {
namespace {

/// An unknown op does not tell its result's type, but a reader's description may.
std::optional<tf::DataType> TypeAsRead(Draft& draft, const Readers& readers, Endpoint tensor) {
  for (const auto [reader, port] : readers.Of(tensor.vertex)) {
    const tf::OpFacts* facts = draft.TraitsOf(reader).facts;
    if (facts == nullptr || port != tensor.port) continue;
    tf::OpFacts inputs_as_outputs = *facts;
    inputs_as_outputs.outputs = facts->inputs;
    const std::span<const Edge> inputs = draft.Inputs(reader);
    const auto slot = std::ranges::find(inputs, tensor, &Edge::endpoint) - inputs.begin();
    const auto type =
        inputs_as_outputs.OutputType(draft.Definition(reader), static_cast<std::int32_t>(slot));
    if (type) return type;
  }
  return std::nullopt;
}

NewNode PlaceholderFor(Draft& draft, const Readers& readers, Endpoint tensor) {
  std::optional<tf::DataType> type = draft.TypeOf(tensor);
  if (!type) type = TypeAsRead(draft, readers, tensor);
  if (!type) {
    Refuse(ErrorKind::kUsage,
           "cannot cut at '{}': neither its {} nor a reader tells its type; cut at another tensor",
           draft.Name(tensor), draft.Definition(tensor.vertex).op);
  }
  const auto dims = draft.ShapeOf(tensor);
  const std::string dtype = tf::TypeAttr(*type);
  const std::string shape = dims ? tf::ShapeAttr(*dims) : tf::UnknownShapeAttr();
  const std::array<tf::Attr, 2> attrs = {
      {{"dtype", tf::AttrValue(dtype)}, {"shape", tf::AttrValue(shape)}}};
  return {"Placeholder", tf::MakeDetails("", attrs)};
}

/// True if the node's other outputs are neither read nor named, so that it can become the input.
bool CanTakeItsPlace(Job& job, const Readers& readers, Endpoint tensor) {
  bool others = tensor.port != 0;
  for (const Readers::Use use : readers.Of(tensor.vertex)) others |= use.port > 0;
  for (const Claim& claim : job.claims.On(tensor.vertex)) others |= claim.tensor.port > 0;
  return !others;
}

void RefuseIfRunAlone(Job& job) {
  Draft& draft = job.draft;

  std::vector<bool> is_new_input(draft.capacity());
  for (const Job::Cut& cut : job.cuts) {
    is_new_input[Index(cut.placeholder)] = !job.claims.IsFed(cut.placeholder);
  }
  Walk<VertexId> walk(draft.capacity());
  for (const Claim& claim : job.claims.all()) {
    if (claim.strength != Claim::Strength::kRunsAlone || !draft.Has(claim.tensor.vertex)) continue;
    walk.AddOnce(claim.tensor.vertex);
    WalkUpstream(draft, walk, [&](VertexId node) {
      if (!is_new_input[Index(node)]) return;
      const Job::Cut& cut = *std::ranges::find(job.cuts, node, &Job::Cut::placeholder);
      Refuse(
          ErrorKind::kInUse,
          "cannot cut at '{}': '{}' needs it, and {}; give that up with --drop-signature, or cut "
          "elsewhere",
          draft.Name(cut.tensor), draft.Name(claim.tensor.vertex), claim.reason.Text());
    });
  }
}

void RefuseIfMisread(Draft& draft, const Job::Cut& cut) {
  const std::vector<bool> after = Downstream(draft, {&cut.placeholder, 1});
  draft.ForEachNode([&](VertexId node) {
    if (!after[Index(node)]) return;
    const Traits traits = draft.TraitsOf(node);
    if (cut.in_branch && traits.op_class == tf::OpClass::kMerge) {
      Refuse(
          ErrorKind::kBadControlFlow,
          "cannot cut at '{}': it is inside a branch, so '{}' would get a value from both sides; "
          "cut before the Switch or after the Merge",
          draft.Name(cut.tensor), draft.Name(node));
    }
    if (!cut.was_ref || traits.facts == nullptr) return;
    const std::span<const Edge> inputs = draft.DataInputs(node);
    for (std::size_t i = 0; i < std::min(inputs.size(), traits.facts->inputs.size()); ++i) {
      if (inputs[i].source != cut.placeholder || !traits.facts->inputs[i].is_ref) continue;
      Refuse(ErrorKind::kInUse,
             "cannot cut at '{}': '{}' takes it as a ref; cut at a tensor that reads it instead",
             draft.Name(cut.tensor), draft.Name(node));
    }
  });
}

}  // namespace

void MakeCuts(Job& job, std::span<const Job::Entry> cuts) {
  if (cuts.empty()) return;
  Draft& draft = job.draft;
  const std::vector<Enclosure> enclosures = FindEnclosures(draft);
  const Readers readers(draft);
  // All are judged before any is made, since a cut hides what is upstream of it.
  const std::size_t first = job.cuts.size();
  std::vector<NewNode> placeholders;
  for (const Job::Entry& entry : cuts) {
    const Endpoint tensor = {entry.tensor.vertex, std::max(entry.tensor.port, 0)};
    if (!job.overridden.insert(tensor).second) continue;
    const Enclosure enclosure = enclosures[Index(tensor.vertex)];
    if (enclosure == Enclosure::kLoop && job.options.protect) {
      Refuse(ErrorKind::kBadControlFlow,
             "cannot cut at '{}': it is inside a loop; cut before an Enter or after an Exit",
             draft.Name(tensor));
    }
    placeholders.push_back(PlaceholderFor(draft, readers, tensor));
    job.cuts.push_back(
        {tensor, tensor.vertex, draft.IsRef(tensor), enclosure == Enclosure::kBranch, entry});
  }
  TensorMap moved;
  for (std::size_t i = 0; i < placeholders.size(); ++i) {
    Job::Cut& cut = job.cuts[first + i];
    const VertexId node = cut.tensor.vertex;
    if (!CanTakeItsPlace(job, readers, cut.tensor)) {
      const std::string name = std::format("{}_{}", draft.Name(node), cut.tensor.port);
      cut.placeholder = draft.Add(name, placeholders[i]);
      moved[cut.tensor] = {cut.placeholder, 0};
      continue;
    }
    if (draft.TraitsOf(node).op_class != tf::OpClass::kPlaceholder) {
      draft.Redefine(node, placeholders[i]);
    }
    if (!draft.Inputs(node).empty()) draft.SetInputs(node, {});
  }
  draft.Rewire(moved);
}

void CheckCuts(Job& job) {
  if (job.cuts.empty() || !job.options.protect) return;
  RefuseIfRunAlone(job);
  for (const Job::Cut& cut : job.cuts) {
    if (job.draft.Has(cut.placeholder) && (cut.was_ref || cut.in_branch)) {
      RefuseIfMisread(job.draft, cut);
    }
  }
}

}  // namespace phasor::rewrite
