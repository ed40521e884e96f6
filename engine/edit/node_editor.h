// Edits of nodes and functions, inside a Transaction.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <map>
#include <string_view>
#include <vector>

#include "engine/base/digest.h"
#include "engine/edit/encoding.h"
#include "engine/edit/prepared_node.h"
#include "engine/graph/function_uses.h"
#include "engine/graph/graph.h"

namespace phasor {

/// A name that is referred to before it is put, or after it is removed, is an undefined vertex
/// until Finish(). Methods throw a Refusal.
class NodeEditor {
 public:
  enum class Outcome : std::uint8_t { kSame, kChanged, kAdded };
  struct Written {
    VertexId id;
    Outcome outcome;
  };

  explicit NodeEditor(Graph& graph) : graph_(graph) {}

  /// `malformed` is the kind of error for a node that breaks the format's rules.
  void Begin(ErrorKind malformed);

  Written Put(const PreparedNode& node);
  Written Put(std::string_view node_def);
  void Remove(std::string_view name);
  void Connect(const Wire& wire);
  void Disconnect(const Wire& wire);
  Written PutFunction(std::string_view function_def);
  void RemoveFunction(std::string_view name);

  /// A data input, or a control input for `^n`.
  Link LinkTo(std::string_view input) { return LinkTo(NodeMention(input)); }

  /// Refuses if anything still refers to an undefined node, and erases what nothing refers to.
  void Finish();

 private:
  struct Deferred {
    Wire wire;
    bool connects;
  };

  VertexId FindDefined(std::string_view name) const;
  [[noreturn]] void RefuseUnknown(std::string_view name, std::string_view context) const;
  [[noreturn]] void RefuseUndefined(VertexId node) const;
  DefinitionId Intern(const PreparedNode& node);
  Link LinkTo(const NodeMention& mention);
  void AddFunctionLinks(const std::vector<FunctionUse>& uses);
  Written Write(VertexId id, DefinitionId definition);
  void ApplyDeferred(std::string_view name, VertexId node);
  bool HasControlInput(VertexId node, VertexId source) const;
  void Connect(const Wire& wire, VertexId node);
  void Disconnect(const Wire& wire, VertexId node);

  Graph& graph_;
  ErrorKind malformed_ = ErrorKind::kBadEdit;
  /// Connections and disconnections that wait for their node to be put, by that node's name.
  std::multimap<std::string_view, Deferred> deferred_;
  std::vector<VertexId> removed_;
  /// Files write maps in any order; each spelling is made canonical once per batch.
  boost::unordered_flat_map<Digest, DefinitionId> spellings_;

  PreparedNodes prepared_;
  std::string canonical_;
  std::vector<Link> links_;
};

}  // namespace phasor
