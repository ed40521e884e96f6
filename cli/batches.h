// Asks about more targets than fit in one message.
#pragma once

#include <algorithm>
#include <boost/json/object.hpp>
#include <cstddef>
#include <vector>

#include "cli/answer.h"

namespace phasor::cli {

/// The answers for consecutive parts of a list of targets. There is at least one.
template <typename Results>
using Batches = std::vector<client::Answer<Results>>;

/// Calls `method` with a few thousand `targets` at a time; `fill` sets any other parameters. All
/// batches show one revision: if an edit comes between two, it starts over, and after three tries
/// throws `conflict`.
template <typename Caller, typename Params, typename Results>
Batches<Results> AskInBatches(const client::Graph& graph,
                              typed::Method<Caller, Params, Results> method, typed::Texts targets,
                              const typed::Fill<Params>& fill = {}) {
  constexpr std::size_t kBatch = 10'000;
  constexpr int kMostTries = 3;
  for (int tries = 0; tries < kMostTries; ++tries) {
    Batches<Results> batches;
    for (typed::Texts rest = targets;;) {
      const typed::Texts part = rest.first(std::min(kBatch, rest.size()));
      batches.push_back(typed::Ask(graph, method, [&](auto params) {
        typed::SetTexts(params.initTargets(part.size()), part);
        if (fill) fill(params);
      }));
      if (batches.back().getRevision() != batches.front().getRevision()) break;
      rest = rest.subspan(part.size());
      if (rest.empty()) return batches;
    }
  }
  client::Fail("conflict",
               "the graph keeps changing while its {} targets are answered; ask about {} at most",
               targets.size(), kBatch);
}

/// The entries of all batches. `list` is the getter that returns one batch's entries.
template <typename Results, typename List>
auto AllEntries(const Batches<Results>& batches, List (Results::Reader::*list)() const) {
  std::vector<decltype(List()[0])> entries;
  for (const auto& batch : batches) {
    for (const auto entry : (batch.*list)()) entries.push_back(entry);
  }
  return entries;
}

/// Adds the entries of `more`, which is a later batch's JSON, to those of `answer`.
void MergeEntries(json::object& answer, json::object more);

/// The JSON that one call for all the targets would give.
template <typename Results>
json::object MergedJson(const Batches<Results>& batches) {
  json::object merged = batches.front().ToJson();
  for (std::size_t i = 1; i < batches.size(); ++i) MergeEntries(merged, batches[i].ToJson());
  return merged;
}

}  // namespace phasor::cli
