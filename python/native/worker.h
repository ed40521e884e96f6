// Runs the client library on a thread of its own. A Client belongs to one thread, whereas Python
// calls, and collects garbage, on any; and the caller stays free to see Ctrl-C.
#pragma once

#include <semaphore.h>
#include <sys/types.h>

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "protocol/client/options.h"

namespace phasor::python {

/// One request, and what has come of it so far. Safe on any thread.
class Call {
 public:
  struct Progress {
    std::vector<std::string> pieces;
    /// Set at the end, to the JSON of the answer or of the failure.
    std::optional<std::string> outcome;
    bool failed = false;
  };

  Call(std::string request, std::function<void()> wake_worker);
  ~Call();

  const std::string& request() const { return request_; }

  /// Waits for new pieces or the outcome. The result may be empty, as it is after a signal.
  Progress Take();
  /// The worker gives the call up at its next wait, or next piece of a file. What was already sent
  /// may still take effect.
  void Cancel();

  bool IsCancelled();
  void Emit(std::string piece);
  void Finish(std::string outcome, bool failed);

 private:
  const std::string request_;
  const std::function<void()> wake_worker_;
  std::mutex mutex_;
  /// Unlike a condition variable, it lets a signal end the wait.
  sem_t changed_{};
  Progress progress_;
  bool cancelled_ = false;
};

/// One connection to the daemon. Calls start in order; one that waits for the graph to change lets
/// later ones pass. In a forked child, which lacks the thread, every call fails as `no-daemon`.
class Worker {
 public:
  explicit Worker(client::ClientOptions options);
  /// Does not wait for the thread, which ends after the calls that it has been given.
  ~Worker();
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  /// `request` is a JSON object; worker.cc lists the actions.
  std::shared_ptr<Call> Start(std::string request);

 private:
  class Queue;
  class Runner;

  std::shared_ptr<Queue> queue_;
  pid_t process_;
};

}  // namespace phasor::python
