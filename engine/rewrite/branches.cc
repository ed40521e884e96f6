// `branches`: takes out what constant predicates leave dead, and the choices that they settle.

#include <algorithm>
#include <format>

#include "engine/rewrite/nodes.h"
#include "engine/rewrite/passes.h"
#include "engine/rewrite/verdicts.h"
#include "engine/tensorflow/make_attr.h"
#include "engine/tensorflow/node_details.h"
#include "text/format.h"

namespace phasor::rewrite {
namespace {

using tf::OpClass;

/// The function that an If or a Case runs for this selector, as an attribute's value.
std::optional<std::string> ChosenFunction(tf::Definition node, std::int64_t selector) {
  const std::string_view attr = IsCase(node.op) ? "branches"
                                : selector != 0 ? "then_branch"
                                                : "else_branch";
  const auto functions = node.Find(attr).value_or(tf::AttrValue()).Functions();
  if (functions.empty()) return std::nullopt;
  const bool listed = selector >= 0 && selector < std::ssize(functions);
  return tf::FunctionAttr(listed ? functions[selector] : functions.back());
}

/// The nearest live nodes of its own frame that `node` waits for by way of dead ones.
std::vector<VertexId> LiveFrontier(Draft& draft, const Verdicts& verdicts, VertexId node) {
  struct Step {
    VertexId node;
    /// How many loops deeper than the starting node this node's results are.
    std::int32_t depth;
  };
  Walk<Step> steps;
  for (const Edge& input : draft.Inputs(node)) {
    if (verdicts.IsDead(input.source)) steps.Add({input.source, 0});
  }
  std::vector<VertexId> frontier;
  TensorSet seen;
  steps.Run([&](Step step) {
    const OpClass op_class = draft.TraitsOf(step.node).op_class;
    if (op_class == OpClass::kNextIteration || !seen.insert(ControlOf(step.node)).second) return;
    if (step.depth == 0 && !verdicts.IsDead(step.node)) {
      frontier.push_back(step.node);
      return;
    }
    std::int32_t depth = step.depth;
    if (op_class == OpClass::kExit) ++depth;
    if (op_class == OpClass::kEnter && --depth < 0) return;
    for (const Edge& input : draft.Inputs(step.node)) steps.Add({input.source, depth});
  });
  return frontier;
}

class Folder {
 public:
  explicit Folder(Job& job)
      : job_(job), draft_(job.draft), readers_(draft_), verdicts_(draft_, job.claims, readers_) {}

  void Run() {
    const std::vector<VertexId> nodes = draft_.Select([](VertexId) { return true; });
    std::vector<bool> pivots(draft_.capacity());
    for (const VertexId node : nodes) pivots[Index(node)] = IsNeedlessPivot(node);
    AnchorTriggers();
    for (const VertexId node : nodes) {
      if (verdicts_.IsDead(node)) continue;
      std::vector<Endpoint> inputs = draft_.CopyInputs(node);
      const auto dropped = std::erase_if(inputs, [&](Endpoint input) {
        return input.port == kControlPort &&
               (verdicts_.IsDead(input) || pivots[Index(input.vertex)]);
      });
      if (dropped != 0) Replace(node, inputs);
      Fold(node, std::move(inputs));
    }
    for (const VertexId node : nodes) {
      if (!verdicts_.IsDead(node)) continue;
      Replace(node, {});
      draft_.Remove(node);
    }
    draft_.Rewire(moved_);
  }

 private:
  /// A branch's constants wait for its pivot, which is pointless once that is always live.
  bool IsNeedlessPivot(VertexId node) const {
    const std::span<const Edge> inputs = draft_.DataInputs(node);
    return verdicts_.IsFree(node) && !inputs.empty() && verdicts_.TakenBy(inputs.front().source);
  }

