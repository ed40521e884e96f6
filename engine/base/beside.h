// Work for the second core.
#pragma once

#include <chrono>
#include <cstddef>
#include <future>

namespace phasor {

/// Starts `work`, which visits about `items` vertices, on another thread. If they are too few to
/// pay for one, or none can be had, get() does it. The future waits for its thread when it ends.
template <typename Work>
auto Beside(std::size_t items, const Work& work) {
  constexpr std::size_t kWorthAThread = 1 << 14;
  return items < kWorthAThread ? std::async(std::launch::deferred, work) : std::async(work);
}

/// Work that is offered again and again, and need not be done while the last is under way.
class Chore {
 public:
  /// False if it was left out. Throws what the last one threw.
  template <typename Work>
  bool Offer(const Work& work) {
    if (last_.valid() && last_.wait_for(std::chrono::seconds(0)) == std::future_status::timeout) {
      return false;
    }
    Finish();
    last_ = std::async(work);
    return true;
  }

  void Finish() {
    if (last_.valid()) last_.get();
  }

 private:
  std::future<void> last_;
};

}  // namespace phasor
