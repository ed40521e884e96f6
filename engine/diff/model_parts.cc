#include "engine/diff/model_parts.h"

#include <algorithm>
#include <format>

#include "engine/graph/calls.h"
#include "engine/graph/state_writes.h"
#include "engine/lineage/format_rules.h"
#include "engine/tensorflow/fields.h"
#include "engine/tensorflow/function_def.h"
#include "engine/tensorflow/object_graph.h"
#include "engine/tensorflow/wire.h"

namespace phasor {
namespace {

/// A deeper object goes by its number, so that paths take no quadratic space.
constexpr std::size_t kLongestObjectPath = 1024;

/// Adds to the hash of a multiset, which is the sum of its members' hashes.
void AddTo(Digest& sum, const Digest& digest) {
  sum = {sum.high + digest.high, sum.low + digest.low};
}

class PartLister {
 public:
  PartLister(EngineState& state, const std::function<Digest(VertexId)>& identify)
      : graph_(state.graph),
        fingerprints_(state.fingerprints),
        identify_(identify),
        envelope_(graph_.envelope()),
        objects_(envelope_.meta_graph_rest),
        paths_(objects_.size()) {}

  ModelParts Run() {
    AddPorts(VertexKind::kInput, "input");
    AddPorts(VertexKind::kOutput, "output");
    AddObjects();
    AddMetaGraph();
    AddRegisteredGradients();
    Add("the library's gradients or unknown fields",
        Hash(tf::TypeOf(tf::Message::kGraphDef), envelope_.graph_rest));
    // The other meta graphs are compared byte for byte, so even the names in them count.
    for (const std::string_view other :
         tf::wire::AllBytes(envelope_.saved_model_rest, tf::SavedModelField::kMetaGraph)) {
      Add("the other meta graphs", Digest::Of(other));
    }
    AddSpareFunctions();
    return std::move(parts_);
  }

 private:
  using Names = Fingerprints::Names;

  static const tf::MessageType& InMetaGraph(std::uint32_t field) {
    return *tf::TypeOf(tf::Message::kMetaGraphDef).fields[field].message;
  }
  static const tf::MessageType& InObjectGraph(std::uint32_t field) {
    return *InMetaGraph(tf::MetaGraphField::kObjects).fields[field].message;
  }

  void Add(const std::string& name, const Digest& digest) {
    if (digest != Digest{}) AddTo(parts_.named[name], digest);
  }

  Digest OfTensor(Endpoint tensor) const {
    return Hasher().Add(identify_(graph_.Resolve(tensor))).Number(tensor.port).Finish();
  }

  Digest OfFunction(std::string_view name) {
    const VertexId function = graph_.Find(VertexKind::kFunction, name);
    if (!graph_[function].defined()) return Digest::Of(name);
    mentioned_.push_back(function);
    const tf::MessageType& entry = InObjectGraph(tf::ObjectGraphField::kTrace);
    return Hasher()
        .Add(fingerprints_.OfFunction(function, names_))
        .Add(Hash(*entry.fields[tf::wire::kMapValue].message, objects_.Trace(name)))
        .Finish();
  }

  Digest OfNodeName(std::string_view name) const {
    const Endpoint tensor = FindMentioned(graph_, name);
    return tensor.vertex == VertexId::kNone ? Digest::Of(name) : OfTensor(tensor);
  }

  Digest OfObjectId(tf::ObjectGraph::Id id) const {
    if (const auto node = objects_.ConstantNode(id)) return OfNodeName(*node);
    return Digest::Of(id < paths_.size() ? paths_[id] : "");
  }

  /// Returns zero for a field that does not count.
  Digest HashField(const tf::MessageType& message, const tf::wire::Field& field) {
    const tf::FieldType* type = message.Find(field);
    switch (type == nullptr ? Treatment::kAsWritten : TreatmentOf(message, *type)) {
      case Treatment::kIgnored:
      case Treatment::kApart:
        return {};
      case Treatment::kNodeName:
        return OfNodeName(field.bytes);
      case Treatment::kFunctionName:
        return OfFunction(field.bytes);
      case Treatment::kObjectId: {
        if (field.IsVarint(field.number)) return OfObjectId(field.varint);
        Hasher hasher;
        tf::wire::ForEachPacked(field.bytes, [&](std::uint64_t id) { hasher.Add(OfObjectId(id)); });
        return hasher.Finish();
      }
      case Treatment::kAsWritten:
        break;
    }
    if (type == nullptr || type->message == nullptr) return Digest::Of(field.raw);
    const Digest inner = Hash(*type->message, field.bytes);
    // An empty message still says something in a list or a oneof.
    return inner == Digest{} && (type->repeated || type->oneof != 0) ? Digest::Of("") : inner;
  }

