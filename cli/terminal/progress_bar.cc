#include "cli/terminal/progress_bar.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <format>

#include "cli/terminal/text.h"

namespace phasor::cli {
namespace {

constexpr std::chrono::milliseconds kQuietStart{300};
constexpr std::chrono::milliseconds kFrame{80};
constexpr std::size_t kBarWidth = 24;
constexpr std::string_view kSpinner = "|/-\\";
constexpr const char* kEraseLine = "\r\x1b[K";

}  // namespace

ProgressBar::ProgressBar() : enabled_(isatty(STDERR_FILENO) != 0) {}

void ProgressBar::Show(std::string_view activity, std::uint64_t done, std::uint64_t total) {
  if (!enabled_) return;
  const Clock::time_point now = Clock::now();
  if (now - start_ < kQuietStart || now - last_drawn_ < kFrame) return;
  std::string line;
  if (total > 0) {
    const std::size_t filled = std::min(done, total) * kBarWidth / total;
    line = std::format("{} [{}{}] {} of {}", activity, std::string(filled, '#'),
                       std::string(kBarWidth - filled, ' '), ByteSize(done), ByteSize(total));
  } else {
    const std::chrono::duration<double> elapsed = now - start_;
    line = std::format("{} {} {:.1f} s  {}", activity,
                       kSpinner[(now - start_) / kFrame % kSpinner.size()], elapsed.count(),
                       done > 0 ? ByteSize(done) : "");
  }
  std::fputs((kEraseLine + line).c_str(), stderr);
  drawn_ = true;
  last_drawn_ = now;
}

void ProgressBar::Clear() {
  if (drawn_) std::fputs(kEraseLine, stderr);
  drawn_ = false;
  start_ = Clock::now();
}

}  // namespace phasor::cli
