// Finds and edits the places where a MetaGraphDef names nodes of its graph.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/tensorflow/attr_value.h"

namespace phasor::tf {

/// One entry that is kept or dropped as a whole, such as a sparse input or a variable's record.
struct Mention {
  enum class Role : std::uint8_t {
    kInput,
    kOutput,
    kSaver,
    kInitOp,
    kAsset,
    /// A Const that the object graph loads.
    kConstant,
    /// The first name is the variable; the others include its initializer.
    kVariable,
    kCollection,
  };

  Role role;
  /// The key of the signature or collection.
  std::string_view owner;
  /// The key of a signature's input or output.
  std::string_view key;
  /// Each string in the entry, at any depth, since a collection may hold any message. Some of them
  /// may not be node names.
  std::vector<std::string_view> strings;
};

/// Returns `meta_graph` without the entries for which `keep` is false, and without the signatures
/// and collections that this leaves empty. What an object graph refers to is visited, but always
/// stays. Here and below, `meta_graph` is an Envelope's `meta_graph_rest`.
std::string FilterMentions(std::string_view meta_graph,
                           const std::function<bool(const Mention&)>& keep);

struct TensorInfo {
  std::string name;
  DataType type = DataType::kInvalid;
  /// Unset for an unknown rank.
  std::optional<std::vector<std::int64_t>> shape;
};

struct SignatureEntry {
  /// kInput or kOutput.
  Mention::Role role;
  std::string key;
  TensorInfo tensor;
};

/// Adds inputs and outputs to the signature with the key `owner`.
std::string AddToSignature(std::string_view meta_graph, std::string_view owner,
                           std::span<const SignatureEntry> entries);

/// True for a TensorFlow 2 SavedModel, whose loader builds every function of the library.
bool HasObjectGraph(std::string_view meta_graph);

/// The functions in the library's tables of gradients. Takes an Envelope's `graph_rest`.
std::vector<std::string_view> GradientFunctions(std::string_view graph_rest);

}  // namespace phasor::tf
