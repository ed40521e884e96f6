// A digest for each tensor of a checkpoint, by the rule that protocol/weights.capnp states.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "protocol/client/checkpoint/checkpoint.h"
#include "protocol/client/options.h"

namespace phasor::client {

struct TensorDigest {
  /// Of the elements themselves.
  std::uint64_t bytes = 0;
  std::string digest;
};

/// One for each entry. Reads every byte once, on several threads if there are many, and fails if
/// any is damaged. Calls `progress` on this thread.
std::vector<TensorDigest> DigestTensors(const Checkpoint& checkpoint, const Progress& progress);

}  // namespace phasor::client
