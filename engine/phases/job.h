#pragma once

#include <string>
#include <vector>

namespace phasor {

/// An analyzer that can run now.
struct Job {
  std::string tensor;
  std::string analyzer;
  std::vector<std::string> needs;
  /// In hex. Hand it back with the result, which is refused if the key has changed meanwhile.
  std::string key;
};

}  // namespace phasor
