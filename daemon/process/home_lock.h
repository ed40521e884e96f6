// The right to serve a home, which one process has at a time.
#pragma once

#include <optional>

#include "protocol/home.h"

namespace phasor {

/// Lasts as long as the process, since clients take its release to mean that the daemon is gone.
class HomeLock {
 public:
  /// Makes the home, private, if need be. Waits while another daemon starts or stops, and gives
  /// nothing once another listens. Throws if the home cannot be used.
  static std::optional<HomeLock> Acquire(const Home& home);

  /// False once the home has been deleted: its paths may then be another daemon's.
  bool Holds() const;

 private:
  explicit HomeLock(int fd) : fd_(fd) {}

  int fd_;
};

}  // namespace phasor
