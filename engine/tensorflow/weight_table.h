// What a client has read of the checkpoint and the assets beside a model. An Envelope stores it.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "engine/tensorflow/attr_value.h"

namespace phasor::tf {

/// A tensor without its elements.
struct TensorSummary {
  DataType type = DataType::kInvalid;
  std::vector<std::int64_t> shape;
  /// Of its elements.
  std::uint64_t bytes = 0;
  /// Of its type, shape and elements, by the rule that protocol/weights.capnp states.
  std::string digest;
};

/// The summary of a canonical TensorProto.
TensorSummary SummarizeTensor(std::string_view tensor);

struct WeightTable {
  enum class Checkpoint : std::uint8_t {
    kNone,
    kRead,
    /// It counts only as a whole, as the next does.
    kUnknownFormat,
    kFileMissing,
  };

  Checkpoint checkpoint = Checkpoint::kNone;
  /// Why it was not read, for a person.
  std::string unread;
  /// By key.
  std::map<std::string, TensorSummary, std::less<>> tensors;
  /// Each file's digest, by its path inside assets/.
  std::map<std::string, std::string, std::less<>> assets;

  /// A stored format. The default table is the empty string.
  std::string Encode() const;
  /// Throws wire::Malformed.
  static WeightTable Decode(std::string_view bytes);
};

}  // namespace phasor::tf
