// Recognizes and opens TensorFlow's files: GraphDef, MetaGraphDef and SavedModel, binary or text.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/error.h"

namespace phasor::tf {

enum class Container : std::uint8_t { kGraphDef, kMetaGraphDef, kSavedModel };

/// Everything in a file besides the chosen graph's nodes and functions, so that nothing is lost.
/// Equal contents give equal bytes, however the file ordered its maps.
struct Envelope {
  Container container = Container::kGraphDef;
  /// The GraphDef without `node` and `library.function`: versions, gradients, debug info.
  std::string graph_rest;
  /// The MetaGraphDef without `graph_def`.
  std::string meta_graph_rest;
  /// The SavedModel without the chosen meta graph, and where that stood among the others.
  std::string saved_model_rest;
  std::uint32_t meta_graph_index = 0;
  /// For a model with an object graph: the sum of DigestNode() over the top-level nodes, when they
  /// last agreed with it. Another sum means that they have been edited. Zero if it is not known.
  std::uint64_t saved_nodes = 0;
  /// The encoded WeightTable of the files beside the model.
  std::string weights;

  bool operator==(const Envelope&) const = default;

  /// A stored format. The default Envelope is the empty string.
  std::string Encode() const;
  static Envelope Decode(std::string_view bytes);

  /// The serialized `stripped_op_list`, or nothing.
  std::string_view OpList() const;
};

/// One input or output of a SignatureDef. A sparse or composite tensor has several components.
struct NamedTensors {
  std::string name;
  std::vector<std::string> tensors;
};

/// The SignatureDef that a signature is derived from. Lists are in name order.
struct ServingSignature {
  std::string key;
  std::vector<NamedTensors> inputs;
  std::vector<NamedTensors> outputs;
  /// The tensors that `asset_file_def`, or the older assets collection, feeds.
  std::vector<std::string> asset_tensors;
};

struct ModelChoice {
  /// Empty: the meta graph tagged `serve`, else the first.
  std::vector<std::string> tags;
  /// Empty: `serving_default`, else the first by name that does not start with `__`.
  std::string signature_key;
};

struct ModelFile {
  /// Serialized NodeDefs and FunctionDefs in file order, not yet looked into.
  std::vector<std::string_view> nodes;
  std::vector<std::string_view> functions;
  Envelope envelope;
  std::optional<ServingSignature> signature;
  /// Backs the views when the file was text.
  std::shared_ptr<const std::string> converted;
};

/// Tells the format from the contents. The views point into `bytes`, which must outlive the result.
/// Anything else is `bad-file`, with a message that says what it is and what to do.
Result<ModelFile> ReadModelFile(std::string_view bytes, const ModelChoice& choice);

/// What `status` says about a file.
struct EnvelopeSummary {
  std::int32_t producer = 0;
  std::string tensorflow_version;
  std::vector<std::string> tags;
  std::vector<std::string> signature_keys;
};

EnvelopeSummary Summarize(const Envelope& envelope);

/// Puts a serialized GraphDef back inside its MetaGraphDef, or its SavedModel.
std::string Wrap(std::string_view graph_def, const Envelope& envelope, Container container);

}  // namespace phasor::tf
