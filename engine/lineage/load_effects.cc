#include "engine/lineage/load_effects.h"

#include <algorithm>

#include "engine/graph/calls.h"
#include "engine/graph/initializers.h"
#include "engine/lineage/fingerprints.h"
#include "engine/lineage/python_bindings.h"
#include "engine/order/loops.h"
#include "engine/tensorflow/fields.h"
#include "engine/tensorflow/loader_steps.h"
#include "engine/tensorflow/wire.h"

namespace phasor {
namespace {

/// Returns the other digest if one is zero, so that a node with one effect has just that hash.
Digest Combine(const Digest& first, const Digest& second) {
  if (first == Digest{}) return second;
  return second == Digest{} ? first : Hasher().Add(first).Add(second).Finish();
}

/// Adds to a sum, so that the order of the parts does not count.
void AddUnordered(const Digest& part, Digest& sum) {
  sum = {sum.high + part.high, sum.low + part.low};
}

Digest HashUnordered(std::string_view tag, std::vector<Digest> digests) {
  std::ranges::sort(digests);
  return Hasher(tag).Text(BytesOfAll<Digest>(digests)).Finish();
}

}  // namespace

LoadEffects::LoadEffects(const Graph& graph, Fingerprints& fingerprints)
    : graph_(graph), fingerprints_(fingerprints), gradients_(graph, fingerprints) {
  const std::string meta_graph = graph.envelope().meta_graph_rest;
  const tf::LoaderSteps steps = tf::ReadLoaderSteps(meta_graph);
  const auto is_missing = [&](std::string_view op) {
    return !op.empty() && FindMentioned(graph, op).vertex == VertexId::kNone;
  };
  watches_all_ = is_missing(steps.restore_op) || std::ranges::any_of(steps.init_ops, is_missing);

  const std::vector<VertexId> restoring = NodesRunBy(graph, {&steps.restore_op, 1});
  const std::vector<StateWrite> restored = WritesAmong(graph, restoring);
  const std::map<VertexId, CheckpointKeys> keys = FindCheckpointKeys(graph, restored);
  const tf::ObjectGraph objects(meta_graph);
  std::vector<StateWrite> writes = NoteKeys(restored, keys, objects.size() > 0);
  Watch(restoring);

  const std::vector<VertexId> initializing = NodesRunBy(graph, steps.init_ops);
  const std::vector<StateWrite> initialized = WritesAmong(graph, initializing);
  std::vector<StateWrite> all_writes = restored;
  all_writes.append_range(initialized);
  const ResourceOpeners shared = FindSharedResources(graph, all_writes);
  has_writes_ = !all_writes.empty();
  for (const StateWrite& write : initialized) {
    // An initializer's edge reaches only the readers of its own handle, and not those that open the
    // resource by name.
    if (shared.contains(ResourceName(graph, write.holder)) || !IsCountedAlready(write)) {
      writes.push_back(write);
    }
  }
  Watch(initializing);
  HashWrites(writes, FindLooseEffects(initializing, initialized));
  NoteSharedResources(shared);

  for (const PythonBinding& binding :
       CompareBindings(graph, fingerprints, meta_graph, objects, keys)) {
    watched_.insert(binding.call);
    watches_all_ |= binding.call == VertexId::kNone || binding.difference != Digest{};
    if (binding.difference != Digest{}) Note(binding.call, binding.difference);
    for (const Edge& input : graph.DataInputs(binding.call)) watched_.insert(input.source);
  }
  NoteDefaults(meta_graph);
}

std::vector<StateWrite> LoadEffects::NoteKeys(std::span<const StateWrite> writes,
                                              const std::map<VertexId, CheckpointKeys>& keys,
                                              bool has_objects) {
  const auto weights = tf::WeightTable::Decode(graph_.envelope().weights);
  for (const auto& [holder, found] : keys) {
    if (!found.plain) continue;
    // A table's shared name ends in a counter.
    const bool is_table = graph_.Definition(holder).op.contains("Table");
    if (is_table) known_by_key_.insert(holder);
    // An object graph pairs variables with keys, and CompareBindings() checks that it agrees.
    const auto is_own = [&](const std::string& key) {
      const std::string_view name = graph_.Name(holder);
      return has_objects || name == key || name.starts_with(key + "/part_");
    };
    if (!is_table && found.keys.size() == 1 && is_own(found.keys.front())) continue;
    if (!is_table && found.keys.size() == 1 && HasDigestOf(holder, found.keys.front(), weights)) {
      continue;
    }
    Hasher hasher("checkpoint keys");
    for (const std::string& key : found.keys) hasher.Text(key);
    Note(holder, hasher.Finish());
  }
  std::vector<StateWrite> others;
  std::ranges::copy_if(writes, std::back_inserter(others),
                       [&](const StateWrite& write) { return !keys.at(write.holder).plain; });
  return others;
}

// A TensorFlow 2 model that has lost its object graph keeps such keys, and should keep its
// fingerprints too.
bool LoadEffects::HasDigestOf(VertexId variable, std::string_view key,
                              const tf::WeightTable& weights) {
  const auto tensor = weights.tensors.find(key);
  if (!key.ends_with("/.ATTRIBUTES/VARIABLE_VALUE") || tensor == weights.tensors.end())
    return false;
  watched_with_readers_.insert(variable);
  const VertexId digest = graph_.Find(VertexKind::kDigest, Endpoint{variable, 0});
  if (digest == VertexId::kNone) return false;
  watched_.insert(digest);
  return !tensor->second.digest.empty() && graph_.Text(digest).ends_with(tensor->second.digest);
}

bool LoadEffects::IsCountedAlready(const StateWrite& write) {
  const auto [holder, writer, slot] = write;
  if (graph_[writer].Has(kInitializes)) {
    return graph_[holder].Has(kFilled) || slot != HandleSlot(graph_.Definition(writer));
  }
  // TensorFlow 2 keeps an asset's path in a variable. A table's initializer reads it only after the
  // assignment, which thus lies upstream. A function that opens the file does not.
  const std::span<const Edge> inputs = graph_.DataInputs(writer);
  if (inputs.size() != 2 || graph_[inputs[1].source].op_class != tf::OpClass::kPlaceholder) {
    return false;
  }
  watched_with_readers_.insert(holder);
  bool upstream = true;
  graph_.ForEachReader(holder, [&](const Edge& use) {
    if (use.reader == writer || graph_.Kind(use.reader) == VertexKind::kDigest) return;
    watched_.insert(use.reader);
    watched_with_readers_.insert(use.reader);
    graph_.ForEachChild(use.reader, [&](const Edge& below) { watched_.insert(below.reader); });
    const bool idle = graph_.IsNode(use.reader) && graph_[use.reader].reader_count == 0;
    upstream &= idle || std::ranges::contains(graph_.Inputs(use.reader), writer, &Edge::source);
  });
  return upstream;
}

std::vector<VertexId> LoadEffects::FindLooseEffects(std::span<const VertexId> nodes,
                                                    std::span<const StateWrite> writes) {
  boost::unordered_flat_set<VertexId> explained;
  for (const StateWrite& write : writes) explained.insert(write.writer);
  for (const VertexId node : nodes) {
    for (const Edge& input : graph_.DataInputs(node)) explained.insert(input.source);
  }
  std::vector<VertexId> loose;
  std::ranges::copy_if(nodes, std::back_inserter(loose), [&](VertexId node) {
    return !explained.contains(node) && !graph_[node].Has(kInitializes) &&
           fingerprints_.IsStateful(node) && !IsCheck(graph_.Definition(node).op);
  });
  return loose;
}

// A writer may read other state, or the very resource that it writes. So all are hashed together,
// as a graph in which each resource depends on its writers as well as its inputs.
void LoadEffects::HashWrites(std::span<const StateWrite> writes, std::span<const VertexId> loose) {
  std::map<VertexId, std::vector<StateWrite>> by_holder;
  std::vector<VertexId> members;
  boost::unordered_flat_map<VertexId, std::uint32_t> numbers;
  const auto number = [&](VertexId id) {
    const auto [entry, added] = numbers.try_emplace(id, members.size());
    if (added) members.push_back(id);
    return entry->second;
  };
  for (const StateWrite& write : writes) {
    by_holder[write.holder].push_back(write);
    number(write.writer);
  }
  for (const VertexId node : loose) number(node);

  std::vector<MerkleNode> merkle_nodes;
  while (merkle_nodes.size() < members.size()) {
    const VertexId id = members[merkle_nodes.size()];
    MerkleNode merkle_node = {.name = graph_.Name(id)};
    for (const Edge& edge : graph_.Edges(id)) {
      if (!fingerprints_.Reads(edge)) continue;
      MerkleInput merkle_input = {.port = PortOf(graph_, edge), .ordered = IsOrdered(edge)};
      if (edge.IsFunction()) {
        merkle_input.digest = fingerprints_.Get(edge.parent).fingerprint;
      } else {
        merkle_input.member = number(edge.parent);
        merkle_input.closes_loop = ClosesLoops(graph_, edge);
      }
      merkle_node.merkle_inputs.push_back(merkle_input);
    }
    if (const auto written = by_holder.find(id); written != by_holder.end()) {
      for (const StateWrite& write : written->second) {
        merkle_node.merkle_inputs.push_back({.port = static_cast<std::int32_t>(write.slot),
                                             .ordered = false,
                                             .member = number(write.writer),
                                             .closes_loop = true});
      }
    }
    const auto noted = by_vertex_.find(id);
    merkle_node.own =
        Combine(fingerprints_.DigestAsWritten(id, Fingerprints::Names::kCount, ReplacesName(id)),
                noted == by_vertex_.end() ? Digest{} : noted->second);
    merkle_nodes.push_back(std::move(merkle_node));
  }
  Watch(members);

  const std::vector<Digest> digests = HashTogether(merkle_nodes);
  for (const auto& [holder, its_writes] : by_holder) {
    std::vector<Digest> parts;
    for (const StateWrite& write : its_writes) {
      parts.push_back(Hasher().Add(digests[numbers.at(write.writer)]).Number(write.slot).Finish());
    }
    Note(holder, HashUnordered("writes", std::move(parts)));
  }
  std::vector<Digest> effects;
  for (const VertexId node : loose) effects.push_back(digests[numbers.at(node)]);
  if (!effects.empty()) loose_effects_ = HashUnordered("effects", std::move(effects));
}

// TensorFlow Serving feeds these when a request leaves the input out.
void LoadEffects::NoteDefaults(std::string_view meta_graph) {
  namespace wire = tf::wire;
  for (const std::string_view entry : wire::AllBytes(meta_graph, tf::MetaGraphField::kSignature)) {
    const std::string_view signature = wire::BytesOf(entry, wire::kMapValue);
    for (const std::string_view value : wire::AllBytes(signature, tf::SignatureField::kDefaults)) {
      const auto input = wire::FindInMap(signature, tf::SignatureField::kInput,
                                         wire::BytesOf(value, wire::kMapKey));
      const VertexId node =
          FindMentioned(graph_, wire::BytesOf(input.value_or(""), tf::TensorInfoField::kName))
              .vertex;
      watches_all_ |= node == VertexId::kNone;
      watched_.insert(node);
      Note(node, Hasher("default").Text(wire::BytesOf(value, wire::kMapValue)).Finish());
    }
  }
}

void LoadEffects::Watch(std::span<const VertexId> ids) {
  const std::vector<VertexId> reached = WithCallees(graph_, ids);
  watched_.insert(reached.begin(), reached.end());
}

void LoadEffects::NoteSharedResources(const ResourceOpeners& shared) {
  for (const auto& [name, openers] : shared) {
    Watch(openers);
    const auto is_handle = [&](VertexId node) { return ResourceName(graph_, node) == name; };
    for (const VertexId node : openers) {
      if (!is_handle(node) || !graph_[node].Has(kDigested)) continue;
      Note(node,
           fingerprints_.DigestAsWritten(node, Fingerprints::Names::kCount, ReplacesName(node)));
    }
  }
  // A call that opens a resource by name gets the same effects as that resource's handles.
  boost::unordered_flat_map<VertexId, Digest> by_call;
  for (const auto& [name, openers] : shared) {
    for (const VertexId node : openers) {
      if (ResourceName(graph_, node) != name) AddUnordered(by_resource_name_[name], by_call[node]);
    }
  }
  for (const auto& [call, digest] : by_call) Note(call, digest);
}

void LoadEffects::Note(VertexId id, const Digest& digest) {
  by_vertex_[id] = Combine(by_vertex_[id], digest);
  if (const std::string_view name = ResourceName(graph_, id); !name.empty()) {
    AddUnordered(digest, by_resource_name_[std::string(name)]);
  }
}

Digest LoadEffects::Of(VertexId id) const {
  const VertexId node = graph_.IsNode(id) ? id : graph_.Anchor(id).vertex;
  Digest digest;
  const auto shared = by_resource_name_.empty()
                          ? by_resource_name_.end()
                          : by_resource_name_.find(ResourceName(graph_, node));
  if (shared != by_resource_name_.end()) {
    digest = shared->second;
  } else if (const auto noted = by_vertex_.find(node); noted != by_vertex_.end()) {
    digest = noted->second;
  }
  if (loose_effects_ != Digest{} && graph_.IsNode(id) && fingerprints_.IsStateful(id)) {
    digest = Combine(digest, loose_effects_);
  }
  return Combine(digest, gradients_.UsedBy(id));
}

bool LoadEffects::DependsOn(VertexId touched) const {
  if (watches_all_ || watched_.contains(touched)) return true;
  if (!graph_.Exists(touched)) return !gradients_.empty();
  if (graph_.Kind(touched) == VertexKind::kFunction) return has_writes_ || !gradients_.empty();
  const bool may_open_resource =
      graph_.IsNode(touched) && (!ResourceName(graph_, touched).empty() ||
                                 graph_.definitions().NamesFunctions(graph_[touched].definition));
  if (has_writes_ && may_open_resource) return true;
  return !watched_with_readers_.empty() &&
         std::ranges::any_of(graph_.Edges(touched), [&](const Edge& edge) {
           return watched_with_readers_.contains(edge.source);
         });
}

bool MayHaveLoadEffects(const tf::Envelope& envelope) {
  return !envelope.meta_graph_rest.empty() ||
         !tf::wire::BytesOf(envelope.graph_rest, tf::GraphField::kLibrary).empty();
}

Digest DigestUnknownFields(const tf::Envelope& envelope) {
  const tf::MessageType& graph = tf::TypeOf(tf::Message::kGraphDef);
  std::string fields = UnknownFields(graph, envelope.graph_rest);
  fields += UnknownFields(*graph.fields[tf::GraphField::kLibrary].message,
                          tf::wire::BytesOf(envelope.graph_rest, tf::GraphField::kLibrary));
  fields += UnknownFields(tf::TypeOf(tf::Message::kMetaGraphDef), envelope.meta_graph_rest);
  fields += UnknownFields(tf::TypeOf(tf::Message::kSavedModel), envelope.saved_model_rest);
  return fields.empty() ? Digest{} : Digest::Of(fields);
}

}  // namespace phasor
