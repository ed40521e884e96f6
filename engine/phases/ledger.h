// The results of analyzers, stored by key, and the present key of each replacement.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/base/digest.h"
#include "engine/base/revision.h"
#include "engine/memo/analysis.h"
#include "engine/phases/change_feed.h"

namespace phasor {

/// Whether the reader's fingerprint, and so any key downstream, depends on the edge. The node
/// behind a fed or replaced tensor is ignored, unless it supplies an input's default value.
inline bool CountsInKeys(const Graph& graph, const Edge& edge) {
  if (edge.kind != EdgeKind::kOwner) return edge.IsDependency();
  if (graph.Kind(edge.reader) != VertexKind::kFeed)
    return graph.Kind(edge.reader) == VertexKind::kTable;
  // A caller may leave out an input that has a default, but not one component of a sparse input.
  return graph.Definition(edge.source).op == "PlaceholderWithDefault" &&
         std::ranges::any_of(graph.Edges(edge.reader).subspan(1),
                             [&](const Edge& role) { return graph[role.source].edge_count == 1; });
}

/// Unlike memos, results cannot be recomputed. Their keys are fingerprints, so a release that
/// changes the fingerprint rule must move the results in use to their new keys.
class Ledger : public Analysis {
 public:
  struct Outcome {
    /// JSON text, or empty.
    std::string value;
    /// Stands for the value in the keys downstream.
    Digest token;
    /// The last revision at which the result was known to be in use.
    Revision used = 0;
    /// A hash of the name of the tensor that it was given to, by which a reset finds it.
    std::uint64_t origin = 0;
  };

  Ledger(const Graph& graph, Journal& journal, ChangeFeed& feed);

  // Results. After changing one, the caller must invalidate the replacements that hold its key.

  bool empty() const { return outcomes_.empty(); }
  const Outcome* Find(const Digest& key) const;
  void Remember(VertexId id, const Digest& key, std::string_view value, Revision revision);
  /// Adds a result from a backup. Backups do not record whether a result was forced.
  void Adopt(const Digest& key, Outcome outcome);
  void Forget(const Digest& key);
  std::vector<Digest> Keys() const;
  /// The keys of results that these replacements were once given, and that no replacement holds
  /// now. The replacements must be settled.
  std::vector<Digest> PastKeys(std::span<const VertexId> replacements) const;
  /// True once the results that no replacement holds may have outgrown their bound.
  bool IsCrowded() const;
  /// Evicts the least recently used results that no replacement holds. Every replacement must be
  /// settled.
  void Trim(Revision revision);

  // Forced results: those accepted while a replacement upstream had no result. Only a forced result
  // can belong to a replacement that still waits for another. A key hashes the results upstream, so
  // no forced result can lie downstream of a result that is newer than every forced one.

  /// Records that the result just given is, or may be, forced.
  void NoteForced() { counts_.Edit(0).unlisted_force = 1; }
  /// If NoteForced() was called, records every present key as no newer than a forced result.
  void ListOlderKeys();
  /// Whether any result may be forced, as of the last ListOlderKeys().
  bool MayHaveForced() const { return !older_keys_.empty(); }
  /// True if there may be forced results, and this replacement's result is newer than all of them.
  bool HasNewerResult(VertexId id) const { return (Marks(id) & kNewer) != 0; }

  // Replacements. These answers are as of when each was last settled.

  std::uint32_t replaced_count() const { return counts_[0].replaced; }

  bool IsReplaced(VertexId id) const { return (Marks(id) & kReplaced) != 0; }
  /// True if the replacement had a result, and then its key changed.
  bool IsStale(VertexId id) const { return Marks(id) == kWasReplaced; }
  std::vector<VertexId> Holders(const Digest& key) const;
  /// Records the replacement's present key. Returns the result stored under it, or null.
  const Outcome* Hold(VertexId id, const Digest& key);
  /// Forgets which key the replacement holds.
  void Release(VertexId id);
  void SetReplaced(VertexId id, bool replaced);
  void ClearMarks(VertexId id) { SetMarks(id, 0); }

  // Settling.

  /// Queues a replacement whose key, or what its needs wait for, may have changed.
  void Unsettle(VertexId id);
  /// Sorts the queue, so that NextUnsettled() follows the topological order.
  void SortUnsettled(const Order& order);
  /// The next replacement in the queue, or kNone.
  VertexId NextUnsettled() const {
    return unsettled_.empty() ? VertexId::kNone : unsettled_.back();
  }
  void MarkSettled();
  bool IsSettled() const;
  /// True if, since the last call, results have appeared that might belong to a replacement whose
  /// key has not been computed.
  bool TakeRecheck() { return std::exchange(recheck_, false); }
  /// The replacements whose marks have changed since the last call.
  std::vector<VertexId> TakeChangedMarks() { return std::exchange(changed_marks_, {}); }
  /// The replacements that a rollback has affected since the last call.
  std::vector<VertexId> TakeUndone() { return std::exchange(undone_, {}); }

  void Invalidate(const Changes& changes) override;
  std::size_t bytes() const override;
  void Save(SnapshotWriter& writer) const override;
  void Restore(SnapshotReader& reader) override;
  void CheckInvariants() override;

 private:
  static constexpr std::uint8_t kReplaced = 1;
  static constexpr std::uint8_t kWasReplaced = 2;
  static constexpr std::uint8_t kNewer = 4;

  using KeySet = boost::unordered_flat_set<Digest>;
  struct Counts {
    std::uint32_t replaced;
    /// NoteForced() was called after the last ListOlderKeys().
    std::uint32_t unlisted_force;
  };

  std::uint8_t Marks(VertexId id) const { return marks_.Has(id) ? marks_[id] : 0; }
  void SetMarks(VertexId id, std::uint8_t marks);
  std::uint32_t CountReplaced() const;
  /// Sets the key's result, or with nullopt erases it. Journaled.
  void Change(const Digest& key, std::optional<Outcome> outcome);
  std::optional<Outcome> Exchange(const Digest& key, std::optional<Outcome> outcome);
  /// What `older_keys_` will be after ListOlderKeys().
  KeySet OlderKeys() const;
  /// Journaled.
  void SetOlderKeys(KeySet keys);

  const Graph& graph_;
  Journal& journal_;
  ChangeFeed& feed_;

  std::map<Digest, Outcome> outcomes_;
  std::size_t value_bytes_ = 0;
  /// What `value_bytes_` was after the last Trim().
  Column<std::uint64_t> trimmed_bytes_;
  Column<std::uint8_t, VertexId> marks_;
  /// One entry. It is a column so that a rollback restores it.
  Column<Counts> counts_;
  /// The keys that had a result when a result was forced. One that is reset stays listed, since
  /// giving it the same value again would bring back the same keys downstream.
  KeySet older_keys_;

  boost::unordered_flat_map<VertexId, Digest> keys_;
  std::set<std::pair<Digest, VertexId>> holders_;
  std::vector<VertexId> unsettled_;
  boost::unordered_flat_set<VertexId> is_unsettled_;
  bool recheck_ = false;
  std::vector<VertexId> changed_marks_;
  std::vector<VertexId> undone_;
};

}  // namespace phasor
