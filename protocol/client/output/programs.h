// Runs other programs, found on the PATH, without a shell.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace phasor::client {

struct ProgramResult {
  bool succeeded = false;
  std::string output;
  std::string complaints;
};

// Both throw std::system_error if the program cannot be started.

/// Gives it `input`, and waits for its end.
ProgramResult RunProgram(std::vector<std::string> words, std::string_view input);

/// Leaves it running, tied to neither this process's terminal nor its pipes.
void LaunchProgram(std::vector<std::string> words);

}  // namespace phasor::client
