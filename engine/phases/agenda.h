// The replacements and initializers that can run now, and those that never can, kept as lists so
// that a worker who asks for a job does not pay for all the others.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <ranges>

#include "engine/phases/change_feed.h"
#include "engine/phases/readiness.h"

namespace phasor {

class Agenda {
 public:
  /// A job is a replacement that is not replaced. "Broken" means that its walk has an error.
  enum List : std::uint8_t { kJobs, kBrokenJobs, kReadyInitializers, kBrokenInitializers, kLists };

  Agenda(const Graph& graph, const Ledger& ledger, Readiness& readiness, ChangeFeed& feed)
      : graph_(graph), ledger_(ledger), readiness_(readiness), feed_(feed) {}

  /// Brings the lists up to date; the engine must be settled. Takes time linear in the changes
  /// since the last call, or in the size of the signature if that has changed.
  void Update();
  /// In signature order, as of the last Update().
  auto Members(List list) const { return std::views::values(lists_[list]); }

 private:
  void Classify(VertexId id);

  const Graph& graph_;
  const Ledger& ledger_;
  Readiness& readiness_;
  ChangeFeed& feed_;
  ChangeFeed::Cursor cursor_;
  /// By serial number.
  std::array<std::map<std::uint64_t, VertexId>, kLists> lists_;
};

}  // namespace phasor
