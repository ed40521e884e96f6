// The files that a graph's init op opens by a path that the graph holds.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace phasor::rewrite {

/// Maps the tensor of each Const that holds such a path to the path. URLs, and tensors that are
/// assets already, are left out. `meta_graph` is an Envelope's `meta_graph_rest`.
std::map<std::string, std::string> FindOutsideFiles(std::string_view graph_def,
                                                    std::string_view meta_graph);

}  // namespace phasor::rewrite
