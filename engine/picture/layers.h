// A picture of layers, with the nodes behind each box.
#pragma once

#include <string_view>
#include <vector>

#include "engine/picture/picture.h"

namespace phasor::picture {

/// Names are valid until the engine's next batch.
struct BoxContents {
  std::vector<std::string_view> nodes;
  /// The constants, variables and tables that those read, and the ops that read them.
  std::vector<std::string_view> stores;
};

struct LayerPicture {
  Picture picture;
  /// By box.
  std::vector<BoxContents> contents;
};

/// As DrawLayers(), but a scope that has no node gives an empty picture.
LayerPicture DrawLayersWithContents(Engine& engine, const LayersRequest& request);

[[noreturn]] void RefuseUnknownLayer(std::string_view scope);

}  // namespace phasor::picture
