#include "engine/edit/signature_editor.h"

#include <set>

#include "engine/base/sorted.h"
#include "engine/graph/file_digest.h"
#include "engine/graph/initializers.h"
#include "engine/graph/names.h"

namespace phasor {
namespace {

/// Outputs and initializers may be nodes. Everywhere else, `n` means `n:0`.
std::int32_t BarePort(VertexKind entry) {
  return entry == VertexKind::kOutput || entry == VertexKind::kInitializer ? kControlPort : 0;
}

std::string_view SignatureKey(VertexKind entry) {
  switch (entry) {
    case VertexKind::kInput:
      return "inputs";
    case VertexKind::kOutput:
      return "outputs";
    case VertexKind::kReplacement:
      return "replacements";
    case VertexKind::kInitializer:
      return "table_initializers";
    case VertexKind::kCapture:
      return "captures";
    default:
      return "digests";
  }
}

bool NamesPort(const Entry& entry) {
  return entry.kind == VertexKind::kDigest && entry.name.starts_with('@');
}

}  // namespace

bool IsDataDigest(const Graph& graph, VertexId digest) {
  if (graph.Find(VertexKind::kFeed, graph.Anchor(digest)) == VertexId::kNone) return false;
  return SourceOf(graph[digest]) == EntrySource::kDeclared || !IsFileDigest(graph.Text(digest));
}

std::vector<std::string> FitToComponents(std::vector<std::string> digests, std::size_t count) {
  if (digests.size() == count) return digests;
  std::string all;
  for (const std::string& digest : std::set(digests.begin(), digests.end())) {
    all += all.empty() ? digest : " " + digest;
  }
  return {count, all};
}

void SignatureEditor::SetAsideDigests(VertexId input) {
  if (graph_.Count(VertexKind::kDigest) == 0) return;
  Entry record = {.kind = VertexKind::kDigest, .name = graph_.Name(input)};
  bool any = false;
  for (const Edge& component : graph_.Edges(input)) {
    const VertexId digest = graph_.Find(VertexKind::kDigest, component.endpoint());
    const bool follows = digest != VertexId::kNone && IsDataDigest(graph_, digest);
    record.tensors.push_back(follows ? graph_.Text(digest) : "");
    any |= follows;
  }
  if (any) absent_.Add(record);
}

void SignatureEditor::BringBackDigests() {
  for (const std::string& name : declared_inputs_) {
    const VertexId input = graph_.Find(VertexKind::kInput, name);
    if (input == VertexId::kNone || !absent_.Has(VertexKind::kDigest, name)) continue;
    const std::vector<std::string> tensors = NamesOf(graph_, graph_.Edges(input));
    const auto digests = FitToComponents(absent_.DigestsOf(name), tensors.size());
    absent_.Remove(VertexKind::kDigest, name);
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      if (digests[i].empty() || Find(VertexKind::kDigest, tensors[i]) != VertexId::kNone) continue;
      DeclareNow({.kind = VertexKind::kDigest,
                  .name = tensors[i],
                  .text = digests[i],
                  .source = EntrySource::kDeclared});
    }
  }
}

Link SignatureEditor::Mention(VertexKind entry, std::string_view name) {
  const Link link = nodes_.LinkTo(name);
  const std::int32_t port = TensorName::Parse(name).port.value_or(BarePort(entry));
  if (port == kControlPort && BarePort(entry) != kControlPort) {
    Refuse(ErrorKind::kBadEdit, "the signature's {} take tensors, such as '{}:0', and not '{}'",
           SignatureKey(entry), graph_.Name(link.source), name);
  }
  return Link{link.source, port, EdgeKind::kMention};
}

VertexId SignatureEditor::Find(VertexKind kind, std::string_view name) const {
  if (!IsAnchored(kind)) return graph_.Find(kind, name);
  const auto [node, port] = TensorName::Parse(name);
  return graph_.Find(kind,
                     Endpoint{graph_.Find(VertexKind::kNode, node), port.value_or(BarePort(kind))});
}

