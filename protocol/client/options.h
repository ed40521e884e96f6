// What a caller can choose about a connection, a load and an edit stream.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace phasor::client {

/// Told of long work as it goes on. `total` is in bytes, or 0 if unknown.
using Progress =
    std::function<void(std::string_view activity, std::uint64_t done, std::uint64_t total)>;

struct ClientOptions {
  /// Empty: $PHASOR_HOME, else the XDG state folder.
  std::filesystem::path home;
  /// Empty: the `phasord` beside this executable.
  std::filesystem::path daemon_program;
  /// Whether to start the daemon when none runs.
  bool start = true;
  Progress progress;
  /// Called once a wait has lasted a tenth of a second, and again after each further tenth for as
  /// long as it returns true. After false, the wait sleeps until `wake_fd`, if any, is readable.
  /// What it throws cancels the call, and passes on to the caller.
  std::function<bool()> while_waiting;
  int wake_fd = -1;
  /// Told why the home is not being used, if finding that out took long enough to notice.
  std::function<void(std::string_view)> note;
};

struct LoadOptions {
  /// A JSON file. It wins over a bundle's own signature.
  std::string signature_path;
  std::vector<std::string> tags;
  std::string signature_key;
  bool skip_invalid_edges = false;
  /// Derives the signature from the file, in place of the one in force and of a bundle's own.
  bool derive_signature = false;
};

struct EditOptions {
  bool keep_going = false;
  /// Lines up to this number are skipped, and keep their numbers.
  std::uint64_t after_line = 0;
};

}  // namespace phasor::client
