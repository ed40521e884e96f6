#include "engine/edit/node_editor.h"

#include <format>

#include "engine/graph/names.h"

namespace phasor {
namespace {

constexpr std::size_t kMostSpellings = 1 << 16;

/// "node 'b' reads", "the input 'age' names", and so on.
std::string DescribeUse(const Graph& graph, const Edge& edge) {
  const std::string name = NameOf(graph, edge.reader);
  switch (graph.Kind(edge.reader)) {
    case VertexKind::kNode:
      return std::format("node '{}' reads", name);
    case VertexKind::kInput:
      return std::format("the signature's input '{}' names", name);
    case VertexKind::kOutput:
      return std::format("the signature's output '{}' names", name);
    case VertexKind::kReplacement:
      return std::format("the signature's replacement '{}' {}", name,
                         edge.kind == EdgeKind::kOwner ? "names" : "needs");
    case VertexKind::kCapture:
      return "the signature's captures name";
    case VertexKind::kDigest:
      return "the signature's digests name";
    default:
      return "the signature's table_initializers name";
  }
}

}  // namespace

void NodeEditor::Begin(ErrorKind malformed) {
  malformed_ = malformed;
  deferred_.clear();
  ClearScratch(removed_);
  if (!spellings_.empty()) spellings_ = {};
}

DefinitionId NodeEditor::Intern(const PreparedNode& node) {
  const tf::Definition definition = node.definition;
  DefinitionPool& pool = graph_.definitions();
  const DefinitionId pooled = pool.Find(definition, node.definition_hash);
  if (pooled != DefinitionId::kNone) return pooled;
  std::optional<Digest> spelling;
  const auto spell = [&] { return Digest::Of(definition.details, Hash64(definition.op)); };
  if (!spellings_.empty()) {
    spelling = spell();
    if (const auto known = spellings_.find(*spelling); known != spellings_.end()) {
      return known->second;
    }
  }
  const auto details =
      Attempt([&] { return tf::CanonicalDetails(definition.details, canonical_); });
  if (!details) {
    const Error& error = details.error();
    Refuse(error.kind == ErrorKind::kTooLarge ? error.kind : malformed_, "node '{}': {}",
           node.name(), error.message);
  }
  const DefinitionId id = pool.Intern({definition.op, *details});
  if (details->data() != definition.details.data() && spellings_.size() < kMostSpellings) {
    spellings_.emplace(spelling ? *spelling : spell(), id);
  }
  return id;
}

Link NodeEditor::LinkTo(const NodeMention& mention) {
  const auto [node, port] = mention.tensor;
  if (node.empty()) Refuse(malformed_, "'{}' names no node; write n, n:k or ^n", mention.text);
  const VertexId source = graph_.Intern(VertexKind::kNode, node, mention.hash);
  return Link{source, port.value_or(0), port == kControlPort ? EdgeKind::kControl : EdgeKind::kData,
              static_cast<std::uint8_t>(port == 0)};
}

void NodeEditor::AddFunctionLinks(const std::vector<FunctionUse>& uses) {
  for (const FunctionUse& use : uses) {
    links_.push_back(Link{graph_.Intern(VertexKind::kFunction, use.name), 0,
                          use.entered ? EdgeKind::kCall : EdgeKind::kUses});
  }
}

NodeEditor::Written NodeEditor::Write(VertexId id, DefinitionId definition) {
  const bool added = !graph_[id].defined();
  const bool redefined = graph_[id].definition != definition;
  graph_.Define(id, definition);
  const bool rewired = graph_.Splice(id, 0, graph_[id].edge_count, links_);
  if (added) return {id, Outcome::kAdded};
  return {id, redefined || rewired ? Outcome::kChanged : Outcome::kSame};
}

NodeEditor::Written NodeEditor::Put(std::string_view node_def) {
  prepared_.Read({&node_def, 1});
  return Put(prepared_.nodes().front());
}

NodeEditor::Written NodeEditor::Put(const PreparedNode& node) {
  const std::string_view name = node.name();
  const NodeMention& self = node.mentions.front();
  if (name.empty()) Refuse(malformed_, "a node of op '{}' has no name", node.definition.op);
  if (self.tensor.port || name.starts_with('@')) {
    Refuse(malformed_,
           "'{}' cannot be a node's name, which must not begin with ^ or @, or end like :0", name);
  }
  if (node.definition.op.empty()) Refuse(malformed_, "node '{}' has no op; give it one", name);
  const VertexId id = graph_.Intern(VertexKind::kNode, name, self.hash);
  const DefinitionId definition = Intern(node);
  links_.clear();
  for (const NodeMention& input : node.mentions.subspan(1)) {
    const Link link = LinkTo(input);
    if (!links_.empty() && link.kind < links_.back().kind) {
      Refuse(malformed_,
             "node '{}' has the data input '{}' after a control input; put control inputs last",
             name, input.text);
    }
    links_.push_back(link);
  }
  if (graph_.definitions().NamesFunctions(definition)) {
    AddFunctionLinks(FunctionsNamed(graph_.definitions()[definition]));
  }
  const Written written = Write(id, definition);
  if (!deferred_.empty()) ApplyDeferred(name, id);
  return written;
}

VertexId NodeEditor::FindDefined(std::string_view name) const {
  const VertexId id = graph_.Find(VertexKind::kNode, name);
  return graph_[id].defined() ? id : VertexId::kNone;
}

void NodeEditor::RefuseUnknown(std::string_view name, std::string_view context) const {
  Refuse(ErrorKind::kUnknownNode, "{} '{}', but there is no such node{}", context, name,
         HintFor(graph_, VertexKind::kNode, name, "; check the name, or put the node first"));
}

void NodeEditor::Remove(std::string_view name) {
  const VertexId id = FindDefined(name);
  if (id == VertexId::kNone) RefuseUnknown(name, "the edit removes");
  graph_.Undefine(id);
  removed_.push_back(id);
}

void NodeEditor::Connect(const Wire& wire) {
  const VertexId node = FindDefined(wire.to);
  node == VertexId::kNone ? void(deferred_.insert({wire.to, {wire, true}})) : Connect(wire, node);
}

void NodeEditor::Disconnect(const Wire& wire) {
  const VertexId node = FindDefined(wire.to);
  node == VertexId::kNone ? void(deferred_.insert({wire.to, {wire, false}}))
                          : Disconnect(wire, node);
}

void NodeEditor::ApplyDeferred(std::string_view name, VertexId node) {
  for (auto [at, end] = deferred_.equal_range(name); at != end; at = deferred_.erase(at)) {
    at->second.connects ? Connect(at->second.wire, node) : Disconnect(at->second.wire, node);
  }
}

// Either end may have a million edges, so this looks from the one that has fewer.
bool NodeEditor::HasControlInput(VertexId node, VertexId source) const {
  bool found = false;
  const auto look = [&](const Edge& edge) {
    found |= edge.kind == EdgeKind::kControl && edge.source == source && edge.reader == node;
  };
  if (graph_[graph_.Resolve({source, kControlPort})].reader_count < graph_[node].edge_count) {
    graph_.ForEachReader(source, look);
  } else {
    std::ranges::for_each(graph_.Inputs(node), look);
  }
  return found;
}

void NodeEditor::Connect(const Wire& wire, VertexId node) {
  const Link link = LinkTo(wire.from);
  if (link.kind == EdgeKind::kControl) {
    if (wire.slot) {
      Refuse(malformed_, "the control input '{}' cannot have a slot; leave it out", wire.from);
    }
    if (HasControlInput(node, link.source)) return;
    graph_.Splice(node, graph_.Inputs(node).size(), 0, {&link, 1});
    return;
  }
  const std::uint32_t count = graph_.DataInputs(node).size();
  const std::uint32_t slot = wire.slot.value_or(count);
  if (slot > count) {
    Refuse(malformed_, "'{}' has {} data inputs, so slot {} would leave a gap; use 0 to {}",
           wire.to, count, slot, count);
  }
  graph_.Splice(node, slot, slot < count ? 1 : 0, {&link, 1});
}

void NodeEditor::Disconnect(const Wire& wire, VertexId node) {
  const auto [name, port] = TensorName::Parse(wire.from);
  const Endpoint source = {graph_.Find(VertexKind::kNode, name), port.value_or(0)};
  if (source.vertex == VertexId::kNone) RefuseUnknown(name, "the edit disconnects");
  const std::span<const Edge> inputs = graph_.Inputs(node);
  const auto first = std::ranges::find(inputs, source, &Edge::endpoint);
  if (first == inputs.end()) {
    Refuse(malformed_, "'{}' has no input '{}'; `phasor node` shows those that it has", wire.to,
           wire.from);
  }
  links_.assign(first, inputs.end());
  std::erase_if(links_, [&](const Link& link) { return link.endpoint() == source; });
  graph_.Splice(node, first - inputs.begin(), inputs.end() - first, links_);
}

NodeEditor::Written NodeEditor::PutFunction(std::string_view function_def) {
  DefinitionPool& pool = graph_.definitions();
  const auto canonical = Attempt([&] { return tf::CanonicalFunction(function_def); });
  if (!canonical) {
    const Error& error = canonical.error();
    Refuse(error.kind == ErrorKind::kTooLarge ? error.kind : malformed_, "{}", error.message);
  }
  const VertexId id = graph_.Intern(VertexKind::kFunction, tf::FunctionName(*canonical));
  const DefinitionId definition = pool.Intern({.details = *canonical});
  if (graph_[id].definition == definition) return {id, Outcome::kSame};
  links_.clear();
  if (tf::HasNode(*canonical, [](tf::Definition node) { return !FunctionsNamed(node).empty(); })) {
    AddFunctionLinks(FunctionsNamed(tf::ParseFunction(*canonical)));
  }
  return Write(id, definition);
}

void NodeEditor::RemoveFunction(std::string_view name) {
  const VertexId id = graph_.Find(VertexKind::kFunction, name);
  if (!graph_[id].defined()) {
    Refuse(ErrorKind::kMissingFunction, "the library has no function '{}' to remove{}", name,
           HintFor(graph_, VertexKind::kFunction, name, ""));
  }
  graph_.Undefine(id);
}

void NodeEditor::RefuseUndefined(VertexId node) const {
  // Names a node or an entry that the user wrote, in preference to a feed, table or initializer
  // that only repeats its reference.
  const Edge* use = nullptr;
  const auto rank = [&](const Edge& edge) {
    const VertexKind kind = graph_.Kind(edge.reader);
    const bool echoes =
        kind > VertexKind::kReplacement || (kind == VertexKind::kInitializer && edge.IsInput());
    return std::tuple(echoes, kind, graph_[edge.reader].serial);
  };
  const auto consider = [&](const Edge& edge) {
    if (use == nullptr || rank(edge) < rank(*use)) use = &edge;
  };
  graph_.ForEachChild(node, consider);
  graph_.ForEachReader(node, consider);

  const std::string_view name = graph_.Name(node);
  const std::string user = DescribeUse(graph_, *use);
  const bool by_node = graph_.IsNode(use->reader);
  const bool loading = malformed_ == ErrorKind::kBadFile;
  if (loading && by_node) {
    Refuse(ErrorKind::kUnknownNode, "{} '{}', but the file has no such node{}", user, name,
           HintFor(graph_, VertexKind::kNode, name, "; --skip-invalid-edges drops such inputs"));
  }
  if (std::ranges::find(removed_, node) == removed_.end()) RefuseUnknown(name, user);
  if (loading) {
    Refuse(ErrorKind::kInUse,
           "the file has no node '{}', but {} it; retract that entry, or load with "
           "a signature that fits the file or with --derive-signature",
           name, user);
  }
  Refuse(ErrorKind::kInUse, "cannot remove '{}': {} it; {} first, or in the same line", name, user,
         by_node ? "disconnect or remove that node" : "retract that entry");
}

void NodeEditor::Finish() {
  if (!deferred_.empty()) RefuseUnknown(deferred_.begin()->first, "the edit changes the inputs of");
  // Erasing a vertex may add to the list.
  const std::vector<VertexId>& undefined = graph_.changes().undefined;
  for (std::size_t next = 0; next < undefined.size();) {
    const VertexId id = undefined[next++];
    if (!graph_.Exists(id) || graph_[id].defined()) continue;
    if (graph_[id].reader_count == 0) {
      graph_.Erase(id);
    } else if (graph_.IsNode(id)) {
      RefuseUndefined(id);
    }
  }
}

}  // namespace phasor
