#include "daemon/loop/event_loop.h"

#include <algorithm>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <csignal>
#include <optional>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

namespace phasor {
namespace {

namespace asio = boost::asio;

/// A client that never pauses gets this many promise events before the other sockets are polled.
constexpr unsigned kEventsPerPoll = 64;

/// Far more than the cores, so that a small graph's commit never queues behind long work.
unsigned MostWorkers() { return std::max(32U, 2 * std::thread::hardware_concurrency()); }

/// Starts an Asio wait. Dropping the promise is safe, since the handler touches nothing else.
template <typename Start>
kj::Promise<void> Await(const Start& start) {
  auto [promise, fulfiller] = kj::newPromiseAndFulfiller<void>();
  start(
      [fulfiller = kj::mv(fulfiller)](boost::system::error_code) mutable { fulfiller->fulfill(); });
  return kj::mv(promise);
}

}  // namespace

struct EventLoop::Impl {
  template <typename Finished>
  void ServeUntil(const Finished& finished) {
    for (;;) {
      promises.run(kEventsPerPoll);
      if (promises.isRunnable()) {
        io.poll();
      } else if (finished()) {
        return;
      } else {
        io.run_one();
      }
    }
  }

  void AddWorker() {
    workers.emplace_back([this] { jobs.run(); });
  }

  /// Starting them all at once would take milliseconds, and most commands need one or two.
  void AddWorkerIfAllBusy() {
    if (offloaded < workers.size() || workers.size() >= most_workers) return;
    try {
      AddWorker();
    } catch (const std::system_error&) {
      most_workers = workers.size();
    }
  }

  using WorkGuard = asio::executor_work_guard<asio::io_context::executor_type>;

  kj::EventLoop promises;
  kj::WaitScope scope{promises};
  asio::io_context io{/*concurrency_hint=*/1};
  WorkGuard keep_running{io.get_executor()};
  asio::signal_set signals{io};
  asio::io_context jobs;
  WorkGuard keep_working{jobs.get_executor()};
  std::vector<std::jthread> workers;
  std::size_t most_workers = MostWorkers();
  std::size_t offloaded = 0;
};

EventLoop::EventLoop() : impl_(std::make_unique<Impl>()) { impl_->AddWorker(); }

EventLoop::~EventLoop() {
  Drain();
  impl_->keep_working.reset();
}

void EventLoop::Run(kj::Promise<void> promise) {
  bool finished = false;
  std::optional<kj::Exception> failure;
  const kj::Promise<void> running =
      promise.then([&] { finished = true; }).eagerlyEvaluate([&](kj::Exception&& exception) {
        finished = true;
        failure.emplace(kj::mv(exception));
      });
  impl_->ServeUntil([&] { return finished; });
  if (failure) kj::throwFatalException(kj::mv(*failure));
}

void EventLoop::Drain() {
  impl_->ServeUntil([this] { return impl_->offloaded == 0; });
}

void EventLoop::Offload(std::function<void()> work, std::function<void()> then) {
  impl_->AddWorkerIfAllBusy();
  ++impl_->offloaded;
  // Behind a pointer, so that no moved-from copy of a capture dies on the worker.
  auto job = std::make_unique<std::pair<std::function<void()>, std::function<void()>>>(
      std::move(work), std::move(then));
  asio::post(impl_->jobs, [impl = impl_.get(), job = std::move(job)]() mutable {
    job->first();
    asio::post(impl->io, [impl, job = std::move(job)] {
      --impl->offloaded;
      job->second();
    });
  });
}

kj::Promise<void> EventLoop::Offload(std::function<void()> work) {
  auto [promise, fulfiller] = kj::newPromiseAndFulfiller<void>();
  Offload(std::move(work), [fulfiller = std::make_shared<decltype(fulfiller)>(kj::mv(fulfiller))] {
    (*fulfiller)->fulfill();
  });
  return kj::mv(promise);
}

kj::Promise<void> EventLoop::After(std::chrono::duration<double> delay) {
  // Also keeps the conversion below from overflowing.
  if (!(delay < std::chrono::years(100))) return kj::NEVER_DONE;
  auto timer = kj::heap<asio::steady_timer>(
      impl_->io, std::chrono::ceil<asio::steady_timer::duration>(std::max(delay, delay.zero())));
  auto expired = Await([&](auto handler) { timer->async_wait(std::move(handler)); });
  return expired.attach(kj::mv(timer));
}

kj::Promise<int> EventLoop::WhenAskedToStop() {
  for (const int signal : {SIGTERM, SIGINT}) impl_->signals.add(signal);
  // Under nohup, it must stay ignored.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) impl_->signals.add(SIGHUP);
  auto [promise, fulfiller] = kj::newPromiseAndFulfiller<int>();
  impl_->signals.async_wait(
      [fulfiller = kj::mv(fulfiller)](boost::system::error_code, int signal) mutable {
        fulfiller->fulfill(kj::cp(signal));
      });
  return kj::mv(promise);
}

asio::io_context& EventLoop::io() { return impl_->io; }

struct WatchedSocket::Impl {
  kj::Promise<void> When(asio::posix::descriptor_base::wait_type event) {
    return Await([&](auto handler) { descriptor.async_wait(event, std::move(handler)); });
  }

  asio::posix::basic_stream_descriptor<asio::io_context::executor_type> descriptor;
};

WatchedSocket::WatchedSocket(EventLoop& loop, int fd)
    : fd_(fd), impl_(new Impl{{loop.io().get_executor(), fd}}) {
  impl_->descriptor.non_blocking(true);
}

WatchedSocket::~WatchedSocket() = default;

kj::Promise<void> WatchedSocket::WhenReadable() {
  return impl_->When(asio::posix::descriptor_base::wait_read);
}

kj::Promise<void> WatchedSocket::WhenWritable() {
  return impl_->When(asio::posix::descriptor_base::wait_write);
}

}  // namespace phasor