std::vector<std::string> SignatureEditor::TensorsOf(std::string_view target) const {
  if (!target.starts_with('@')) return {std::string(target)};
  const std::string_view name = target.substr(1);
  for (const VertexKind kind : {VertexKind::kInput, VertexKind::kOutput}) {
    const VertexId port = graph_.Find(kind, name);
    if (port != VertexId::kNone) return NamesOf(graph_, graph_.Edges(port));
  }
  Refuse(ErrorKind::kUnknownNode, "a digest names '{}', but there is no such input or output{}",
         target, HintFor(graph_, VertexKind::kInput, name, "; `phasor signature` lists them"));
}

bool SignatureEditor::SetSource(VertexId id, EntrySource source) {
  if (SourceOf(graph_[id]) == source) return false;
  graph_.SetFlags(id, std::uint32_t{std::to_underlying(source)} << 8);
  return true;
}

bool SignatureEditor::Write(VertexId id, DefinitionId text) {
  const VertexKind kind = graph_.Kind(id);
  bool changed = graph_[id].definition != text;
  graph_.Define(id, text);
  const std::uint32_t first = IsAnchored(kind) ? 1 : 0;
  if (kind != VertexKind::kInitializer) {
    changed |= graph_.Splice(id, first, graph_[id].edge_count - first, links_);
  }
  if (changed && kind == VertexKind::kInput) {
    RemoveRoles(id);
    for (std::size_t i = 0; i < links_.size(); ++i) {
      AddRole(VertexKind::kFeed, links_[i].endpoint(), id, static_cast<std::int32_t>(i));
    }
  }
  return changed;
}

SignatureEditor::Declared SignatureEditor::Declare(VertexKind kind, std::string_view name,
                                                   Endpoint tensor) {
  const VertexId id = graph_.Intern(kind, name);
  links_.assign({Link{tensor.vertex, tensor.port, EdgeKind::kMention}});
  bool changed = Write(id, DefinitionId::kNone);
  changed |= SetSource(id, EntrySource::kFile);
  graph_.changes().signature |= changed;
  return {id, changed};
}

SignatureEditor::Declared SignatureEditor::Declare(const Entry& entry) {
  if (entry.source == EntrySource::kAbsent) return {VertexId::kNone, absent_.Add(entry)};
  if (!NamesPort(entry)) return DeclareNow(entry);
  named_digests_[std::string(entry.name)] = {std::string(entry.text), entry.source};
  return {VertexId::kNone, true};
}

SignatureEditor::Declared SignatureEditor::DeclareNow(const Entry& entry) {
  const bool anchored = IsAnchored(entry.kind);
  if (!anchored && (entry.name.empty() || entry.tensors.empty())) {
    Refuse(ErrorKind::kBadEdit, "'{}' in the signature's {} needs a name and at least one tensor",
           entry.name, SignatureKey(entry.kind));
  }
  const std::uint32_t count_before = graph_.Count(entry.kind);
  const VertexId id = anchored
                          ? graph_.Intern(entry.kind, Mention(entry.kind, entry.name).endpoint())
                          : graph_.Intern(entry.kind, entry.name);
  // An analyzer that is spelled as its default is stored as the default.
  const bool is_default =
      entry.kind == VertexKind::kReplacement && entry.text == NameOf(graph_, id);
  const DefinitionId text = graph_.definitions().Intern({.details = is_default ? "" : entry.text});
  links_.clear();
  for (const std::string_view tensor : entry.tensors) {
    links_.push_back(Mention(entry.kind, tensor));
    if (anchored) links_.back().kind = EdgeKind::kData;
  }
  if (entry.kind == VertexKind::kInput && entry.source == EntrySource::kDeclared) {
    if (!std::ranges::equal(graph_.Edges(id), links_, {}, &Edge::endpoint, &Link::endpoint)) {
      SetAsideDigests(id);
    }
    declared_inputs_.emplace_back(entry.name);
  }
  bool changed = Write(id, text) || graph_.Count(entry.kind) != count_before;
  if (changed && anchored) roles_changed_.push_back(graph_.Anchor(id).vertex);
  const bool by_user = entry.source == EntrySource::kDeclared;
  // A load that repeats a digest changes nothing, whoever wrote it first.
  if (changed || by_user || entry.kind != VertexKind::kDigest)
    changed |= SetSource(id, entry.source);
  if (by_user && entry.kind != VertexKind::kDigest) absent_.Remove(entry.kind, NameOf(graph_, id));
  if (entry.move_to_end && graph_[id].next != VertexId::kNone) {
    graph_.MoveToEnd(id);
    changed = true;
  }
  graph_.changes().signature |= changed;
  return {id, changed};
}

