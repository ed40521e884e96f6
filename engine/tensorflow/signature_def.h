// Reads what a MetaGraphDef says about how to call its graph.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/tensorflow/model_file.h"

namespace phasor::tf {

/// In file order.
std::vector<std::string> Tags(std::string_view meta_graph);

/// In name order. `meta_graph` must be canonical, here and below; its graph is not needed.
std::vector<std::string> SignatureKeys(std::string_view meta_graph);

/// The name of the file that feeds each asset's tensor.
std::map<std::string, std::string> AssetFiles(std::string_view meta_graph);

/// Follows ModelChoice::signature_key. Throws a Refusal that lists the keys if `key` is not one.
std::optional<ServingSignature> ChooseSignature(std::string_view meta_graph, std::string_view key);

/// In key order, without TensorFlow's own, whose keys begin with `__`, and without asset tensors.
std::vector<ServingSignature> ReadSignatures(std::string_view meta_graph);

/// The shape that some signature states for each dense tensor, by its name `n:k`.
std::map<std::string, std::vector<std::int64_t>> SignatureShapes(std::string_view meta_graph);

}  // namespace phasor::tf
