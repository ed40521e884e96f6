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

/// Runs the program with `input` on its standard input, and waits for it to exit.
ProgramResult RunProgram(std::vector<std::string> words, std::string_view input);

/// Starts the program, detached from this process's terminal and pipes.
void LaunchProgram(std::vector<std::string> words);

}  // namespace phasor::client
