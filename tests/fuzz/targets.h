// Each way that bytes from outside reach the engine, as a function that a fuzzer can drive.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/engine.h"

namespace phasor::fuzz {

struct Target {
  std::string_view name;
  /// True if any of the input was accepted. A refusal is no fault; an exception is.
  bool (*run)(std::string_view input);
  /// Inputs that are accepted. Reads tests/fuzz/seeds/, so call it from the repository's root.
  std::vector<std::string> (*seeds)();
};

std::span<const Target> Targets();

std::vector<std::string> ModelFileSeeds();
std::vector<std::string> EditTextSeeds();
std::vector<std::string> EditCallSeeds();
std::vector<std::string> BackupSeeds();
std::vector<std::string> LogRecordSeeds();
std::vector<std::string> PageRequestSeeds();
std::vector<std::string> CheckpointSeeds();

/// The input has a line each for the method, host, origin and path, and then the query.
bool RunPageRequest(std::string_view input);

/// The input is a protobuf message that holds the shards, and the index or else its records.
bool RunCheckpoint(std::string_view input);

/// What the client would send for these JSON Lines: the parameters of EditStream.send, in Cap'n
/// Proto's packed form. A line that is a signature is declared, and a malformed one is dropped.
/// Empty if none is left.
std::string EncodeCall(std::string_view text);
/// The batches that the daemon decodes from such a call.
std::vector<std::string> DecodeCall(std::string_view call);
/// The graph that they make of an empty one.
Engine ApplyCall(std::string_view call);

}  // namespace phasor::fuzz
