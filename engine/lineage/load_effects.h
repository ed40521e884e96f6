// What a model's file adds to the meaning of its nodes: the loader restores the checkpoint, runs
// the init op, fills in default arguments and registers gradients. None of that lies upstream of an
// output, so the fingerprints of the nodes concerned take it from here.
//
// An effect is added only if the rest of the fingerprint does not imply it. A variable that is
// restored from the entry of its own name, or a table that its listed initializers fill, has none.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "engine/base/digest.h"
#include "engine/lineage/checkpoint_keys.h"
#include "engine/lineage/gradient_table.h"
#include "engine/lineage/shared_resources.h"
#include "engine/tensorflow/weight_table.h"

namespace phasor {

class Fingerprints;

class LoadEffects {
 public:
  /// Costs the size of the file's envelope, or of the graph if loading it writes a resource.
  LoadEffects(const Graph& graph, Fingerprints& fingerprints);

  /// A hash of what loading does to a feed or a node. Zero if there is nothing to add.
  Digest Of(VertexId id) const;
  /// True for a table that is known by its entries in the checkpoint, and not by its name.
  bool ReplacesName(VertexId node) const { return known_by_key_.contains(node); }
  /// True if these answers may no longer hold, now that the vertex has been touched.
  bool DependsOn(VertexId touched) const;

 private:
  /// Records the checkpoint keys. Returns the restore op's writes that no key describes.
  std::vector<StateWrite> NoteKeys(std::span<const StateWrite> writes,
                                   const std::map<VertexId, CheckpointKeys>& keys,
                                   bool has_objects);
  /// True if the variable's digest is that of this entry, so that the key itself adds nothing.
  bool HasDigestOf(VertexId variable, std::string_view key, const tf::WeightTable& weights);
  bool IsCountedAlready(const StateWrite& write);
  std::vector<VertexId> FindLooseEffects(std::span<const VertexId> nodes,
                                         std::span<const StateWrite> writes);
  void HashWrites(std::span<const StateWrite> writes, std::span<const VertexId> loose);
  void NoteDefaults(std::string_view meta_graph);
  void Watch(std::span<const VertexId> ids);
  void NoteSharedResources(const ResourceOpeners& shared);
  void Note(VertexId id, const Digest& digest);

  const Graph& graph_;
  Fingerprints& fingerprints_;
  GradientTable gradients_;

  boost::unordered_flat_map<VertexId, Digest> by_vertex_;
  std::map<std::string, Digest, std::less<>> by_resource_name_;
  /// Hashes the init op's effects on no resource in particular, which any stateful op might see.
  Digest loose_effects_;
  boost::unordered_flat_set<VertexId> known_by_key_;

  boost::unordered_flat_set<VertexId> watched_;
  /// A new reader of one of these matters too.
  boost::unordered_flat_set<VertexId> watched_with_readers_;
  /// The file names a node that an edit may yet add.
  bool watches_all_ = false;
  /// Loading writes some resource, so a new node that opens one by name matters.
  bool has_writes_ = false;
};

/// False if the file has no load effects, whatever nodes the graph has.
bool MayHaveLoadEffects(const tf::Envelope& envelope);

/// A hash of the fields that this release does not know in the messages around a graph, or zero.
/// They could affect any node, so every fingerprint includes them.
Digest DigestUnknownFields(const tf::Envelope& envelope);

}  // namespace phasor
