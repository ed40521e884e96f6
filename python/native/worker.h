// Runs the client library on a thread of its own. A Client belongs to one thread, whereas Python
// calls, and collects garbage, on any; and the caller stays free to see Ctrl-C.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <condition_variable>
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

  explicit Call(std::string request) : request_(std::move(request)) {}
  const std::string& request() const { return request_; }

  /// Returns what is new, as soon as there is any or when the time is up.
  Progress Take(std::chrono::milliseconds patience);
  /// The worker gives the call up at its next wait. What was already sent may still take effect.
  void Cancel();

  bool IsCancelled();
  void Emit(std::string piece);
  void Finish(std::string outcome, bool failed);

 private:
  const std::string request_;
  std::mutex mutex_;
  std::condition_variable changed_;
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
