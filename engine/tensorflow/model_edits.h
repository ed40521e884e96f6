// Reads and changes the parts of a MetaGraphDef that tell a loader what to do.
//
// `meta_graph` is an Envelope's `meta_graph_rest`. Results are canonical.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "engine/tensorflow/model_file.h"

namespace phasor::tf {

/// The key of the signature that names the init op.
inline constexpr std::string_view kInitOpSignature = "__saved_model_init_op";

bool HasSaver(std::string_view meta_graph);
bool HasInitOp(std::string_view meta_graph);
/// True if it has a signature other than TensorFlow's own, whose keys start with `__`.
bool HasServingSignature(std::string_view meta_graph);

/// Adds the tag `serve`, unless there are tags.
std::string WithDefaultTag(std::string_view meta_graph);
/// Adds a signature for predictions, which AddToSignature() can fill.
std::string WithEmptySignature(std::string_view meta_graph, std::string_view key);
std::string WithInitOp(std::string_view meta_graph, std::string_view node);
/// Replaces the list of assets. `files` maps each tensor to its file's name in assets/.
std::string WithAssets(std::string_view meta_graph,
                       const std::map<std::string, std::string>& files);
/// Makes a TensorFlow 2 model a plain one, which every loader runs from its top-level graph.
std::string WithoutObjectGraph(std::string_view meta_graph);

std::string WithoutSignature(std::string_view meta_graph, std::string_view key);
/// Adds the signature `key`, equal to `original` but for its method name, which is the one that it
/// has in `before`.
std::string WithSignatureCopy(std::string_view meta_graph, std::string_view original,
                              std::string_view key, std::string_view before);

/// Drops the file's other meta graphs, and the gradients registered for Python's use. Returns the
/// tags of each dropped meta graph, joined by commas.
std::vector<std::string> DropWhatOnlyTrains(Envelope& envelope);

/// A hash of a NodeDef that ignores how it is spelled: `n` or `n:0`, and the order of attributes
/// and control inputs. Zero for bytes that are no NodeDef.
std::uint64_t DigestNode(std::string_view node_def);

}  // namespace phasor::tf
