#include "protocol/client/connection.h"

#include <capnp/rpc-twoparty.h>
#include <fcntl.h>
#include <kj/async-unix.h>
#include <poll.h>
#include <sys/stat.h>

#include <cerrno>
#include <stdexcept>
#include <system_error>
#include <vector>

#include "protocol/client/daemon_process.h"
#include "protocol/client/transfer.h"

namespace phasor::client {
namespace {

using namespace std::chrono_literals;

constexpr kj::Duration kWaitTick = 100 * kj::MILLISECONDS;
/// How often to check on a daemon that has not answered its first call.
constexpr kj::Duration kGreetingTick = 250 * kj::MILLISECONDS;
/// A daemon that has just started may be stopped again, by idleness or another client.
constexpr int kMaxStarts = 5;
/// How long a daemon that someone else runs gets to come back: before we start one, or give up.
constexpr auto kRestartGrace = 3s;
constexpr auto kRestartPatience = 30s;
/// How often to look for a daemon that is gone.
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
  } catch (const std::runtime_error& error) {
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

bool IsDeleted(capnp::Text::Reader path) {
  struct statx status{};
  // This flag keeps a network file system that is down from holding up an unrelated command.
  return statx(AT_FDCWD, path.cStr(), AT_STATX_DONT_SYNC, 0, &status) != 0 &&
         (errno == ENOENT || errno == ENOTDIR);
}

/// The daemon opens no path, so it is for clients to tell it which files are gone.
kj::Promise<void> ForgetDeleted(rpc::Daemon::Client daemon,
                                capnp::List<capnp::Text>::Reader paths) {
  std::vector<capnp::Text::Reader> deleted;
  for (const capnp::Text::Reader path : paths) {
    if (IsDeleted(path)) deleted.push_back(path);
  }
  if (deleted.empty()) return kj::READY_NOW;
  auto request = daemon.forgetRequest();
  request.setPaths(kj::arrayPtr(std::as_const(deleted).data(), deleted.size()));
  return request.send().ignoreResult();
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
  std::uint32_t protocol_level = 0;
  bool on_demand = false;
  bool replaceable = false;
  /// It is of another version, and is used all the same.
  bool shared = false;
  /// Set if the daemon has too many connections to serve this one.
  std::optional<Failure> refusal;
};

Connection::Connection(ClientOptions options, Target target)
    : options_(std::move(options)), target_(target), io_(ThreadEventLoop()) {}

Connection::~Connection() = default;

const Home& Connection::home() {
  if (!home_) home_ = ChooseHome(options_.home);
  return *home_;
}

std::string Connection::LogHint() { return is_private() ? "" : "; see " + home().log().native(); }

bool Connection::Attach() {
  if (link_ && !link_->IsClosed() && !link_->refusal) return true;
  link_.reset();
  const int socket = WithSystemErrors([this] {
    return is_private() ? StartPrivateDaemon(options_.daemon_program).release() : home().Connect();
  });
  return socket >= 0 && Handshake(socket);
}

bool Connection::Handshake(int socket) {
  auto link = std::make_unique<Link>(*io_->lowLevelProvider, socket);
  std::optional<capnp::Response<rpc::Daemon::VersionResults>> hello;
  auto answered = link->daemon.versionRequest()
                      .send()
                      .then([&hello](auto&& response) { hello.emplace(kj::mv(response)); })
                      .fork();
  try {
    Poll();  // The timer's clock moves only while the loop runs.
    for (DaemonTimeout timeout;;) {
      Await(
          answered.addBranch().exclusiveJoin(io_->provider->getTimer().afterDelay(kGreetingTick)));
      if (hello) break;
      if (!is_private() && timeout.HasExpired(PeerProcess(socket))) {
        WithSystemErrors([this] { home().FailUnanswered(); });
      }
    }
    Await(ForgetDeleted(link->daemon, hello->getCachedPaths()));
  } catch (const Disconnected&) {
    return false;
  }
  link->version = ViewOf(hello->getVersion());
  link->pid = hello->getPid();
  link->protocol_level = hello->getProtocolLevel();
  link->on_demand = hello->getOnDemand();
  link->replaceable = hello->getReplaceable();
  if (hello->hasRefusal()) {
    link->refusal.emplace(ViewOf(hello->getRefusal().getError()), hello->getRefusal().getMessage());
  }
  link_ = std::move(link);
  ++generation_;
  return true;
}

rpc::Daemon::Client Connection::Daemon() {
  for (int starts = 0;; ++starts) {
    if (Attach()) {
      if (link_->refusal) throw Failure(*link_->refusal);
      if (link_->version == Version() || link_->shared) return link_->daemon;
      if (is_private() || !options_.start || starts > 1 || !StopIfReplaceable()) {
        ShareOtherVersion();
        return link_->daemon;
      }
    }
    if (!options_.start) {
      Fail(kNoDaemon, "no daemon is running in {}; `phasor daemon start` starts one",
           home().folder().native());
    }
    if (starts == kMaxStarts) Fail(kNoDaemon, "the daemon keeps ending{}", LogHint());
    if (!is_private()) WithSystemErrors([this] { StartDaemon(home(), options_.daemon_program); });
  }
}

bool Connection::HasOwnVersion() {
  Daemon();
  return !link_->shared;
}

void Connection::ShareOtherVersion() {
  link_->shared = link_->protocol_level >= rpc::PROTOCOL_LEVEL;
  if (link_->shared) return;
  // Dropping the link lets that daemon become idle, and the next call look at it afresh.
  const std::unique_ptr<Link> link = std::move(link_);
  Fail(kNoDaemon,
       "the daemon (process {}) is version {}, too old for this client's {}, and {}; set "
       "PHASOR_HOME to another folder, or end that daemon with `phasor daemon stop`",
       link->pid, link->version, Version(),
       options_.start ? "is in use or was started by hand" : "this client may not replace it");
}

void Connection::ForgetDeletedFiles() {
  if (!Attach()) return;
  rpc::Daemon::Client daemon = link_->daemon;
  const auto hello = Await(daemon.versionRequest().send());
  Await(ForgetDeleted(daemon, hello.getCachedPaths()));
}

std::optional<rpc::Daemon::Client> Connection::RunningDaemon() {
  if (Attach()) return link_->daemon;
  WithSystemErrors([this] { home().AwaitUnlockedOrServed(); });
  if (Attach()) return link_->daemon;
  return std::nullopt;
}

bool Connection::StopIfReplaceable() {
  if (!link_->replaceable) return false;
  try {
    // Release 0.1.2 calls itself replaceable whoever is using it, and never declines.
    if (Await(link_->daemon.statusRequest().send()).getMetrics().getConnections() > 1) return false;
  } catch (const Disconnected&) {
    return true;
  }
  return StopAndWait(/*if_replaceable=*/true);
}

std::uint32_t Connection::Stop() {
  const std::uint32_t pid = link_->pid;
  StopAndWait(/*if_replaceable=*/false);
  return pid;
}

bool Connection::StopAndWait(bool if_replaceable) {
  // The lock alone would not do: a client may at once start another daemon, which then holds it.
  const kj::AutoCloseFd process = WatchProcess(link_->pid);
  auto request = link_->daemon.stopRequest();
  request.setIfReplaceable(if_replaceable);
  try {
    if (Await(request.send()).getDeclined()) return false;
  } catch (const Disconnected&) {
    // It may exit before its answer is written.
  }
  link_.reset();
  if (process.get() >= 0) {
    Await(WhenReadable(process.get()));
  } else {
    WithSystemErrors([this] { home().AwaitUnlockedOrServed(); });
  }
  return true;
}

void Connection::AwaitRestart(Clock::time_point deadline) {
  if (is_private()) return;
  const auto grace = link_ && link_->on_demand ? 0s : kRestartGrace;
  const Clock::time_point lost = Clock::now();
  const auto give_up = [&] {
    if (!options_.start) return Clock::now() >= lost + kRestartPatience;
    // Only a crash leaves the socket behind.
    std::error_code unreadable;
    return Clock::now() >= lost + grace && std::filesystem::exists(home().socket(), unreadable);
  };
  for (auto pause = 5ms; !Attach(); pause = std::min(pause * 3 / 2, kLongestPause)) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    if (left <= 0ms || give_up()) return;
    Sleep(std::min(pause, left));
  }
  // The daemon is used as it is. Replacing it, as a new command would, could undo an upgrade.
  if (link_->version != Version()) ShareOtherVersion();
}

void Connection::Await(kj::Promise<void> promise) {
  bool done = false;
  auto shared = promise.then([&done] { done = true; }).fork();
  // The timer runs only if someone is listening: a thousand watchers with timers would swamp a
  // machine.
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
        Fail(kNoDaemon, "the daemon could not answer: {}{}", error.getDescription().cStr(),
             LogHint());
      }
      throw Disconnected(kNoDaemon, "lost the connection to the daemon" + LogHint());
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
