#include "engine/phases/ledger.h"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "engine/graph/names.h"

namespace phasor {
namespace {

constexpr Section kOutcomes = {"results", 1};
constexpr Section kTrimmedBytes = {"results.trimmed", 1};
constexpr Section kMarks = {"results.marks", 1};
constexpr Section kOlderKeys = {"results.older", 1};

/// Each result is these fields in turn.
enum Field : std::uint8_t { kKeyHigh = 1, kKeyLow, kTokenHigh, kTokenLow, kUsed, kOrigin, kValue };

// What is kept for undo: at least this many results, or four for each replacement, in this space.
constexpr std::size_t kUnusedResults = 4096;
constexpr std::size_t kUnusedPerReplacement = 4;
constexpr std::size_t kUnusedBytes = std::size_t{64} << 20;

std::size_t UnusedLimit(const Graph& graph) {
  return std::max(kUnusedResults, kUnusedPerReplacement * graph.Count(VertexKind::kReplacement));
}

}  // namespace

Ledger::Ledger(const Graph& graph, Journal& journal, ChangeFeed& feed)
    : graph_(graph),
      journal_(journal),
      feed_(feed),
      trimmed_bytes_(&journal, 1),
      marks_(&journal),
      counts_(&journal, 1) {}

const Ledger::Outcome* Ledger::Find(const Digest& key) const {
  const auto found = outcomes_.find(key);
  return found == outcomes_.end() ? nullptr : &found->second;
}

std::optional<Ledger::Outcome> Ledger::Exchange(const Digest& key, std::optional<Outcome> outcome) {
  recheck_ |= outcomes_.empty();
  std::optional<Outcome> old;
  if (auto entry = outcomes_.extract(key)) old = std::move(entry.mapped());
  if (old) value_bytes_ -= old->value.size();
  if (outcome) {
    value_bytes_ += outcome->value.size();
    outcomes_.emplace(key, std::move(*outcome));
  }
  return old;
}

void Ledger::Change(const Digest& key, std::optional<Outcome> outcome) {
  journal_.OnRollback([this, key, old = Exchange(key, std::move(outcome))]() mutable {
    Exchange(key, std::move(old));
    for (const VertexId holder : Holders(key)) undone_.push_back(holder);
  });
}

void Ledger::Remember(VertexId id, const Digest& key, std::string_view value, Revision revision) {
  const Digest token = value.empty() ? Digest::Of(BytesOf(revision), 1) : Digest::Of(value);
  Change(key, Outcome{std::string(value), token, revision, Hash64(NameOf(graph_, id))});
}

void Ledger::Adopt(const Digest& key, Outcome outcome) {
  Change(key, std::move(outcome));
  NoteForced();
}

void Ledger::Forget(const Digest& key) {
  Change(key, std::nullopt);
  if (!outcomes_.empty()) return;
  counts_.Edit(0).unlisted_force = 0;
  SetOlderKeys({});
}

std::vector<Digest> Ledger::Keys() const {
  std::vector<Digest> keys;
  keys.reserve(outcomes_.size());
  for (const auto& [key, outcome] : outcomes_) keys.push_back(key);
  return keys;
}

std::vector<Digest> Ledger::PastKeys(std::span<const VertexId> replacements) const {
  boost::unordered_flat_set<std::uint64_t> origins;
  for (const VertexId id : replacements) origins.insert(Hash64(NameOf(graph_, id)));
  std::vector<Digest> keys;
  for (const auto& [key, outcome] : outcomes_) {
    if (origins.contains(outcome.origin) && Holders(key).empty()) keys.push_back(key);
  }
  return keys;
}

bool Ledger::IsCrowded() const {
  return outcomes_.size() > graph_.Count(VertexKind::kReplacement) + 2 * UnusedLimit(graph_) ||
         value_bytes_ > trimmed_bytes_[0] + kUnusedBytes;
}

void Ledger::Trim(Revision revision) {
  std::vector<std::pair<Revision, Digest>> unused;
  for (auto& [key, outcome] : outcomes_) {
    if (Holders(key).empty()) {
      unused.emplace_back(outcome.used, key);
    } else {
      journal_.OnRollback([this, held = key, used = std::exchange(outcome.used, revision)] {
        outcomes_.at(held).used = used;
      });
    }
  }
  std::ranges::sort(unused, std::greater());
  std::size_t kept = 0;
  std::size_t kept_bytes = 0;
  for (const auto& [used, key] : unused) {
    kept_bytes += outcomes_.at(key).value.size();
    if (++kept > UnusedLimit(graph_) || kept_bytes > kUnusedBytes) Forget(key);
  }
  trimmed_bytes_.Edit(0) = value_bytes_;
  KeySet older = older_keys_;
  erase_if(older, [&](const Digest& key) { return !outcomes_.contains(key); });
  SetOlderKeys(std::move(older));
}

Ledger::KeySet Ledger::OlderKeys() const {
  KeySet keys = older_keys_;
  if (counts_[0].unlisted_force == 0) return keys;
  for (const auto& [key, outcome] : outcomes_) keys.insert(key);
  return keys;
}

void Ledger::SetOlderKeys(KeySet keys) {
  journal_.OnRollback([this, old = std::exchange(older_keys_, std::move(keys))]() mutable {
    older_keys_ = std::move(old);
    recheck_ = true;
  });
}

void Ledger::ListOlderKeys() {
  if (counts_[0].unlisted_force == 0) return;
  SetOlderKeys(OlderKeys());
  counts_.Edit(0).unlisted_force = 0;
  for (const VertexId id : graph_.All(VertexKind::kReplacement)) SetMarks(id, Marks(id) & ~kNewer);
  recheck_ = true;
}

std::vector<VertexId> Ledger::Holders(const Digest& key) const {
  std::vector<VertexId> holders;
  for (auto at = holders_.lower_bound({key, VertexId::kNone});
       at != holders_.end() && at->first == key; ++at) {
    holders.push_back(at->second);
  }
  return holders;
}

void Ledger::Release(VertexId id) {
  const auto held = keys_.find(id);
  if (held == keys_.end()) return;
  holders_.erase({held->second, id});
  keys_.erase(held);
}

const Ledger::Outcome* Ledger::Hold(VertexId id, const Digest& key) {
  if (const auto held = keys_.find(id); held == keys_.end() || held->second != key) {
    Release(id);
    keys_.emplace(id, key);
    holders_.emplace(key, id);
  }
  const Outcome* outcome = Find(key);
  if (outcome != nullptr && MayHaveForced() && !older_keys_.contains(key)) {
    SetMarks(id, kReplaced | kWasReplaced | kNewer);
  } else {
    SetReplaced(id, outcome != nullptr);
  }
  return outcome;
}

void Ledger::SetReplaced(VertexId id, bool replaced) {
  SetMarks(id, replaced ? kReplaced | kWasReplaced : Marks(id) & kWasReplaced);
}

void Ledger::SetMarks(VertexId id, std::uint8_t marks) {
  if (Marks(id) == marks) return;
  marks_.GrowTo(graph_.capacity());
  counts_.Edit(0).replaced += (marks & kReplaced) - (marks_[id] & kReplaced);
  marks_.Edit(id) = marks;
  journal_.OnRollback([this, id] { undone_.push_back(id); });
  changed_marks_.push_back(id);
  feed_.Add(id);
}

void Ledger::Unsettle(VertexId id) {
  feed_.Add(id);
  if (is_unsettled_.insert(id).second) unsettled_.push_back(id);
}

void Ledger::SortUnsettled(const Order& order) {
  std::ranges::sort(unsettled_, std::greater(),
                    [&](VertexId id) { return order.Contains(id) ? order.Label(id) : 0; });
}

bool Ledger::IsSettled() const {
  return unsettled_.empty() && changed_marks_.empty() && !recheck_ &&
         counts_[0].unlisted_force == 0;
}

void Ledger::MarkSettled() {
  is_unsettled_.erase(unsettled_.back());
  unsettled_.pop_back();
}

void Ledger::Invalidate(const Changes& changes) {
  if (!changes.signature || (keys_.empty() && marks_.size() == 0)) return;
  for (const VertexId id : changes.touched) {
    if (graph_.Exists(id) && graph_.Kind(id) == VertexKind::kReplacement) continue;
    Release(id);
    ClearMarks(id);
  }
}

std::size_t Ledger::bytes() const {
  constexpr std::size_t kPerResult = 128;
  return marks_.bytes() + value_bytes_ + kPerResult * outcomes_.size() +
         sizeof(Digest) * older_keys_.size();
}

void Ledger::Save(SnapshotWriter& writer) const {
  std::string bytes;
  protozero::pbf_writer fields(bytes);
  for (const auto& [key, outcome] : outcomes_) {
    fields.add_fixed64(kKeyHigh, key.high);
    fields.add_fixed64(kKeyLow, key.low);
    fields.add_fixed64(kTokenHigh, outcome.token.high);
    fields.add_fixed64(kTokenLow, outcome.token.low);
    fields.add_fixed64(kUsed, outcome.used);
    fields.add_fixed64(kOrigin, outcome.origin);
    fields.add_string(kValue, outcome.value);
  }
  writer.Write(kOutcomes, std::as_bytes(std::span(bytes)));
  trimmed_bytes_.Save(writer, kTrimmedBytes);
  marks_.Save(writer, kMarks);
  const auto older = std::ranges::to<std::vector>(OlderKeys());
  writer.Write(kOlderKeys, std::as_bytes(std::span(older)));
}

void Ledger::Restore(SnapshotReader& reader) {
  RestoreOrRefuse(trimmed_bytes_, reader, kTrimmedBytes);
  RestoreOrRefuse(marks_, reader, kMarks);
  Column<char> bytes;
  RestoreOrRefuse(bytes, reader, kOutcomes);
  protozero::pbf_reader fields(bytes.Slice(0, bytes.size()).data(), bytes.size());
  const auto number = [&] { return fields.next() ? fields.get_fixed64() : 0; };
  while (fields) {
    const Digest key = {number(), number()};
    Outcome outcome = {.token = {number(), number()}, .used = number(), .origin = number()};
    if (fields.next()) outcome.value = fields.get_string();
    Exchange(key, std::move(outcome));
  }
  counts_.Edit(0).replaced = CountReplaced();
  // A snapshot without this section does not say which results were forced, so any may have been.
  Column<Digest> older;
  if (!older.Restore(reader, kOlderKeys) && !empty()) NoteForced();
  for (const Digest& key : older.Slice(0, older.size())) older_keys_.insert(key);
}

std::uint32_t Ledger::CountReplaced() const {
  return std::ranges::count_if(marks_.Slice(VertexId::kNone, marks_.size()),
                               [](std::uint8_t marks) { return (marks & kReplaced) != 0; });
}

void Ledger::CheckInvariants() {
  if (replaced_count() != CountReplaced()) {
    Refuse(ErrorKind::kStorage, "the count of replaced tensors disagrees with their states");
  }
  for (const VertexId id : graph_.All(VertexKind::kReplacement)) {
    const auto held = keys_.find(id);
    if (IsReplaced(id) != (held != keys_.end() && Find(held->second) != nullptr)) {
      Refuse(ErrorKind::kStorage, "the state of '{}' disagrees with the stored results",
             NameOf(graph_, id));
    }
  }
}

}  // namespace phasor
