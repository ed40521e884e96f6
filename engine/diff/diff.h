// What really differs between two graphs.
#pragma once

#include <string>
#include <vector>

#include "engine/diff/node_changes.h"
#include "engine/engine.h"

namespace phasor {

inline constexpr std::size_t kMostCauses = 1'000'000;

struct Rename {
  std::string from;
  std::string to;
  /// Another node of the second graph has the old name.
  bool name_is_reused = false;
};

/// An output or analyzer of the second graph that is computed differently. An output is compared
/// with the first graph's output of the same name. Any other output, and an analyzer's replacement,
/// differs if none in the first graph has its fingerprint.
struct Difference {
  /// `@name` for an output, `n:k` for a replacement.
  std::string target;
  /// The first changed or added nodes behind it: those with no such node upstream. A renamed node
  /// counts if its name is its identity. Empty if only the signature now points elsewhere.
  std::vector<std::string> causes;
  /// True if `causes` was cut short, because the diff had listed too many.
  bool more_causes = false;
};

/// Names are the second graph's, except in `removed` and `Rename::from`. Lists of nodes are sorted.
struct GraphDiff {
  std::vector<std::string> added;
  std::vector<std::string> removed;
  /// Nodes that differ in themselves or in their wiring, not merely in something upstream.
  std::vector<std::string> changed;
  /// A node may be both renamed and changed.
  std::vector<Rename> renamed;
  /// By node: how the first 10,000 or so differ.
  std::vector<NodeChange> changes;
  /// In signature order, and written as in a Difference.
  std::vector<std::string> kept_outputs;
  std::vector<std::string> kept_analyzers;
  std::vector<Difference> changed_outputs;
  std::vector<Difference> changed_analyzers;
  /// What else differs, in words: "signature 'serve' removed". The graphs are the same only if this
  /// and all the other lists of differences are empty.
  std::vector<std::string> other_changes;
};

/// `before` and `after` may be the same engine. Where every output reads every input, causes grow
/// as the square of the graph; so once `most_causes` are listed, each further list stops at ten.
GraphDiff Diff(Engine& before, Engine& after, std::size_t most_causes = kMostCauses);

/// As Diff() without `other_changes`. A node that has taken another's place in its name scope, as
/// Tanh that of Relu, is a change of op, and changes none of its readers.
GraphDiff DiffValues(Engine& before, Engine& after);

/// As Diff(), but fills only `added`, `removed`, `changed` and `renamed`.
GraphDiff DiffNodes(Engine& before, Engine& after);

}  // namespace phasor
