#include "engine/lineage/precise/op_flow.h"

#include <algorithm>
#include <array>
#include <map>

#include "engine/base/components.h"
#include "engine/lineage/op_digest.h"

namespace phasor {
namespace {

/// These take a handle, and leave what is behind it as it was.
constexpr auto kReadingOps = std::to_array<std::string_view>(
    {"ReadVariable", "ResourceGather", "VariableShape", "Initialized", "LookupTableFind",
     "LookupTableSize", "LookupTableExport", "BoostedTreesPredict", "GetBucketBoundaries"});

/// These reach state without a handle.
constexpr auto kWorldlyOps =
    std::to_array<std::string_view>({"PyFunc", "File", "Save", "Restore", "Session", "Send", "Recv",
                                     "TensorArray", "StringHandle", "Dataset"});

}  // namespace

OpFlow::Traits OpFlow::Classify(const tf::OpFacts& facts) {
  static const std::map<std::string_view, Form> forms = {{"IdentityN", Form::kIdentityN},
                                                         {"PartitionedCall", Form::kCall},
                                                         {"If", Form::kIf},
                                                         {"StatefulPartitionedCall", Form::kCall},
                                                         {"StatelessIf", Form::kIf},
                                                         {"_If", Form::kIf},
                                                         {"Case", Form::kCase},
                                                         {"StatelessCase", Form::kCase},
                                                         {"While", Form::kWhile},
                                                         {"StatelessWhile", Form::kWhile},
                                                         {"_While", Form::kWhile}};
  const auto known = forms.find(facts.name);
  const Form form = known == forms.end() ? Form::kOpaque : known->second;
  if (Mentions(facts.name, kReadingOps)) return {form, Access::kReads};
  // A staging area is found by its shared name; a resource is only handed out under one.
  const bool shares =
      facts.FindAttr("shared_name") != nullptr &&
      (facts.outputs.empty() ||
       (!facts.outputs.front().is_ref && facts.outputs.front().type != tf::DataType::kResource));
  const bool writes =
      TakesHandle(facts) || TakesFunction(facts) || shares || Mentions(facts.name, kWorldlyOps);
  return {form, writes ? Access::kWrites : Access::kNone};
}

OpFlow::Traits OpFlow::TraitsOf(std::string_view op, const tf::OpCatalog& catalog) {
  if (const tf::OpFacts* builtin = tf::FindBuiltinOp(op)) {
    const auto [entry, added] = builtin_traits_.try_emplace(builtin);
    if (added) entry->second = Classify(*builtin);
    return entry->second;
  }
  const tf::OpFacts* facts = catalog.Find(op);
  const bool pure =
      facts != nullptr && !facts->stateful && !TakesHandle(*facts) && !TakesFunction(*facts);
  return {Form::kOpaque, pure ? Access::kNone : Access::kWrites};
}

std::vector<Flow> OpFlow::Named(tf::Definition op,
                                std::initializer_list<std::string_view> attrs) const {
  std::vector<Flow> flows;
  for (const std::string_view attr : attrs) {
    const std::vector<tf::FunctionRef> named = op.Find(attr).value_or(tf::AttrValue()).Functions();
    if (named.empty()) return {};
    for (const tf::FunctionRef& function : named) {
      const Flow* flow = functions_(function.name);
      if (flow == nullptr) return {};
      flows.push_back(*flow);
    }
  }
  return flows;
}

Flow OpFlow::Through(tf::Definition op, const tf::OpCatalog& catalog, const Inflow& in) {
  if (tf::FindBuiltinOp(op.op) == nullptr) {
    if (const Flow* callee = functions_(op.op)) return Call({callee, 1}, 0, in);
  }
  const auto [form, access] = TraitsOf(op.op, catalog);
  if (form == Form::kIdentityN) {
    std::vector<SetId> outputs = in.data;
    for (SetId& output : outputs) output = sets_.Union(output, in.control);
    return Gather(outputs, Opaque(access, in).control, in.written);
  }
  if (form == Form::kWhile) {
    const std::vector<Flow> named = Named(op, {"cond", "body"});
    if (named.size() == 2) return While(named.front(), named.back(), in);
  } else if (form != Form::kOpaque) {
    const std::vector<Flow> named = form == Form::kCall ? Named(op, {"f"})
                                    : form == Form::kCase
                                        ? Named(op, {"branches"})
                                        : Named(op, {"then_branch", "else_branch"});
    const std::size_t selectors = form == Form::kCall ? 0 : 1;
    if (!named.empty() && selectors <= in.data.size()) return Call(named, selectors, in);
  }
  return Opaque(access, in);
}

Flow OpFlow::ThroughLoop(std::span<const tf::Definition> ops, const tf::OpCatalog& catalog,
                         const Inflow& in) {
  Access access = Access::kNone;
  for (const tf::Definition op : ops) access = std::max(access, TraitsOf(op.op, catalog).access);
  return Opaque(access, in);
}

Flow OpFlow::Opaque(Access access, const Inflow& in) {
  SetId all = in.control;
  for (const SetId input : in.data) all = sets_.Union(all, input);
  if (access != Access::kNone) all = sets_.Union(all, sets_.Union(in.written, in.state));
  return {all, all, access == Access::kWrites ? all : in.written};
}

Flow OpFlow::Gather(std::span<const SetId> outputs, SetId control, SetId written) {
  SetId whole = control;
  for (const SetId output : outputs) whole = sets_.Union(whole, output);
  return {whole, control, written, store_.Intern(outputs)};
}

Flow OpFlow::Call(std::span<const Flow> branches, std::size_t selectors, const Inflow& in) {
  // What decides whether, and when, a branch runs at all.
  const SetId gate = selectors > 0 ? sets_.Union(in.control, in.data.front()) : in.control;
  std::vector<SetId> images = {sets_.Union(in.written, in.state)};
  images.insert(images.end(), in.data.begin() + selectors, in.data.end());
  SetStore::Substitutions known;
  const auto add = [&](SetId& to, SetId set) {
    to = sets_.Union(sets_.Union(to, gate), sets_.Substitute(set, images, known));
  };

  std::size_t count = 0;
  for (const Flow& branch : branches) count = std::max(count, store_[branch.outputs].size());
  std::vector<SetId> outputs(count);
  SetId control = gate;
  SetId written = in.written;
  for (const Flow& branch : branches) {
    for (std::size_t i = 0; i < count; ++i) add(outputs[i], store_.At(branch, i));
    add(control, branch.control);
    if (branch.written != SetId::kEmpty) add(written, branch.written);
  }
  return Gather(outputs, control, written);
}

// The loop's variables and the resources' state feed each other through the body and condition. One
// pass over the components of that relation finds its fixed point.
Flow OpFlow::While(const Flow& condition, const Flow& body, const Inflow& in) {
  std::vector<SetId> images = {sets_.Union(in.written, in.state)};
  images.insert(images.end(), in.data.begin(), in.data.end());
  const std::uint32_t count = images.size();

  // Each distinct set is a vertex after the elements', so that a shared one is listed only once.
  std::vector<SetId> distinct;
  boost::unordered_flat_map<SetId, std::uint32_t> vertices;
  LocalGraph feeds;
  const auto feed_from = [&](SetId set) {
    const auto [entry, added] = vertices.try_emplace(set, count + distinct.size());
    if (added) distinct.push_back(set);
    feeds.AddParent(entry->second);
  };
  const SetId goes_on = store_.At(condition, 0);
  const SetId writes = sets_.Union(condition.written, body.written);
  for (std::uint32_t element = 0; element < count; ++element) {
    feeds.AddVertex();
    if (element == kStateAtCall && writes == SetId::kEmpty) continue;
    feed_from(element == kStateAtCall ? writes : store_.At(body, element - ArgumentElement(0)));
    feed_from(goes_on);
    images[element] = sets_.Union(images[element], in.control);
  }
  for (const SetId set : distinct) {
    feeds.AddVertex();
    for (const std::uint32_t element : sets_.Elements(set)) {
      if (element < count) feeds.AddParent(element);
    }
  }
  images.resize(feeds.size());
  feeds.ForEachComponent([&](std::span<const std::uint32_t> members, bool /*cyclic*/) {
    SetId all = SetId::kEmpty;
    for (const std::uint32_t member : members) {
      all = sets_.Union(all, images[member]);
      for (std::uint32_t i = 0; i < feeds.Degree(member); ++i) {
        all = sets_.Union(all, images[feeds.Parent(member, i)]);
      }
    }
    for (const std::uint32_t member : members) images[member] = all;
  });
  images.resize(count);

  SetStore::Substitutions known;
  const SetId effects = sets_.Union(goes_on, sets_.Union(condition.control, body.control));
  const SetId control = sets_.Union(in.control, sets_.Substitute(effects, images, known));
  return Gather(std::span(images).subspan(ArgumentElement(0)), control,
                writes == SetId::kEmpty ? in.written : images[kStateAtCall]);
}

}  // namespace phasor