void SignatureEditor::RetractNamedDigest(std::string_view target) {
  bool found = named_digests_.erase(std::string(target)) > 0;
  found |= absent_.Remove(VertexKind::kDigest, target.substr(1));
  if (found && graph_.Find(VertexKind::kInput, target.substr(1)) == VertexId::kNone) return;
  for (const std::string& tensor : TensorsOf(target)) {
    const VertexId id = Find(VertexKind::kDigest, tensor);
    if (id != VertexId::kNone) Erase(id);
    found |= id != VertexId::kNone;
  }
  if (found) return;
  Refuse(ErrorKind::kBadEdit, "'{}' has no digest to retract; `phasor signature` lists them",
         target);
}

void SignatureEditor::Retract(const Entry& entry) {
  if (entry.source == EntrySource::kAbsent) return void(absent_.Remove(entry.kind, entry.name));
  if (NamesPort(entry)) return RetractNamedDigest(entry.name);
  const VertexId id = Find(entry.kind, entry.name);
  if (id == VertexId::kNone) {
    Refuse(ErrorKind::kBadEdit, "the signature's {} have no '{}' to retract{}",
           SignatureKey(entry.kind), entry.name,
           HintFor(graph_, entry.kind, entry.name, "; `phasor signature` lists them"));
  }
  // A derived digest stands for files, so each load must bring it back.
  const bool derived =
      graph_.settings().signature_pinned == 0 && SourceOf(graph_[id]) == EntrySource::kFile;
  if (entry.source == EntrySource::kDeclared && derived && entry.kind != VertexKind::kDigest) {
    absent_.Add({.kind = entry.kind, .name = NameOf(graph_, id)});
  }
  if (entry.kind == VertexKind::kInput) SetAsideDigests(id);
  Erase(id);
}

void SignatureEditor::Erase(VertexId id) {
  if (IsAnchored(graph_.Kind(id))) roles_changed_.push_back(graph_.Anchor(id).vertex);
  if (!IsStandIn(graph_.Kind(id))) RemoveRoles(id);
  graph_.Erase(id);
  graph_.changes().signature = true;
}

void SignatureEditor::SetFunctionGraph(bool function_graph) {
  if ((graph_.settings().function_graph != 0) == function_graph) return;
  graph_.EditSettings().function_graph = function_graph ? 1 : 0;
  for (const VertexId feed : graph_.All(VertexKind::kFeed)) {
    roles_changed_.push_back(graph_.Anchor(feed).vertex);
  }
}

void SignatureEditor::AddRole(VertexKind stand_in, Endpoint anchor, VertexId entry,
                              std::int32_t index) {
  const VertexId id = graph_.Intern(stand_in, anchor);
  const Link role = {entry, index, EdgeKind::kRole};
  graph_.Splice(id, graph_[id].edge_count, 0, {&role, 1});
  roles_changed_.push_back(anchor.vertex);
}

void SignatureEditor::RemoveRoles(VertexId entry) {
  while (graph_[entry].first_reader != EdgeId::kNone) {
    const Edge& role = graph_[graph_[entry].first_reader];
    roles_changed_.push_back(graph_.Anchor(role.reader).vertex);
    graph_.Splice(role.reader, graph_.SlotOf(role), 1, {});
  }
}

