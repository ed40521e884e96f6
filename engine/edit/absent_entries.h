// What later loads must know about entries that the signature does not hold at present.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/column.h"
#include "engine/edit/encoding.h"

namespace phasor {

/// Holds two kinds of record: a derived entry that was retracted, and so must not be derived again;
/// and the digests of a removed input's components, as a kDigest under the input's name.
class AbsentEntries {
 public:
  explicit AbsentEntries(Journal& journal) : journal_(journal) {}

  bool Has(VertexKind kind, std::string_view name) const {
    return !entries_.empty() && entries_.contains({kind, std::string(name)});
  }
  /// The input must have a record of digests.
  std::vector<std::string> DigestsOf(const std::string& input) const {
    return entries_.at({VertexKind::kDigest, input});
  }
  /// Each has the source kAbsent, and any digests as its `tensors`. Valid until the next change.
  std::vector<Entry> List() const;

  // These are journaled, and return whether anything changed.
  bool Add(const Entry& entry);
  bool Remove(VertexKind kind, std::string_view name);

  void Save(SnapshotWriter& writer) const;
  void Restore(SnapshotReader& reader);

 private:
  using Key = std::pair<VertexKind, std::string>;
  using Digests = std::optional<std::vector<std::string>>;

  bool Set(const Key& key, const Digests& digests);
  Digests Exchange(const Key& key, Digests digests);

  Journal& journal_;
  std::map<Key, std::vector<std::string>> entries_;
};

}  // namespace phasor
