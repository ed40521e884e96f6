// Functions that TensorFlow may run in place of the one that a call names.
//
// Functions with the same `api_implements` label claim to compute the same. Grappler's
// implementation selector points each call of one at whichever has the call's device as its
// `api_preferred_device`. Nothing checks the claim, so the alternatives count in a fingerprint.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/lineage/function_digest.h"
#include "engine/order/order.h"

namespace phasor {

bool HasInterfaceLabel(std::string_view function_def);

class Alternatives {
 public:
  /// Reads the attributes of every function.
  Alternatives(const Graph& graph, const Order& order);

  /// A hash of what may run in the function's place, without the label, which is random. Nothing if
  /// no other function may, or if all that may compute the same as this one.
  std::optional<FunctionDigest> Of(VertexId function);

  /// Call it after each batch. Returns the functions for which Of() may now differ.
  std::vector<VertexId> Update(std::span<const VertexId> touched);

 private:
  /// The functions that have one label, and the same part in a gradient.
  struct Group {
    /// Those that prefer a device, and so may be chosen, with that device.
    std::map<VertexId, std::string> candidates;
    /// The results of Summarize(), until the library changes.
    std::optional<FunctionDigest> summary;
    std::optional<Digest> common_digest;
  };

  void Add(VertexId function);
  void Summarize(Group& group);
  FunctionDigest HashCandidates(const Group& group);
  /// The function's digest if no alternative were ever chosen, and without its preferred device.
  const FunctionDigest& AsWritten(VertexId function);

  const Graph& graph_;
  const Order& order_;
  std::map<std::string, Group> groups_;
  /// The key of each labelled function's group.
  std::map<VertexId, std::string> labels_;
  std::map<VertexId, FunctionDigest> as_written_;
  /// False while callers may hold restored answers, whose functions `as_written_` does not list.
  bool knows_all_answers_ = false;
};

}  // namespace phasor
