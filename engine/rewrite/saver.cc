#include "engine/rewrite/saver.h"

#include <algorithm>
#include <format>

#include "engine/base/sorted.h"
#include "engine/graph/state_writes.h"
#include "engine/rewrite/flow.h"
#include "engine/rewrite/nodes.h"
#include "engine/rewrite/side_effects.h"
#include "engine/tensorflow/constant.h"
#include "engine/tensorflow/fields.h"
#include "engine/tensorflow/loader_steps.h"
#include "engine/tensorflow/make_attr.h"
#include "engine/tensorflow/wire.h"

namespace phasor::rewrite {
namespace {

/// The inputs of a RestoreV2 or a SaveV2.
enum SaverSlot : std::uint8_t { kPathSlot, kKeysSlot, kSlicesSlot, kFirstTensorSlot };

std::optional<std::vector<std::string_view>> ConstantStrings(tf::Definition node,
                                                             std::size_t count) {
  const auto tensor = node.Find("value").value_or(tf::AttrValue()).Tensor();
  if (node.op != "Const" || !tensor || tf::wire::FindBytes(*tensor, tf::TensorField::kContent)) {
    return std::nullopt;
  }
  std::vector<std::string_view> strings = tf::wire::AllBytes(*tensor, tf::TensorField::kString);
  // A tensor leaves out the repeats of its last value.
  strings.resize(count, strings.empty() ? "" : strings.back());
  return strings;
}

NewNode SaverOp(std::string_view op, std::string_view device,
                const std::vector<SavedSlice>& slices) {
  std::vector<tf::DataType> types(slices.size());
  std::ranges::transform(slices, types.begin(), &SavedSlice::type);
  const std::string list = tf::TypeListAttr(types);
  return {op, tf::MakeDetails(device, {{{"dtypes", tf::AttrValue(list)}}})};
}

}  // namespace

std::optional<std::vector<SavedSlice>> SlicesOf(Draft& draft, VertexId node) {
  const std::span<const Edge> inputs = draft.DataInputs(node);
  const auto types = draft.Definition(node).Find("dtypes").value_or(tf::AttrValue()).Types();
  const bool saves = draft.Definition(node).op == "SaveV2";
  if (inputs.size() != kFirstTensorSlot + (saves ? types.size() : 0)) return std::nullopt;
  const auto keys = ConstantStrings(draft.Definition(inputs[kKeysSlot].source), types.size());
  const auto parts = ConstantStrings(draft.Definition(inputs[kSlicesSlot].source), types.size());
  if (!keys || !parts) return std::nullopt;
  std::vector<SavedSlice> slices(types.size());
  for (std::size_t i = 0; i < types.size(); ++i) slices[i] = {(*keys)[i], (*parts)[i], types[i]};
  return slices;
}

Saver::Saver(Draft& draft, std::string_view meta_graph) : draft_(draft) {
  const auto find = [&](std::string_view name) {
    const Endpoint tensor = FindMentioned(draft.graph(), name);
    return draft.Has(tensor.vertex) ? tensor : Endpoint();
  };
  const tf::LoaderSteps steps = tf::ReadLoaderSteps(meta_graph);
  path_ = find(steps.checkpoint_path);
  save_ = find(steps.save_op);
  restore_ = find(steps.restore_op).vertex;
}

std::vector<VertexId> Saver::ops() const {
  std::vector<VertexId> ops = {restore_, save_.vertex};
  std::erase(ops, VertexId::kNone);
  return ops;
}

std::optional<std::vector<VertexId>> Saver::FindReaders() {
  if (path_.vertex == VertexId::kNone || restore_ == VertexId::kNone) return std::nullopt;
  const std::vector<bool> restores = Upstream(draft_, {&restore_, 1});
  const std::vector<bool> saves = Upstream(draft_, ops());
  const Readers readers(draft_);
  std::vector<VertexId> found;
  bool is_plain = true;
  Walk<VertexId> paths(draft_.capacity());
  paths.AddOnce(path_.vertex);
  paths.Run([&](VertexId path) {
    for (const auto [reader, port] : readers.Of(path)) {
      const std::string_view op = draft_.Definition(reader).op;
      if (port == kControlPort || (saves[Index(reader)] && !restores[Index(reader)])) continue;
      if (op == "Identity") {
        paths.AddOnce(reader);
      } else if (op == "RestoreV2" && SlicesOf(draft_, reader)) {
        found.push_back(reader);
      } else {
        is_plain = false;
      }
    }
  });
  SortUnique(found);
  return is_plain ? std::optional(found) : std::nullopt;
}

std::vector<Endpoint> Saver::AddLists(std::string_view name,
                                      const std::vector<SavedSlice>& slices) {
  const auto add = [&](std::string_view stem, std::string_view SavedSlice::* member) {
    std::vector<std::string_view> strings(slices.size());
    std::ranges::transform(slices, strings.begin(), member);
    const std::string tensor = tf::StringTensor({{std::ssize(strings)}}, strings);
    return Endpoint{
        draft_.Add(std::format("{}/{}", name, stem), {"Const", tf::ConstDetails("", tensor)}), 0};
  };
  return {add("keys", &SavedSlice::key), add("slices", &SavedSlice::slice)};
}

std::vector<std::string> Saver::Narrow(const std::vector<VertexId>& readers,
                                       const std::vector<bool>& needed) {
  const Readers uses(draft_);
  std::vector<std::string> keys;
  std::vector<VertexId> unneeded;
  TensorMap moved;
  for (const VertexId node : readers) {
    const std::vector<SavedSlice> all = *SlicesOf(draft_, node);
    std::vector<std::int32_t> ports;
    for (const auto [reader, port] : uses.Of(node)) {
      if (!needed[Index(reader)]) {
        unneeded.push_back(reader);
      } else if (port != kControlPort && port < std::ssize(all)) {
        ports.push_back(port);
      }
    }
    if (!needed[Index(node)]) continue;
    SortUnique(ports);
    std::vector<SavedSlice> kept = ports.empty() ? all : std::vector<SavedSlice>();
    for (const std::int32_t port : ports) {
      moved[{node, port}] = {node, static_cast<std::int32_t>(kept.size())};
      kept.push_back(all[port]);
    }
    for (const SavedSlice& slice : kept) keys.emplace_back(slice.key);
    if (kept.size() == all.size()) continue;
    std::vector<Endpoint> inputs = draft_.CopyInputs(node);
    std::ranges::copy(AddLists(draft_.Name(node), kept), inputs.begin() + kKeysSlot);
    draft_.Redefine(node, SaverOp("RestoreV2", draft_.Definition(node).Device(), kept));
    draft_.SetInputs(node, inputs);
  }
  // Removes the nodes that would read results that no longer exist.
  const std::vector<bool> goes = Downstream(draft_, unneeded);
  draft_.ForEachNode([&](VertexId node) {
    if (goes[Index(node)]) draft_.Remove(node);
  });
  draft_.Rewire(moved);
  SortUnique(keys);
  if (!keys.empty()) SaveOnly(keys, needed);
  return keys;
}

/// One SaveV2 takes the place of the old ones, and of the steps that merged their shards.
void Saver::SaveOnly(const std::vector<std::string>& keys, const std::vector<bool>& needed) {
  const auto is_needed = [&](VertexId node) {
    return Index(node) < needed.size() && needed[Index(node)];
  };
  if (!draft_.Has(save_.vertex) || save_.port != 0 || is_needed(save_.vertex)) return;
  const std::vector<bool> saves = Upstream(draft_, {&save_.vertex, 1});
  std::vector<SavedSlice> kept;
  std::vector<Endpoint> tensors;
  for (const VertexId node : draft_.Select([&](VertexId each) {
         return saves[Index(each)] && draft_.Definition(each).op == "SaveV2";
       })) {
    const auto slices = SlicesOf(draft_, node).value_or(std::vector<SavedSlice>());
    for (std::size_t i = 0; i < slices.size(); ++i) {
      if (!std::ranges::binary_search(keys, slices[i].key, std::less<>())) continue;
      kept.push_back(slices[i]);
      tensors.push_back(draft_.Inputs(node)[kFirstTensorSlot + i].endpoint());
    }
  }
  if (kept.empty()) return;
  const std::string name = std::format("{}/SaveV2", draft_.Name(save_.vertex));
  std::vector<Endpoint> inputs = {path_};
  inputs.append_range(AddLists(name, kept));
  inputs.append_range(tensors);
  const VertexId save = draft_.Add(name, SaverOp("SaveV2", "", kept), inputs);
  draft_.Redefine(save_.vertex, Identity(tf::DataType::kString, ""));
  draft_.SetInputs(save_.vertex, {{path_, ControlOf(save)}});
  DropUnneededEffects(draft_, {.whole = draft_.Select(is_needed), .loaders = {save}});
}

}  // namespace phasor::rewrite
