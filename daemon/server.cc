#include "daemon/server.h"

#include <capnp/rpc-twoparty.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <set>

#include "daemon/http/site.h"
#include "daemon/loop/socket_stream.h"
#include "daemon/process/log.h"
#include "daemon/process/system.h"
#include "daemon/rpc/daemon_service.h"
#include "daemon/rpc/session.h"

namespace phasor {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

/// Past this much in unanswered calls, a connection is not read. The daemon never calls a client,
/// so this cannot hold up a return that it waits for.
constexpr std::size_t kMaxPendingCallBytes = std::size_t{64} << 20;
/// Connections past the limit that are kept, to be told so. Any more are closed at once.
constexpr std::uint32_t kRefusedConnections = 256;
/// As above, for connections past the limit on open files. Any more wait to be accepted.
constexpr std::uint32_t kRefusedWithFewDescriptors = 4;
/// With no descriptor to spare, new clients wait for as long as others come or go this often.
constexpr Seconds kQueuePatience{2};
/// Also lets a waiting client see that this process is alive; see DaemonTimeout.
constexpr Seconds kHousekeepingPeriod{1};
constexpr Seconds kAcceptRetry{0.01};
/// However short the idle time, the clients that started the daemon get time to connect.
constexpr std::chrono::seconds kFirstClientPatience{5};
constexpr Seconds kShortestIdleTime{0.1};
/// At a stop, how long clients get to read their last answers.
constexpr Seconds kFlushPatience{2};

/// 0 if there is no such file.
ino_t InodeOf(const std::filesystem::path& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? status.st_ino : 0;
}

class Server final : private kj::TaskSet::ErrorHandler {
 public:
  /// `lock` is null for a private daemon.
  Server(const ServerOptions& options, const HomeLock* lock, EventLoop& loop, Registry& registry)
      : options_(options),
        lock_(lock),
        loop_(loop),
        services_{options, loop, registry, [this] { Stop("a client asked"); }, &site_} {}

  ~Server() {
    site_.Close();
    tasks_ = nullptr;
    // The calls that are left refer to `services_`.
    loop_.Drain();
  }

  void Listen(int listener) {
    accepting_ = nullptr;
    listener_ = kj::heap<WatchedSocket>(loop_, listener);
    socket_inode_ = InodeOf(home().socket());
    accepting_ = listener_->WhenReadable()
                     .then([this] { return AcceptAll(); })
                     .eagerlyEvaluate([this](kj::Exception&& exception) {
                       stopping_.fulfiller->reject(kj::mv(exception));
                     });
  }

  void Connect(int fd, Result<void> admission) {
    WidenSendBuffer(fd);
    auto connection = kj::heap<Connection>(*this, fd, std::move(admission));
    auto disconnected = connection->network.onDisconnect();
    tasks_->add(disconnected.attach(kj::mv(connection)).then([this] { StopIfIdle(); }));
  }

  void Run() {
    tasks_->add(loop_.WhenAskedToStop().then([this](int signal) { Stop(strsignal(signal)); }));
    tasks_->add(KeepHouse());
    if (options_.http_port) OpenSite();
    Notify("READY=1");
    loop_.Run(kj::mv(stopping_.promise));

    accepting_ = nullptr;
    listener_ = nullptr;
    site_.Close();
    for (Connection* connection : connections_) connection->stream.StopReading();
    auto closed = kj::newPromiseAndFulfiller<void>();
    loop_.Drain();
    services_.registry.CloseAll([&] { closed.fulfiller->fulfill(); });
    loop_.Run(kj::mv(closed.promise));

    kj::Vector<kj::Promise<void>> flushes;
    for (Connection* connection : connections_) flushes.add(connection->Flush());
    loop_.Run(
        kj::joinPromises(flushes.releaseAsArray()).exclusiveJoin(loop_.After(kFlushPatience)));
  }

 private:
  struct Connection {
    Connection(Server& owner, int fd, Result<void> admission)
        : server(owner),
          stream(server.loop_, fd),
          session(std::make_shared<Session>(server.services_, std::move(admission))),
          network(stream, capnp::rpc::twoparty::Side::SERVER,
                  {.traversalLimitInWords = rpc::MAX_MESSAGE_BYTES / sizeof(capnp::word)}),
          system(capnp::makeRpcServer(network, MakeDaemonService(session))) {
      system.setFlowLimit(kMaxPendingCallBytes / sizeof(capnp::word));
      server.connections_.insert(this);
      ++server.services_.connections;
      if (session->admission) server.last_turnover_ = Clock::now();
    }

    ~Connection() {
      session->End();
      server.connections_.erase(this);
      --server.services_.connections;
      server.last_use_ = Clock::now();
      if (session->admission) server.last_turnover_ = server.last_use_;
    }

    kj::Promise<void> Flush() {
      return canceler.wrap(stream.WhenFlushed()).catch_([](auto&&) {});
    }

    Server& server;
    SocketStream stream;
    kj::Canceler canceler;
    std::shared_ptr<Session> session;
    capnp::TwoPartyVatNetwork network;
    capnp::RpcSystem<capnp::rpc::twoparty::VatId> system;
  };

  void OpenSite() {
    const Result<void> opened = site_.Open();
    // The client that started this daemon wants something else, and `view` will tell of it.
    if (!opened && options_.on_demand) return LogWarning("{}", opened.error().message);
    OrRefuse(opened);
  }

