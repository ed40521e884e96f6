// Edits of the signature, inside a Transaction, and the feeds and tables that follow from it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/edit/absent_entries.h"
#include "engine/edit/node_editor.h"

namespace phasor {

/// Who wrote a signature entry. The entry's vertex keeps this in its flags.
inline EntrySource SourceOf(const Vertex& entry) {
  return static_cast<EntrySource>(entry.flags >> 8);
}

/// Whether this digest entry stands for an input's data, and so follows that input.
bool IsDataDigest(const Graph& graph, VertexId digest);

/// Digests for `count` components. If their number has changed, each stands for all the data.
std::vector<std::string> FitToComponents(std::vector<std::string> digests, std::size_t count);

class SignatureEditor {
 public:
  struct Declared {
    VertexId id;
    /// False if it was declared like this already.
    bool changed;
  };

  SignatureEditor(Graph& graph, NodeEditor& nodes, Journal& journal)
      : graph_(graph), nodes_(nodes), absent_(journal) {}

  void Begin() {
    roles_changed_.clear();
    named_digests_.clear();
    declared_inputs_.clear();
  }

  /// Returns kNone if the signature has no such entry.
  VertexId Find(VertexKind kind, std::string_view name) const;
  /// The tensors that a digest's target names: one tensor, or for `@name` the components of that
  /// input, else of that output. The input comes first because an output often has the name of the
  /// column that it is made from.
  std::vector<std::string> TensorsOf(std::string_view target) const;
  /// A digest for `@name` is deferred until Finish(), so its result has no id.
  Declared Declare(const Entry& entry);
  /// Declares an input or output whose only component is this tensor or node.
  Declared Declare(VertexKind kind, std::string_view name, Endpoint tensor);
  void Retract(const Entry& entry);
  void SetFunctionGraph(bool function_graph);

  /// Updates initializers to match their ops, and points readers at the right stand-ins.
  void Finish();

  AbsentEntries& absent() { return absent_; }
  const AbsentEntries& absent() const { return absent_; }

 private:
  Declared DeclareNow(const Entry& entry);
  void RetractNamedDigest(std::string_view target);
  /// Keeps the digests of an input's data under its name, before it loses its tensors.
  void SetAsideDigests(VertexId input);
  /// Gives the digests that were set aside to the inputs that the batch has declared.
  void BringBackDigests();
  void Erase(VertexId id);
  /// False if it had this source already.
  bool SetSource(VertexId id, EntrySource source);
  Link Mention(VertexKind entry, std::string_view name);
  /// Gives an entry this text, and `links_` as its tensors. False if it had them already.
  bool Write(VertexId id, DefinitionId text);
  /// Makes `entry` a reason for the stand-in to exist.
  void AddRole(VertexKind stand_in, Endpoint anchor, VertexId entry, std::int32_t index);
  void RemoveRoles(VertexId entry);
  void SyncInitializer(VertexId initializer);
  void UpdateRoles(VertexId node);

  Graph& graph_;
  NodeEditor& nodes_;
  AbsentEntries absent_;
  /// Deferred digests, by `@name`. The batch may declare that input later.
  std::map<std::string, std::pair<std::string, EntrySource>, std::less<>> named_digests_;
  /// Those that a user has declared in this batch.
  std::vector<std::string> declared_inputs_;
  /// Nodes whose roles may have changed.
  std::vector<VertexId> roles_changed_;
  std::vector<Link> links_;
};

}  // namespace phasor
