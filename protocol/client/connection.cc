#include "protocol/client/connection.h"

#include <capnp/rpc-twoparty.h>
#include <kj/async-unix.h>
#include <poll.h>

#include <system_error>

#include "protocol/client/daemon_process.h"
#include "protocol/client/transfer.h"

namespace phasor::client {
namespace {

using namespace std::chrono_literals;

constexpr kj::Duration kWaitTick = 100 * kj::MILLISECONDS;
/// A daemon that has just started may be stopped again, by idleness or another client.
constexpr int kMaxStarts = 5;
/// How long a daemon that someone else runs gets to come back: before we start one, or give up.
constexpr auto kRestartGrace = 3s;
constexpr auto kRestartPatience = 30s;
/// Between looks for a daemon that is gone.
constexpr auto kLongestPause = 1000ms;

/// KJ allows one event loop a thread, so a thread's connections share it.
std::shared_ptr<kj::AsyncIoContext> ThreadEventLoop() {
  thread_local std::weak_ptr<kj::AsyncIoContext> current;
  auto loop = current.lock();
  if (!loop) current = loop = std::make_shared<kj::AsyncIoContext>(kj::setupAsyncIo());
  return loop;
}

template <typename Work>
auto WithSystemErrors(const Work& work) {
  try {
    return work();
  } catch (const std::system_error& error) {
    throw Failure(kNoDaemon, error.what());
  }
}

Home ChooseHome(const std::filesystem::path& folder) {
  return WithSystemErrors([&] { return folder.empty() ? Home::FromEnvironment() : Home(folder); });
}

capnp::ReaderOptions TrustingReader() {
  capnp::ReaderOptions options;
  options.traversalLimitInWords = std::uint64_t{1} << 60;
  return options;
}

rpc::Daemon::Client Bootstrap(capnp::RpcSystem<capnp::rpc::twoparty::VatId>& system) {
  capnp::MallocMessageBuilder message(4);
  auto server = message.initRoot<capnp::rpc::twoparty::VatId>();
  server.setSide(capnp::rpc::twoparty::Side::SERVER);
  return system.bootstrap(server).castAs<rpc::Daemon>();
}

}  // namespace

struct Connection::Link {
  Link(kj::LowLevelAsyncIoProvider& provider, int socket)
      : fd(socket),
        stream(provider.wrapSocketFd(socket, kj::LowLevelAsyncIoProvider::TAKE_OWNERSHIP |
                                                 kj::LowLevelAsyncIoProvider::ALREADY_CLOEXEC)) {}

  bool IsClosed() const {
    pollfd wanted{.fd = fd, .events = POLLRDHUP};
    return poll(&wanted, 1, 0) > 0;
  }

  int fd;
  kj::Own<kj::AsyncIoStream> stream;
  capnp::TwoPartyVatNetwork network{*stream, capnp::rpc::twoparty::Side::CLIENT, TrustingReader()};
  capnp::RpcSystem<capnp::rpc::twoparty::VatId> system = capnp::makeRpcClient(network);
  rpc::Daemon::Client daemon = Bootstrap(system);

