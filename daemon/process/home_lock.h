// The right to serve a home, which one process has at a time.
#pragma once

#include <optional>
#include <utility>

#include "protocol/home.h"

namespace phasor {

/// Lasts as long as the process, since clients take its release to mean that the daemon is gone.
class HomeLock {
 public:
  /// Creates the home, owner-only, if need be. Waits while another daemon starts or stops. Returns
  /// nullopt if another daemon is listening. Throws if the home cannot be used.
  static std::optional<HomeLock> Acquire(const Home& home);

  /// False once the home has been deleted or moved: its paths may then be another daemon's.
  bool Holds() const;
  /// Names this process as the holder. Call it again after a fork.
  void RecordHolder() const { Home::RecordHolder(fd_); }
  const Home& home() const { return home_; }

 private:
  HomeLock(int fd, Home home) : fd_(fd), home_(std::move(home)) {}

  int fd_;
  Home home_;
};

}  // namespace phasor
