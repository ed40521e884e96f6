#include "daemon/rpc/server.h"

#include <capnp/rpc-twoparty.h>
#include <sys/socket.h>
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
constexpr Seconds kHousekeepingPeriod{5};
constexpr Seconds kAcceptRetry{0.1};
/// At a stop, how long clients get to read their last answers.
constexpr Seconds kFlushPatience{2};

class Server final : private kj::TaskSet::ErrorHandler {
 public:
  Server(const ServerOptions& options, const HomeLock& lock, EventLoop& loop, Registry& registry,
         int listener)
      : options_(options),
        lock_(lock),
        loop_(loop),
        services_{options, loop, registry, [this] { Stop("a client asked"); }, &site_},
        listener_(kj::heap<WatchedSocket>(loop, listener)) {}

  ~Server() {
    site_.Close();
    tasks_ = nullptr;
    // The calls that are left refer to `services_`.
    loop_.Drain();
  }

  void Run() {
    tasks_->add(loop_.WhenAskedToStop().then([this](int signal) { Stop(strsignal(signal)); }));
    tasks_->add(KeepHouse());
    if (options_.http_port) OpenSite();
    NotifyServiceManager("READY=1");
    StartAccepting();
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
    }

    ~Connection() {
      session->End();
      server.connections_.erase(this);
      --server.services_.connections;
      server.last_departure_ = Clock::now();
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

  void StartAccepting() {
    accepting_ = AcceptAll().eagerlyEvaluate(
        [this](kj::Exception&& exception) { stopping_.fulfiller->reject(kj::mv(exception)); });
  }

  /// Without its socket, the daemon would hold the lock and serve nobody.
  void RestoreSocket() {
    if (access(options_.home.socket().c_str(), F_OK) == 0) return;
    const Result<int> fd = Contain([this] { return Result<int>(options_.home.Listen()); });
    if (!fd) return Stop(fd.error().message);
    LogWarning("the socket was deleted, and has been made again");
    accepting_ = nullptr;
    listener_ = kj::heap<WatchedSocket>(loop_, *fd);
    StartAccepting();
  }

  /// False once the daemon is stopping. Paths in a home that it has lost may be another daemon's.
  bool CheckHome() {
    if (!lock_.Holds() || access(options_.home.graphs().c_str(), F_OK) != 0) {
      Stop("its home was deleted or moved");
    }
    return stopping_.fulfiller->isWaiting();
  }

  kj::Promise<void> AcceptAll() {
    int fd = 0;
    while ((fd = accept4(listener_->fd(), nullptr, nullptr, SOCK_CLOEXEC)) >= 0) Admit(fd);
    const bool failed = errno != EAGAIN;
    if (failed) LogWarning("cannot accept a connection: {}", std::strerror(errno));
    return (failed ? loop_.After(kAcceptRetry) : listener_->WhenReadable()).then([this] {
      return AcceptAll();
    });
  }

  void Admit(int fd) {
    if (!PeerIsSameUser(fd) || !CheckHome() ||
        services_.connections >= std::uint64_t{options_.max_connections} + kRefusedConnections) {
      close(fd);
      return;
    }
    Result<void> admission;
    if (services_.connections >= options_.max_connections) {
      admission = std::unexpected(Error{
          ErrorKind::kTooLarge,
          std::format("the daemon has its limit of {} connections; close some, or restart it with "
                      "a higher PHASOR_MAX_CONNECTIONS",
                      options_.max_connections)});
    }
    WidenSendBuffer(fd);
    auto connection = kj::heap<Connection>(*this, fd, std::move(admission));
    auto disconnected = connection->network.onDisconnect();
    tasks_->add(disconnected.attach(kj::mv(connection)));
  }

  kj::Promise<void> KeepHouse() {
    const Seconds idle_limit(options_.idle_seconds);
    return loop_.After(std::min(kHousekeepingPeriod, idle_limit / 2)).then([this, idle_limit] {
      services_.registry.Tidy();
      if (CheckHome()) RestoreSocket();
      if (options_.on_demand && connections_.empty() &&
          Clock::now() - std::max(last_departure_, site_.last_use()) >= idle_limit) {
        Stop("it was idle");
      }
      return KeepHouse();
    });
  }

  void Stop(std::string_view reason) {
    if (!stopping_.fulfiller->isWaiting()) return;
    LogInfo("stopping: {}", reason);
    NotifyServiceManager("STOPPING=1");
    // Before `stop` is answered, so that its caller can tell this daemon from a successor, and
    // before any connection ends, so that watchers can tell a stop from a crash.
    if (lock_.Holds()) unlink(options_.home.socket().c_str());
    stopping_.fulfiller->fulfill();
  }

  void taskFailed(kj::Exception&& exception) override {
    LogError("a connection failed: {}", exception.getDescription().cStr());
  }

  const ServerOptions& options_;
  const HomeLock& lock_;
  EventLoop& loop_;
  Services services_;
  http::Site site_{services_};
  kj::Own<WatchedSocket> listener_;
  kj::Promise<void> accepting_ = nullptr;
  std::set<Connection*> connections_;
  Clock::time_point last_departure_ = Clock::now();
  kj::PromiseFulfillerPair<void> stopping_ = kj::newPromiseAndFulfiller<void>();
  /// Owns the connections.
  kj::Own<kj::TaskSet> tasks_ = kj::heap<kj::TaskSet>(static_cast<ErrorHandler&>(*this));
};

}  // namespace

void Serve(const ServerOptions& options, const HomeLock& lock, storage::Store& store,
           int listener) {
  EventLoop loop;
  Registry registry(loop, store, options.budget);
  Server(options, lock, loop, registry, listener).Run();
}

}  // namespace phasor
