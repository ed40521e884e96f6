// A model's saver, once its calls are inlined: what it restores, and how to make it do less.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/rewrite/draft.h"

namespace phasor::rewrite {

/// What one result of a RestoreV2, or one tensor of a SaveV2, is in the checkpoint.
struct SavedSlice {
  std::string_view key;
  /// Empty for the whole entry.
  std::string_view slice;
  tf::DataType type;
};

/// Nothing unless the RestoreV2 or SaveV2 has its keys and slices from Consts.
std::optional<std::vector<SavedSlice>> SlicesOf(Draft& draft, VertexId node);

class Saver {
 public:
  /// `meta_graph` is an Envelope's `meta_graph_rest`.
  Saver(Draft& draft, std::string_view meta_graph);

  /// The restore op and the save op, of those that the graph has.
  std::vector<VertexId> ops() const;
  /// kNone if there is none.
  VertexId restore_op() const { return restore_; }

  /// The RestoreV2s that read the checkpoint. Nothing if anything else may read it, or if the keys
  /// are computed: then no entry can be known to be unused.
  std::optional<std::vector<VertexId>> FindReaders();

  /// Restores and saves only what the nodes in `needed` read, and returns those keys, sorted.
  /// `readers` are from FindReaders(), and `needed` is from DropUnneededEffects().
  std::vector<std::string> Narrow(const std::vector<VertexId>& readers,
                                  const std::vector<bool>& needed);

 private:
  void SaveOnly(const std::vector<std::string>& keys, const std::vector<bool>& needed);
  /// Consts with the keys and the slices, for the node of this name.
  std::vector<Endpoint> AddLists(std::string_view name, const std::vector<SavedSlice>& slices);

  Draft& draft_;
  Endpoint path_;
  Endpoint save_;
  VertexId restore_;
};

}  // namespace phasor::rewrite
