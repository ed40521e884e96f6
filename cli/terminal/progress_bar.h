// A bar or a spinner on standard error, once work has lasted long enough to need one.
#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>

namespace phasor::cli {

/// Draws nothing unless standard error is a terminal.
class ProgressBar {
 public:
  ProgressBar();
  ~ProgressBar() { Clear(); }
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  bool enabled() const { return enabled_; }
  /// `done` and `total` are in bytes. With a `total` of 0 it shows a spinner.
  void Show(std::string_view activity, std::uint64_t done, std::uint64_t total);
  /// Erases the line, and starts the clock again.
  void Clear();

 private:
  using Clock = std::chrono::steady_clock;

  bool enabled_;
  bool drawn_ = false;
  Clock::time_point start_ = Clock::now();
  Clock::time_point last_drawn_;
};

}  // namespace phasor::cli