  std::string version;
  std::uint32_t pid = 0;
  bool on_demand = false;
  /// Set if the daemon has too many connections to serve this one.
  std::optional<Failure> refusal;
};

Connection::Connection(ClientOptions options)
    : options_(std::move(options)), home_(ChooseHome(options_.home)), io_(ThreadEventLoop()) {}

Connection::~Connection() = default;

bool Connection::Attach() {
  if (link_ && !link_->IsClosed() && !link_->refusal) return true;
  link_.reset();
  const int socket = WithSystemErrors([this] { return home_.Connect(); });
  if (socket < 0) return false;
  auto link = std::make_unique<Link>(*io_->lowLevelProvider, socket);
  try {
    const auto hello = Await(link->daemon.versionRequest().send());
    link->version = ViewOf(hello.getVersion());
    link->pid = hello.getPid();
    link->on_demand = hello.getOnDemand();
    if (hello.hasRefusal()) {
      link->refusal.emplace(ViewOf(hello.getRefusal().getError()), hello.getRefusal().getMessage());
    }
  } catch (const Disconnected&) {
    return false;  // It was on its way out.
  }
  link_ = std::move(link);
  ++generation_;
  return true;
}

rpc::Daemon::Client Connection::Daemon() {
  for (int starts = 0;; ++starts) {
    if (Attach()) {
      if (link_->refusal) throw Failure(*link_->refusal);
      if (link_->version == Version()) return link_->daemon;
      if (!link_->on_demand || !options_.start || starts > 1) {
        Fail(kNoDaemon,
             "the daemon (process {}) is version {} but this client is {}; restart it with the "
             "matching phasord, or end it with `phasor daemon stop`",
             link_->pid, link_->version, Version());
      }
      Stop();
    }
    if (!options_.start) {
      Fail(kNoDaemon, "no daemon is running in {}; `phasor daemon start` starts one",
           home_.folder().native());
    }
    if (starts == kMaxStarts)
      Fail(kNoDaemon, "the daemon keeps ending; see {}", home_.log().native());
    WithSystemErrors([this] { StartDaemon(home_, options_.daemon_program); });
  }
}

std::optional<rpc::Daemon::Client> Connection::RunningDaemon() {
  if (!Attach()) return std::nullopt;
  return link_->daemon;
}

std::uint32_t Connection::Stop() {
  const std::uint32_t pid = link_->pid;
  // The lock alone would not do: a client may at once start another daemon, which then holds it.
  const kj::AutoCloseFd process = WatchProcess(pid);
  try {
    Await(link_->daemon.stopRequest().send());
  } catch (const Disconnected&) {
    // It may exit before its answer is written.
  }
  link_.reset();
  if (process.get() >= 0) {
    Await(WhenReadable(process.get()));
  } else {
    WithSystemErrors([this] { home_.AwaitUnlocked(); });
  }
  return pid;
}

void Connection::AwaitRestart(Clock::time_point deadline) {
  const auto grace = link_ && link_->on_demand ? 0s : kRestartGrace;
  const Clock::time_point lost = Clock::now();
  const auto give_up = [&] {
    if (!options_.start) return Clock::now() >= lost + kRestartPatience;
    // Only a crash leaves the socket behind.
    std::error_code unreadable;
    return Clock::now() >= lost + grace && std::filesystem::exists(home_.socket(), unreadable);
  };
  for (auto pause = 5ms; !Attach(); pause = std::min(pause * 3 / 2, kLongestPause)) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    if (left <= 0ms || give_up()) return;
    Sleep(std::min(pause, left));
  }
  // To replace it, as a new command would, is to undo an upgrade.
  if (link_->version != Version()) {
    Fail(kNoDaemon, "the daemon is now version {}, but this client is {}; run the command again",
         link_->version, Version());
  }
}

void Connection::Await(kj::Promise<void> promise) {
  bool done = false;
  auto shared = promise.then([&done] { done = true; }).fork();
  // Only while somebody listens: a thousand watchers that tick would swamp a machine.
  bool ticking = options_.while_waiting != nullptr;
  while (!done) {
    try {
      kj::Promise<void> news = shared.addBranch();
      if (ticking) {
        news = news.exclusiveJoin(io_->provider->getTimer().afterDelay(kWaitTick));
      } else if (options_.wake_fd >= 0) {
        news = news.exclusiveJoin(WhenReadable(options_.wake_fd));
      }
      news.wait(io_->waitScope);
    } catch (const kj::Exception& error) {
      if (error.getType() != kj::Exception::Type::DISCONNECTED) {
        Fail(kNoDaemon, "the daemon could not answer: {}; see {}", error.getDescription().cStr(),
             home_.log().native());
      }
      throw Disconnected(kNoDaemon, std::format("lost the connection to the daemon (its log is {})",
                                                home_.log().native()));
    }
    if (!done && options_.while_waiting) ticking = options_.while_waiting();
  }
}

void Connection::Poll() { io_->waitScope.poll(); }

void Connection::Sleep(std::chrono::milliseconds time) {
  Poll();  // The timer's clock moves only while the loop runs.
  Await(io_->provider->getTimer().afterDelay(time.count() * kj::MILLISECONDS));
  if (options_.while_waiting) options_.while_waiting();
}

kj::Promise<void> Connection::WhenReadable(int fd) {
  using Observer = kj::UnixEventPort::FdObserver;
  auto observer = kj::heap<Observer>(io_->unixEventPort, fd, Observer::OBSERVE_READ);
  auto readable = observer->whenBecomesReadable();
  return readable.attach(std::move(observer));
}

kj::Promise<void> Connection::WhenLost() {
  return link_->network.onDisconnect().then([]() -> kj::Promise<void> {
    return kj::Exception(kj::Exception::Type::DISCONNECTED, __FILE__, __LINE__);
  });
}

json::object Connection::ToJson(capnp::DynamicStruct::Reader results) {
  return client::ToJson(results, std::bind_front(ReadNames, std::ref(*this)));
}

void Raise(rpc::Refusal::Reader refusal) {
  throw Failure(ViewOf(refusal.getError()), std::string(ViewOf(refusal.getMessage())));
}

void RaiseIfRefused(capnp::DynamicStruct::Reader results) {
  if (results.getSchema().findFieldByName("refusal") != nullptr && results.has("refusal")) {
    Raise(results.get("refusal").as<rpc::Refusal>());
  }
}

}  // namespace phasor::client
