#include "engine/lineage/precise/op_flow.h"

#include <algorithm>
#include <array>

#include "engine/base/components.h"
#include "engine/graph/calls.h"
#include "engine/lineage/precise/state_use.h"

namespace phasor {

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
  if (op.op == "IdentityN") {
    std::vector<SetId> outputs = in.data;
    for (SetId& output : outputs) output = sets_.Union(output, in.liveness);
    return Gather(outputs, in.liveness, {}, in);
  }
  const CallForm form = CallFormOf(op.op);
  if (form == CallForm::kWhile) {
    const std::vector<Flow> named = Named(op, {"cond", "body"});
    if (named.size() == 2) return While(named.front(), named.back(), in);
  } else if (form != CallForm::kOther) {
    const std::vector<Flow> named = form == CallForm::kPlain ? Named(op, {"f"})
                                    : form == CallForm::kCase
                                        ? Named(op, {"branches"})
                                        : Named(op, {"then_branch", "else_branch"});
    const std::size_t selectors = form == CallForm::kPlain ? 0 : 1;
    if (!named.empty() && selectors <= in.data.size()) return Call(named, selectors, in);
  }
  return Opaque(op, catalog, in);
}

Flow OpFlow::ThroughLoop(std::span<const tf::Definition> ops, const tf::OpCatalog& catalog,
                         const Inflow& in) {
  SetId all = UnionOfInputs(in);
  bool writes = false;
  for (const tf::Definition op : ops) {
    const StateUse use = UseOfState(op, catalog);
    if (use.makes_handle || use.reads_outside || use.writes_outside) {
      all = sets_.Union(all, sets_.Single(kOutside));
    }
    writes |= use.writes();
  }
  const std::array write = {all, all};
  return {.whole = all, .liveness = all, .writes = writes ? store_.Intern(write) : ListId::kNone};
}

SetId OpFlow::UnionOfInputs(const Inflow& in) {
  SetId all = in.liveness;
  for (const SetId input : in.data) all = sets_.Union(all, input);
  return all;
}

Flow OpFlow::Opaque(tf::Definition op, const tf::OpCatalog& catalog, const Inflow& in) {
  Flow flow = {.whole = UnionOfInputs(in), .liveness = in.liveness};
  if (op.op == "NoOp") flow.whole = sets_.Union(flow.whole, in.awaited);
  if (tf::ClassOf(op.op) == tf::OpClass::kSwitch && !in.data.empty()) {
    flow.liveness = sets_.Union(flow.liveness, in.data.back());
  }
  const StateUse use = UseOfState(op, catalog);
  if (use.makes_handle) flow.whole = sets_.Union(flow.whole, sets_.Single(in.own));
  if (use.reads_outside) flow.whole = sets_.Union(flow.whole, sets_.Single(kOutside));
  if (!use.writes()) return flow;
  SetId handles = use.writes_outside ? sets_.Single(kOutside) : SetId::kEmpty;
  for (std::size_t slot = 0; slot < in.data.size() && use.writes_handles; ++slot) {
    if (MayTakeHandleAt(catalog.Find(op.op), slot)) handles = sets_.Union(handles, in.data[slot]);
  }
  flow.writes = store_.Intern(std::array{handles, flow.whole});
  return flow;
}

Flow OpFlow::Gather(std::span<const SetId> outputs, SetId whole, std::span<const SetId> writes,
                    const Inflow& in) {
  for (const SetId output : outputs) whole = sets_.Union(whole, output);
  return {.whole = whole,
          .liveness = in.liveness,
          .writes = store_.Intern(writes),
          .outputs = store_.Intern(outputs)};
}

Flow OpFlow::Call(std::span<const Flow> branches, std::size_t selectors, const Inflow& in) {
  // What decides whether a branch runs at all.
  const SetId gate = selectors > 0 ? sets_.Union(in.liveness, in.data.front()) : in.liveness;
  std::vector<SetId> images = {sets_.Single(kOutside)};
  images.insert(images.end(), in.data.begin() + selectors, in.data.end());
  SetStore::Substitutions known;
  const auto add = [&](SetId& to, SetId set) {
    to = sets_.Union(sets_.Union(to, gate), sets_.Substitute(set, images, known));
  };

  std::size_t count = 0;
  for (const Flow& branch : branches) count = std::max(count, store_[branch.outputs].size());
  std::vector<SetId> outputs(count);
  std::vector<SetId> writes;
  SetId whole = gate;
  for (const Flow& branch : branches) {
    for (std::size_t i = 0; i < count; ++i) add(outputs[i], store_.At(branch, i));
    add(whole, branch.whole);
    for (std::span<const SetId> rest = store_[branch.writes]; !rest.empty();
         rest = rest.subspan(2)) {
      writes.push_back(sets_.Substitute(rest[0], images, known));
      add(writes.emplace_back(), rest[1]);
    }
  }
  return Gather(outputs, whole, writes, in);
}

// The loop's variables feed each other through the body and condition. One pass over the
// components of that relation finds its fixed point.
Flow OpFlow::While(const Flow& condition, const Flow& body, const Inflow& in) {
  std::vector<SetId> images = {sets_.Single(kOutside)};
  images.insert(images.end(), in.data.begin(), in.data.end());
  std::vector<SetId> handles = images;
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
  const auto next = [&](std::uint32_t element) {
    return store_.At(body, element - ArgumentElement(0));
  };
  const SetId goes_on = store_.At(condition, 0);
  for (std::uint32_t element = 0; element < count; ++element) {
    feeds.AddVertex();
    if (element == kOutside) continue;
    feed_from(next(element));
    feed_from(goes_on);
    images[element] = sets_.Union(images[element], in.liveness);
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

  // A handle that the body passes on is the same one at each turn, however many there are.
  for (std::uint32_t element = ArgumentElement(0); element < count; ++element) {
    if (next(element) != sets_.Single(element)) handles[element] = images[element];
  }
  SetStore::Substitutions known;
  SetStore::Substitutions known_handles;
  const auto at_any_turn = [&](SetId set) {
    return sets_.Union(in.liveness, sets_.Substitute(sets_.Union(set, goes_on), images, known));
  };
  std::vector<SetId> writes;
  for (const ListId list : {condition.writes, body.writes}) {
    for (std::span<const SetId> rest = store_[list]; !rest.empty(); rest = rest.subspan(2)) {
      writes.push_back(sets_.Substitute(rest[0], handles, known_handles));
      writes.push_back(at_any_turn(rest[1]));
    }
  }
  return Gather(std::span(images).subspan(ArgumentElement(0)),
                at_any_turn(sets_.Union(condition.whole, body.whole)), writes, in);
}

}  // namespace phasor
