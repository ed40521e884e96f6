// Where a tensor comes from: the inputs that it reads, and a hash of how it is computed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/engine.h"

namespace phasor {

/// The sorted names of the inputs that must be fed. `precise` follows each output through function
/// bodies, and gives those that can affect it. They are valid until the next batch.
std::vector<std::string_view> GetInputs(Engine& engine, std::string_view target, bool precise);

/// Sorted names of inputs.
struct UnusedInputs {
  /// No output or need reads them.
  std::vector<std::string> unused;
  /// Only needs do.
  std::vector<std::string> analysis_only;
};

UnusedInputs GetUnusedInputs(Engine& engine, bool precise);

/// The sorted tensors of the Placeholders at or above a node, whatever the signature says.
std::vector<std::string> GetSources(Engine& engine, std::string_view node, bool data_only);

enum class Scheme : std::uint8_t {
  kSound,
  /// tf.Transform's analyzer cache key, byte for byte, with its collisions.
  kTft,
};

/// Returns the fingerprint in hex. For kTft, returns nullopt where tf.Transform has no key.
std::optional<std::string> GetFingerprint(Engine& engine, std::string_view target, Scheme scheme);

}  // namespace phasor
