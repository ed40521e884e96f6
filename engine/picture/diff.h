// The difference between two graphs, drawn on the layers of the second.
#pragma once

#include <map>
#include <string>

#include "engine/diff/model_diff.h"
#include "engine/picture/picture.h"

namespace phasor::picture {

struct DiffPicture {
  /// Each box says how it has changed. Those of the first graph that are gone are there too.
  Picture picture;
  ModelDiff diff;
  /// Each node that was added, changed or removed, drawn or not.
  Listed<Note> nodes;
  /// By tensor, for the second graph's replacements that have one.
  std::map<std::string, std::string> labels;
};

/// Costs the diff, and a picture of each graph.
DiffPicture DrawDiff(Engine& before, Engine& after, const LayersRequest& request);

}  // namespace phasor::picture