  /// Only a ControlTrigger outlives all its inputs. It must still follow the writes that they did,
  /// and in a loop it needs some input, since a node without any is in the outermost frame.
  void AnchorTriggers() {
    const auto is_dead = [&](const Edge& input) { return verdicts_.IsDead(input.source); };
    const std::vector<VertexId> triggers = draft_.Select([&](VertexId node) {
      return draft_.Definition(node).op == "ControlTrigger" &&
             std::ranges::any_of(draft_.Inputs(node), is_dead);
    });
    if (triggers.empty()) return;
    const std::vector<Enclosure> enclosures = FindEnclosures(draft_);
    const std::vector<bool> follows_write = Downstream(draft_, draft_.Select([&](VertexId node) {
      return draft_.TraitsOf(node).effect == Effect::kWrites && !verdicts_.IsDead(node);
    }));
    for (const VertexId trigger : triggers) {
      const bool in_loop = enclosures[Index(trigger)] == Enclosure::kLoop;
      const bool is_awaited = std::ranges::any_of(
          readers_.Of(trigger), [&](Readers::Use use) { return !verdicts_.IsDead(use.reader); });
      if (in_loop && !is_awaited) continue;
      const std::vector<VertexId> frontier = LiveFrontier(draft_, verdicts_, trigger);
      std::vector<Endpoint> inputs = draft_.CopyInputs(trigger);
      for (const VertexId node : frontier) {
        if (follows_write[Index(node)]) inputs.push_back(ControlOf(node));
      }
      if (in_loop &&
          std::ranges::all_of(inputs, [&](Endpoint input) { return verdicts_.IsDead(input); })) {
        if (frontier.empty()) {
          Refuse(ErrorKind::kBadControlFlow,
                 "'{}' would still run in a loop that is dead; leave out the pass `branches`",
                 draft_.Name(trigger));
        }
        inputs.push_back(ControlOf(frontier.front()));
      }
      draft_.SetInputs(trigger, inputs);
    }
  }

  void Replace(VertexId node, std::span<const Endpoint> inputs) {
    for (const Edge& input : draft_.Inputs(node)) job_.lost_reader.push_back(input.source);
    draft_.SetInputs(node, inputs);
  }

  void Fold(VertexId node, std::vector<Endpoint> inputs) {
    const std::string_view op = draft_.Definition(node).op;
    const auto is_dead = [&](Endpoint input) { return verdicts_.IsDead(input); };
    if (const std::optional<std::int32_t> taken = verdicts_.TakenBy(node)) {
      FoldSwitch(node, *taken, std::move(inputs));
    } else if (draft_.TraitsOf(node).op_class == OpClass::kMerge) {
      if (std::ranges::any_of(inputs, is_dead)) FoldMerge(node, inputs);
    } else if ((IsIf(op) || IsCase(op)) && !draft_.DataInputs(node).empty()) {
      FoldChoice(node, std::move(inputs));
    }
  }

  /// The selector may still say when, and whether, the node runs.
  void DropSelector(std::vector<Endpoint>& inputs, std::ptrdiff_t slot) {
    const Endpoint selector = inputs[slot];
    inputs.erase(inputs.begin() + slot);
    if (!verdicts_.IsFree(selector.vertex)) inputs.push_back(ControlOn(draft_, selector));
  }

  void FoldSwitch(VertexId node, std::int32_t taken, std::vector<Endpoint> inputs) {
    std::optional<Reason> named;
    for (const Claim& claim : job_.claims.On(node)) {
      if (verdicts_.IsDead(claim.tensor)) job_.dead.insert(claim.tensor);
      if (claim.tensor.port == taken && taken != 0) named = claim.reason;
    }
    const std::optional<tf::DataType> type = draft_.TypeOf({node, taken});
    if (named) job_.Protect(node, *named);
    if (named || !type) return;
    const tf::Definition before = draft_.Definition(node);
    NewNode identity = Identity(*type, before.Device());
    if (before.op == "RefSwitch") identity.op = "RefIdentity";
    DropSelector(inputs, 1);
    draft_.Redefine(node, identity);
    Replace(node, inputs);
    if (taken != 0) moved_[{node, taken}] = {node, 0};
  }