  /// Zero if nothing in it counts. Recursion is bounded: the file passed the check on nesting.
  Digest Hash(const tf::MessageType& message, std::string_view bytes) {
    Digest sum;
    std::int64_t place = 0;
    for (const tf::wire::Field& field : tf::wire::Fields(bytes)) {
      const Digest digest = HashField(message, field);
      if (digest == Digest{}) continue;
      const tf::FieldType* type = message.Find(field);
      // The order of these follows function names, which do not count.
      const bool unordered =
          type != nullptr && type->message != nullptr &&
          (type->message->is_map_entry || type->message->name.ends_with(".GradientDef"));
      AddTo(sum,
            Hasher().Number(field.number).Number(unordered ? 0 : ++place).Add(digest).Finish());
    }
    return sum;
  }

  void AddPorts(VertexKind kind, std::string_view word) {
    for (const VertexId port : graph_.All(kind)) {
      Hasher hasher(word);
      for (const Edge& component : graph_.Edges(port)) hasher.Add(OfTensor(component.endpoint()));
      if (graph_.Name(port) == graph_.Name(graph_.Edges(port).front().source)) {
        AddTo(parts_.unnamed_ports, hasher.Finish());
      } else {
        Add(std::format("{} '{}'", word, graph_.Name(port)), hasher.Finish());
      }
    }
  }

  /// Each object is known by the first of its shortest paths from the root, as in a checkpoint.
  void AddObjects() {
    if (paths_.empty()) return;
    paths_[0] = ".";
    std::vector<tf::ObjectGraph::Id> queue = {0};
    // Keras 3 fills this list from a set, in an order that changes with each process. Its members
    // go by their other paths, so it comes last.
    const auto unordered = objects_.Find(0, "_all_variables");
    std::vector<tf::ObjectGraph::Id> deferred;
    for (std::size_t next = 0; next != queue.size() || !deferred.empty();) {
      if (next == queue.size()) queue.append_range(std::exchange(deferred, {}));
      const tf::ObjectGraph::Id parent = queue[next++];
      for (const auto& [name, id] : objects_.Children(parent)) {
        std::string path(name);
        if (parent != 0) path = std::format("{}/{}", paths_[parent], name);
        if (id >= paths_.size() || !paths_[id].empty()) {
          Add(std::format("object '{}'", parent == unordered ? paths_[parent] : path),
              OfObjectId(id));
          continue;
        }
        if (path.empty() || path.size() > kLongestObjectPath) path = std::format("#{}", id);
        paths_[id] = std::move(path);
        (id == unordered ? deferred : queue).push_back(id);
      }
    }
    for (std::size_t id = 0; id < paths_.size(); ++id) {
      if (paths_[id].empty()) paths_[id] = std::format("#{}", id);
    }
    for (std::size_t id = 0; id < paths_.size(); ++id) {
      // A table's shared name is a counter, and the loader makes it unique anyway.
      names_ = paths_[id].contains("_create_resource") ? Names::kIgnore : Names::kCount;
      const Digest digest = Hash(InObjectGraph(tf::ObjectGraphField::kObject), objects_[id]);
      Add(std::format("object '{}'", paths_[id]), Hasher().Add(digest).Finish());
    }
    names_ = Names::kCount;
  }

  void AddMetaGraph() {
    using Field = tf::MetaGraphField;
    const std::string_view meta_graph = envelope_.meta_graph_rest;
    Add("the meta graph's unknown fields",
        Hash(tf::TypeOf(tf::Message::kMetaGraphDef), meta_graph));
    for (const tf::wire::Field& field : tf::wire::Fields(meta_graph)) {
      const auto add = [&](const std::string& name) {
        Add(name, Hash(InMetaGraph(field.number), field.bytes));
      };
      const auto add_as = [&](std::string_view word, std::uint32_t name) {
        add(std::format("{} '{}'", word, tf::wire::BytesOf(field.bytes, name)));
      };
      if (field.IsBytes(Field::kInfo)) add("the meta graph's tags or aliases");
      if (field.IsBytes(Field::kSaver)) add("the saver");
      if (field.IsBytes(Field::kCollection)) add_as("collection", tf::wire::kMapKey);
      if (field.IsBytes(Field::kSignature)) add_as("signature", tf::wire::kMapKey);
    }
    // Objects refer to assets by their place in this list.
    std::int64_t place = 0;
    for (const std::string_view asset : tf::wire::AllBytes(meta_graph, Field::kAsset)) {
      Add(std::format("asset '{}'", tf::wire::BytesOf(asset, tf::AssetField::kFileName)),
          Hasher().Number(place++).Add(Hash(InMetaGraph(Field::kAsset), asset)).Finish());
    }
    for (const std::string_view op : tf::wire::AllBytes(envelope_.OpList(), tf::OpListField::kOp)) {
      const std::string_view name = tf::wire::BytesOf(op, tf::OpField::kName);
      if (tf::FindBuiltinOp(name) != nullptr) continue;
      if (graph_[graph_.Find(VertexKind::kFunction, name)].defined()) continue;
      Add(std::format("custom op '{}'", name), Digest::Of(op));
    }
  }

