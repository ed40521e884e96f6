// Puts the bodies of functions in the place of the nodes that run them. See flat_graph.h.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <optional>
#include <span>
#include <vector>

#include "engine/memo/analysis.h"
#include "engine/served/bodies.h"
#include "engine/served/flat_graph.h"

namespace phasor::served {

/// What became of a node that was opened.
struct Opening {
  /// Its outputs, which readers are to read in its place. Empty if it keeps them.
  std::vector<FlatTensor> results;
  /// What runs whenever it does, though no edge says so.
  std::vector<FlatTensor> runs;
};
using Openings = boost::unordered_flat_map<std::uint32_t, Opening>;

class CallOpener {
 public:
  /// With `once`, a function that was opened before stays closed.
  CallOpener(FlatGraph& flat, Bodies& bodies, AnalysisContext context, bool lower, bool once);

  /// Adds its functions' nodes to the end of the list, if it has any that can be opened.
  void Open(std::uint32_t node);
  /// Of all that has been opened, as Body::size counts.
  std::uint64_t size() const { return size_; }
  Openings Finish() &&;

 private:
  struct Named {
    std::string attr;
    const Body* body;
  };
  /// What each node of a frame inherits.
  struct Surroundings {
    /// Its inputs may be dead.
    bool has_switch = false;
    /// The lowered node that decides whether it runs.
    std::optional<FlatTensor> selector;
  };
  struct Placed {
    std::vector<FlatTensor> results;
    std::vector<FlatTensor> effects;
    /// As a field for a node's details. Empty if the caller and its function have none.
    std::string unknown_fields;
  };

  std::vector<Named> BodiesOf(tf::Definition node);
  bool Claim(std::span<const Named> named);
  std::uint32_t AddWiring(std::uint32_t beside, std::string_view name, std::string_view op,
                          std::vector<FlatTensor> inputs, std::uint32_t owner = kNoNode);
  std::optional<FlatTensor> AddStart(std::uint32_t node);
  /// Adds a node that stands for TensorFlow's choice among the alternatives of a called function.
  std::uint32_t AddChoice(std::uint32_t call, const Digest& alternatives);
  Placed Place(std::uint32_t caller, const Named& named, std::span<const FlatTensor> arguments,
               std::optional<FlatTensor> start, bool selected);
  /// The node that stays as the op. Its index is another if it is lowered.
  std::uint32_t Keep(std::uint32_t node, std::string_view lowered_op);
  void Conclude(std::uint32_t node, std::uint32_t op, std::span<const Placed> bodies,
                std::vector<FlatTensor> results);
  void BecomeNoOp(std::uint32_t node, std::vector<FlatTensor> results,
                  std::vector<FlatTensor> awaited);

  void OpenCall(std::uint32_t node, const Named& callee);
  void OpenBranches(std::uint32_t node, std::span<const Named> branches);
  void OpenLoop(std::uint32_t node, const Named& body, const Named& condition);
  void OpenOther(std::uint32_t node, std::span<const Named> named);

  FlatGraph& flat_;
  Bodies& bodies_;
  AnalysisContext context_;
  bool lower_;
  bool once_;
  std::uint64_t size_ = 0;
  boost::unordered_flat_set<VertexId> claimed_;
  std::vector<Surroundings> surroundings_;
  Openings openings_;
};

}  // namespace phasor::served