  /// Only for a daemon that is not private.
  const Home& home() const { return lock_->home(); }

  /// A service manager that an on-demand daemon can see is the client's, not its own.
  void Notify(std::string_view state) const {
    if (!options_.on_demand) NotifyServiceManager(state);
  }

  /// Without its socket, the daemon would hold the lock and serve nobody.
  void RestoreSocket() {
    if (InodeOf(home().socket()) == socket_inode_) return;
    const Result<int> fd = CatchAsStorageError([this] { return Result<int>(home().Listen()); });
    if (!fd) return Stop(fd.error().message);
    LogWarning("the socket was deleted, and has been made again");
    Listen(*fd);
  }

  /// False once the daemon is stopping. If it has lost its home, the paths there may be another
  /// daemon's.
  bool CheckHome() {
    if (!lock_->Holds() || access(home().graphs().c_str(), F_OK) != 0) {
      Stop("its home was deleted or moved");
    }
    return stopping_.fulfiller->isWaiting();
  }

  bool MayAccept() const {
    if (services_.connections < options_.connection_descriptors) return true;
    return services_.connections - options_.connection_descriptors < kRefusedWithFewDescriptors &&
           Clock::now() - last_turnover_ > kQueuePatience;
  }

  kj::Promise<void> AcceptAll() {
    int fd = 0;
    while (MayAccept() && (fd = accept4(listener_->fd(), nullptr, nullptr, SOCK_CLOEXEC)) >= 0) {
      Admit(fd);
    }
    const bool drained = fd < 0 && errno == EAGAIN;
    if (fd < 0 && !drained) LogWarning("cannot accept a connection: {}", std::strerror(errno));
    kj::Promise<void> pause = kj::READY_NOW;
    if (!drained) pause = loop_.After(fd < 0 ? 10 * kAcceptRetry : kAcceptRetry);
    return pause.then([this] { return listener_->WhenReadable(); }).then([this] {
      return AcceptAll();
    });
  }

  void Admit(int fd) {
    if (!PeerIsSameUser(fd) || !CheckHome() ||
        services_.connections >= std::uint64_t{options_.max_connections} + kRefusedConnections) {
      close(fd);
      return;
    }
    Connect(fd, Attempt([this] {
              const std::uint32_t limit =
                  std::min(options_.max_connections, options_.connection_descriptors);
              if (services_.connections < limit) return;
              Refuse(ErrorKind::kTooLarge,
                     "the daemon has its limit of {} connections; close some, or restart it with a "
                     "higher {}",
                     limit,
                     limit == options_.max_connections ? "PHASOR_MAX_CONNECTIONS" : "`ulimit -n`");
            }));
  }

  kj::Promise<void> KeepHouse() {
    return loop_.After(kHousekeepingPeriod).then([this] {
      site_.Tidy();
      services_.registry.Tidy();
      if (lock_ != nullptr && CheckHome()) RestoreSocket();
      StopIfIdle();
      return KeepHouse();
    });
  }

  void StopIfIdle() {
    if (site_.IsInUse()) last_use_ = Clock::now();
    if (!options_.on_demand || !connections_.empty()) return;
    const bool reachable = lock_ != nullptr || site_.is_open();
    const Seconds idle_limit = std::max(Seconds(options_.idle_seconds), kShortestIdleTime);
    if (!reachable || Clock::now() - last_use_ >= idle_limit) Stop("it was idle");
  }

  void Stop(std::string_view reason) {
    if (!stopping_.fulfiller->isWaiting()) return;
    LogInfo("stopping: {}", reason);
    Notify("STOPPING=1");
    // Before `stop` is answered, so that its caller can tell this daemon from a successor, and
    // before any connection ends, so that watchers can tell a stop from a crash.
    if (lock_ != nullptr && lock_->Holds()) unlink(home().socket().c_str());
    stopping_.fulfiller->fulfill();
  }

  void taskFailed(kj::Exception&& exception) override {
    LogError("a connection failed: {}", exception.getDescription().cStr());
  }

  const ServerOptions& options_;
  const HomeLock* lock_;
  EventLoop& loop_;
  Services services_;
  http::Site site_{services_};
  kj::Own<WatchedSocket> listener_;
  kj::Promise<void> accepting_ = nullptr;
  std::set<Connection*> connections_;
  ino_t socket_inode_ = 0;
  /// Idleness counts from here.
  Clock::time_point last_use_ = Clock::now() + kFirstClientPatience;
  /// When a client that was not refused last came or went.
  Clock::time_point last_turnover_;
  kj::PromiseFulfillerPair<void> stopping_ = kj::newPromiseAndFulfiller<void>();
  /// Owns the connections.
  kj::Own<kj::TaskSet> tasks_ = kj::heap<kj::TaskSet>(static_cast<ErrorHandler&>(*this));
};

}  // namespace

void Serve(const ServerOptions& options, const HomeLock& lock, storage::Store& store,
           int listener) {
  EventLoop loop;
  Registry registry(loop, &store, options.budget);
  Server server(options, &lock, loop, registry);
  server.Listen(listener);
  server.Run();
}

void ServePrivately(const ServerOptions& options, int socket) {
  EventLoop loop;
  Registry registry(loop, /*store=*/nullptr, options.budget);
  Server server(options, /*lock=*/nullptr, loop, registry);
  server.Connect(socket, {});
  server.Run();
}

}  // namespace phasor