  void FoldMerge(VertexId node, const std::vector<Endpoint>& inputs) {
    std::vector<Endpoint> live;
    std::vector<std::size_t> slots;
    for (std::size_t slot = 0; slot < inputs.size(); ++slot) {
      if (verdicts_.IsDead(inputs[slot])) continue;
      live.push_back(inputs[slot]);
      if (inputs[slot].port != kControlPort) slots.push_back(slot);
    }
    const tf::Definition before = draft_.Definition(node);
    const std::optional<tf::DataType> type = draft_.TypeOf({node, 0});
    const NewNode narrowed = {before.op == "_XlaMerge" ? "Merge" : before.op,
                              tf::WithAttr(before, "N", tf::IntAttr(std::ssize(slots)))};
    const bool index_is_read = job_.claims.IsFetched({node, 1}) ||
                               std::ranges::any_of(readers_.Of(node), [&](Readers::Use use) {
                                 return use.port == 1 && !verdicts_.IsDead(use.reader);
                               });
    if (index_is_read && type) {
      // The inputs have moved up, so a table turns the new index into the old.
      const VertexId merge = draft_.Add(std::format("{}/live", draft_.Name(node)), narrowed, live);
      live = {{merge, 0}, AddLookup({merge, 1}, slots)};
      draft_.Redefine(node, PassThrough({{*type, tf::DataType::kInt32}}, before.Device()));
    } else if (live.size() == 1 && type) {
      // With a control input it stays a Merge, which runs even if that input is dead.
      NewNode identity = Identity(*type, before.Device());
      if (before.op == "RefMerge") identity.op = "RefIdentity";
      draft_.Redefine(node, identity);
    } else {
      draft_.Redefine(node, narrowed);
    }
    Replace(node, live);
  }

  Endpoint AddLookup(Endpoint index, const std::vector<std::size_t>& table) {
    const std::string_view name = draft_.Name(index.vertex);
    const VertexId values =
        draft_.Add(std::format("{}/slots", name),
                   Constant(tf::DataType::kInt32, std::format("[{}]", Join(table, ","))),
                   {{ControlOf(index.vertex)}});
    const std::string int32 = tf::TypeAttr(tf::DataType::kInt32);
    const std::string details = tf::MakeDetails(
        "", {{{"Tindices", tf::AttrValue(int32)}, {"Tparams", tf::AttrValue(int32)}}});
    return {draft_.Add(std::format("{}/slot", name), {"Gather", details}, {{{values, 0}, index}}),
            0};
  }

  /// An If or a Case becomes a call of the chosen function.
  void FoldChoice(VertexId node, std::vector<Endpoint> inputs) {
    const tf::Definition before = draft_.Definition(node);
    const std::optional<std::int64_t> selector = verdicts_.ValueOf(inputs.front());
    const auto function = selector ? ChosenFunction(before, *selector) : std::nullopt;
    if (!function) return;
    std::vector<tf::Attr> attrs = before.Attrs();
    std::erase_if(attrs,
                  [](const tf::Attr& attr) { return attr.name != "Tin" && attr.name != "Tout"; });
    attrs.push_back({"f", tf::AttrValue(*function)});
    const bool stateless = before.op.starts_with("Stateless");
    DropSelector(inputs, 0);
    draft_.Redefine(
        node, InheritPlacement(before, {stateless ? "PartitionedCall" : "StatefulPartitionedCall",
                                        tf::MakeDetails(before.Device(), attrs)}));
    Replace(node, inputs);
  }

  Job& job_;
  Draft& draft_;
  const Readers readers_;
  const Verdicts verdicts_;
  TensorMap moved_;
};

void FoldAndTidy(Job& job) {
  Draft& draft = job.draft;
  bool chooses = false;
  draft.ForEachNode([&](VertexId node) {
    const Traits traits = draft.TraitsOf(node);
    chooses |=
        traits.op_class == OpClass::kSwitch ||
        (traits.facts != nullptr && (IsIf(traits.facts->name) || IsCase(traits.facts->name)));
  });
  if (chooses) Folder(job).Run();
  RemoveOrphans(job);
}

}  // namespace

void FoldBranches(Job& job) {
  const auto has_target = [&] {
    return std::ranges::any_of(job.claims.all(), [&](const Claim& claim) {
      return claim.strength == Claim::Strength::kTarget && !job.IsGone(claim.tensor);
    });
  };
  const bool keeps = !job.options.keep.empty() && has_target();
  FoldAndTidy(job);
  if (!keeps || has_target()) return;
  // A result with none of the --keep targets cannot be what was asked for.
  Refuse(ErrorKind::kUsage, "cannot keep '{}': {} in a branch that is never taken; {}",
         Join(job.options.keep, "', '"), job.options.keep.size() == 1 ? "it is" : "each is",
         job.options.assume.empty() ? "keep another target"
                                    : "keep another target, or change --assume");
}

}  // namespace phasor::rewrite
