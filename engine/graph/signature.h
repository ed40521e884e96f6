// The roles that tensors play, as users write and read them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/tensorflow/model_file.h"

namespace phasor {

using tf::NamedTensors;

struct ReplacementEntry {
  std::string tensor;
  std::vector<std::string> needs;
  /// What is computed. Empty stands for the tensor's name.
  std::string analyzer;
};

/// A hash of data that a tensor depends on and the graph does not hold, such as a checkpoint.
struct DigestEntry {
  std::string tensor;
  std::string digest;
};

/// Who wrote an entry, which decides what a load does with it. The numbers are a stored format.
enum class EntrySource : std::uint8_t {
  /// A load or a rewrite.
  kFile,
  /// A user's edit.
  kDeclared,
  /// For a digest: the signature that a load was given.
  kGiven,
  /// In a batch, it stands for a record of AbsentEntries.
  kAbsent,
};

struct Signature {
  std::vector<NamedTensors> inputs;
  std::vector<NamedTensors> outputs;
  std::vector<ReplacementEntry> replacements;
  std::vector<std::string> table_initializers;
  std::vector<std::string> captures;
  std::vector<DigestEntry> digests;
  /// True for a traced TensorFlow 2 function. If unset, a declaration keeps the present value.
  std::optional<bool> function_graph;
};

/// Entries to take out of a signature: inputs and outputs by name, the others by tensor or node.
struct Retraction {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<std::string> replacements;
  std::vector<std::string> table_initializers;
  std::vector<std::string> captures;
  std::vector<std::string> digests;
  bool function_graph = false;
};

}  // namespace phasor
