// The difference between two graphs, drawn on the layers of the second.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/diff/model_diff.h"
#include "engine/picture/picture.h"

namespace phasor::picture {

struct ChangedOutput {
  Difference difference;
  /// kAdded or kRemoved if only one graph has it.
  Change change = Change::kChanged;
};

struct SignatureOutputs {
  std::string key;
  /// kAdded or kRemoved if only one graph has the signature, and kNone if all outputs are kept.
  Change change = Change::kNone;
  std::vector<std::string> kept;
  std::vector<ChangedOutput> changed;
};

struct DiffPicture {
  /// Each box says how it has changed. Those of the first graph that are gone are there too.
  Picture picture;
  ModelDiff diff;
  /// Each node that was added, changed or removed, drawn or not.
  Listed<Note> nodes;
  /// Those of the signature in force, which may be none of the file's.
  SignatureOutputs outputs;
  /// For each of `diff.signatures`; first those that differ.
  std::vector<SignatureOutputs> signatures;
  /// By tensor, for the second graph's replacements that have one.
  std::map<std::string, std::string> labels;
};

/// Costs the diff, and a picture of each graph.
DiffPicture DrawDiff(Engine& before, Engine& after, const LayersRequest& request);

}  // namespace phasor::picture
