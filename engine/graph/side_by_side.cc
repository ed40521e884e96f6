#include "engine/graph/side_by_side.h"

#include <algorithm>
#include <future>

#include "engine/base/threshold.h"

namespace phasor {

void RunSideBySide(const Graph& first, const Graph& second, const std::function<void()>& first_job,
                   const std::function<void()>& second_job) {
  const bool threaded =
      &first != &second && std::min(first.bytes(), second.bytes()) >= Threshold(64 << 10, 0);
  // With both policies, the job is deferred if no thread can be started.
  std::future<void> second_done =
      std::async(threaded ? std::launch::async | std::launch::deferred : std::launch::deferred,
                 std::cref(second_job));
  first_job();
  second_done.get();
}

}  // namespace phasor