void SignatureEditor::SyncInitializer(VertexId initializer) {
  RemoveRoles(initializer);
  const VertexId op = graph_.Anchor(initializer).vertex;
  const InitializerForm form = FormOf(graph_, initializer);
  const std::uint32_t handle = HandleSlot(graph_.Definition(op));
  const std::vector<Link> edges(graph_.Edges(op).begin(), graph_.Edges(op).end());
  links_.clear();
  for (std::uint32_t slot = 0; slot < edges.size() && form != InitializerForm::kBad; ++slot) {
    Link link = edges[slot];
    const bool data = link.kind == EdgeKind::kData;
    if (data && (slot == handle || form == InitializerForm::kCallResult)) {
      AddRole(VertexKind::kTable, {link.source, kControlPort}, initializer,
              static_cast<std::int32_t>(slot));
    }
    if (link.kind == EdgeKind::kCall) link.kind = EdgeKind::kUses;
    if (!data || slot != handle) links_.push_back(link);
  }
  graph_.Splice(initializer, 1, graph_[initializer].edge_count - 1, links_);
  graph_.Touch(initializer);
}

void SignatureEditor::UpdateRoles(VertexId node) {
  std::uint32_t flags = 0;
  std::vector<VertexId> idle;
  graph_.ForEachChild(node, [&](const Edge& edge) {
    const VertexKind kind = graph_.Kind(edge.reader);
    if (edge.kind == EdgeKind::kOwner) {
      if (kind != VertexKind::kReplacement && graph_[edge.reader].edge_count == 1) {
        return idle.push_back(edge.reader);
      }
      flags |= kHasStandIn;
      if (kind == VertexKind::kTable) flags |= kFilled;
      if (kind == VertexKind::kFeed && graph_.settings().function_graph != 0) {
        flags |= kMayBePlaceholder;
      }
    } else if (edge.kind == EdgeKind::kMention) {
      if (kind == VertexKind::kCapture) flags |= kCaptured | kMayBePlaceholder;
      if (kind == VertexKind::kDigest) flags |= kDigested;
      if (kind == VertexKind::kInitializer) flags |= kInitializes;
    }
  });
  for (const VertexId stand_in : idle) graph_.Erase(stand_in);
  graph_.SetFlags(node, flags);
  graph_.Reroute(node);
  graph_.Touch(node);
}

void SignatureEditor::Finish() {
  BringBackDigests();
  for (const auto& [target, digest] : named_digests_) {
    const auto& [text, source] = digest;
    for (const std::string& tensor : TensorsOf(target)) {
      DeclareNow({.kind = VertexKind::kDigest, .name = tensor, .text = text, .source = source});
    }
  }
  std::vector<VertexId> initializers;
  std::vector<VertexId> owners;
  for (const VertexId id : graph_.changes().touched) {
    if (graph_.Kind(id) == VertexKind::kInitializer) initializers.push_back(id);
    if (graph_[id].Has(kHasStandIn)) owners.push_back(id);
    if (!graph_[id].Has(kInitializes)) continue;
    graph_.ForEachChild(id, [&](const Edge& edge) {
      if (graph_.Kind(edge.reader) == VertexKind::kInitializer && !edge.IsDependency()) {
        initializers.push_back(edge.reader);
      }
    });
  }
  if (initializers.empty() && roles_changed_.empty() && owners.empty()) return;
  SortUnique(initializers);
  for (const VertexId initializer : initializers) SyncInitializer(initializer);
  graph_.changes().signature |= !roles_changed_.empty();
  SortUnique(roles_changed_);
  for (const VertexId node : roles_changed_) UpdateRoles(node);

  // A stand-in's fingerprint reads its node's definition and digests, not only its value.
  owners.insert(owners.end(), roles_changed_.begin(), roles_changed_.end());
  SortUnique(owners);
  for (const VertexId node : owners) {
    graph_.ForEachChild(node, [&](const Edge& edge) {
      if (edge.kind == EdgeKind::kOwner) graph_.Touch(edge.reader);
    });
  }
}

}  // namespace phasor