  /// What `tf.custom_gradient` and `gradient_override_map` leave, for whoever trains the model on.
  void AddRegisteredGradients() {
    namespace wire = tf::wire;
    std::map<std::string_view, Digest> registered;
    for (const std::string_view entry :
         wire::AllBytes(wire::BytesOf(envelope_.graph_rest, tf::GraphField::kLibrary),
                        tf::LibraryField::kRegisteredGradient)) {
      registered[wire::BytesOf(entry, tf::RegisteredGradientField::kOpType)] =
          OfFunction(wire::BytesOf(entry, tf::RegisteredGradientField::kGradient));
    }
    const auto add = [&](tf::Definition node, const auto& identify_node) {
      const auto type = node.Find("_gradient_op_type").value_or(tf::AttrValue()).String();
      // A call's gradient follows from its function, under a name that ends in a counter.
      if (!type || node.op.ends_with("PartitionedCall")) return;
      Hasher hasher;
      const auto found = registered.find(*type);
      found != registered.end() ? hasher.Add(found->second)
                                : hasher.Text(type->substr(0, type->find('-')));
      Add("the registered gradients", hasher.Add(identify_node()).Finish());
    };
    for (const VertexId node : graph_.All(VertexKind::kNode)) {
      add(graph_.Definition(node), [&] { return identify_(node); });
    }
    for (const VertexId function : graph_.All(VertexKind::kFunction)) {
      if (!graph_.Text(function).contains("_gradient_op_type")) continue;
      for (const tf::BodyNode& node : tf::ParseFunction(graph_.Text(function)).nodes) {
        add(node.definition, [&] {
          return Hasher().Add(fingerprints_.Get(function).fingerprint).Text(node.name).Finish();
        });
      }
    }
  }

  void AddSpareFunctions() {
    for (const VertexId function : graph_.All(VertexKind::kFunction)) {
      graph_.ForEachChild(function, [&](const Edge& use) {
        if (graph_.IsNode(use.reader)) mentioned_.push_back(function);
      });
    }
    std::vector<VertexId> reached = WithCallees(graph_, mentioned_);
    std::ranges::sort(reached);
    for (const VertexId function : graph_.All(VertexKind::kFunction)) {
      if (std::ranges::binary_search(reached, function)) continue;
      parts_.spare_functions.emplace(OfFunction(graph_.Name(function)), graph_.Name(function));
    }
  }

  const Graph& graph_;
  Fingerprints& fingerprints_;
  const std::function<Digest(VertexId)>& identify_;
  const tf::Envelope envelope_;
  const tf::ObjectGraph objects_;
  std::vector<std::string> paths_;
  /// Whether names count in the functions of the object being hashed.
  Names names_ = Names::kCount;
  std::vector<VertexId> mentioned_;
  ModelParts parts_;
};

using Verdicts = std::map<std::string, std::string_view>;

void FindMissing(const ModelParts& from, const ModelParts& in, std::string_view verdict,
                 Verdicts& verdicts) {
  const auto judge = [&](const std::string& name) {
    const auto [entry, added] = verdicts.try_emplace(name, verdict);
    if (!added) entry->second = "changed";
  };
  for (const auto& [name, digest] : from.named) {
    const auto found = in.named.find(name);
    if (found == in.named.end() || found->second != digest) judge(name);
  }
  for (const auto& [digest, name] : from.spare_functions) {
    if (!in.spare_functions.contains(digest)) judge(std::format("uncalled function '{}'", name));
  }
}

}  // namespace

ModelParts ListParts(EngineState& state, const std::function<Digest(VertexId)>& identify) {
  return PartLister(state, identify).Run();
}

std::vector<std::string> CompareParts(const ModelParts& before, const ModelParts& after) {
  Verdicts verdicts;
  FindMissing(before, after, "removed", verdicts);
  FindMissing(after, before, "added", verdicts);
  std::vector<std::string> changes;
  for (const auto& [name, verdict] : verdicts) {
    // An object is not listed if its parent is.
    const bool implied =
        name.starts_with("object") && name.contains('/') &&
        verdicts.contains(std::format("{}'", std::string_view(name).substr(0, name.rfind('/'))));
    if (!implied) changes.push_back(std::format("{} {}", name, verdict));
  }
  return changes;
}

}  // namespace phasor
