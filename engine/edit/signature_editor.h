// Edits of the signature, inside a Transaction, and the feeds and tables that follow from it.
#pragma once

#include <vector>

#include "engine/edit/node_editor.h"

namespace phasor {

class SignatureEditor {
 public:
  struct Declared {
    VertexId id;
    /// False if it was declared like this already.
    bool changed;
  };

  SignatureEditor(Graph& graph, NodeEditor& nodes) : graph_(graph), nodes_(nodes) {}

  void Begin() { ClearScratch(recast_); }

  /// None if the signature has no such entry.
  VertexId Find(VertexKind kind, std::string_view name) const;
  Declared Declare(const Entry& entry);
  /// An input or output that is only this tensor or node.
  Declared Declare(VertexKind kind, std::string_view name, Endpoint tensor);
  void Retract(const Entry& entry);
  void SetFunctionGraph(bool function_graph);

  /// Brings initializers in line with their ops, and readers with the stand-ins.
  void Finish();

 private:
  Link Mention(VertexKind entry, std::string_view name);
  /// Gives an entry this text, and `links_` as its tensors. False if it had them already.
  bool Write(VertexId id, DefinitionId text);
  /// Makes `entry` a reason for the stand-in to exist.
  void AddRole(VertexKind stand_in, Endpoint anchor, VertexId entry, std::int32_t index);
  void RemoveRoles(VertexId entry);
  void SyncInitializer(VertexId initializer);
  void Recast(VertexId node);

  Graph& graph_;
  NodeEditor& nodes_;
  /// Nodes whose roles may have changed.
  std::vector<VertexId> recast_;
  std::vector<Link> links_;
};

}  // namespace phasor
