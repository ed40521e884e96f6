// What differs between two models: in what they serve, in their weights, and in the rest.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "engine/diff/diff.h"

namespace phasor {

struct SignatureDiff {
  enum class Presence : std::uint8_t { kBoth, kAdded, kDropped };

  std::string key;
  Presence presence = Presence::kBoth;
  std::vector<std::string> kept_outputs;
  /// Those that only one model has too.
  std::vector<Difference> changed_outputs;
};

/// Where either graph has functions or signatures, the lists of nodes are those of the served
/// graphs, and top-level nodes outside them are among `other_changes`. An output is kept if no
/// difference can affect its value, though its fingerprint may have changed.
struct ModelDiff : GraphDiff {
  /// Between models with signatures: the renames whose old name is now another node's.
  std::vector<Rename> renumbered;
  /// For each signature or exposed function of either, in key order.
  std::vector<SignatureDiff> signatures;
  std::vector<std::string> changed_weights;
  std::vector<std::string> changed_assets;
  /// How many passes over the data each graph needs.
  std::array<std::uint32_t, 2> phases{};
  /// False if all that differs is names, or lies outside what is served and analysed.
  bool served_differs = false;
};

ModelDiff DiffModels(Engine& before, Engine& after);

}  // namespace phasor
