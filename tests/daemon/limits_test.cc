// The limits that only a program with its own RPC calls can reach.

#include "daemon/rpc/daemon_service.h"
#include "daemon/rpc/session.h"
#include "tests/support/catch.h"
#include "tests/support/temporary_folder.h"

namespace phasor {
namespace {

/// The daemon's services, called within this process.
struct LocalDaemon {
  /// The kind of the call's refusal, or "ok".
  template <typename Request>
  std::string Outcome(Request& request) {
    std::string outcome = "ok";
    loop.Run(request.send().then([&](auto response) {
      if (response.hasRefusal()) outcome = response.getRefusal().getError();
    }));
    loop.Drain();
    return outcome;
  }

  TemporaryFolder folder;
  ServerOptions options{.home = Home(folder.path()), .max_upload_bytes = 1000};
  std::unique_ptr<storage::Store> store = OrRefuse(storage::Store::At(folder.path()));
  EventLoop loop;
  Registry registry{loop, store.get(), options.budget};
  Services services{options, loop, registry, [] {}};
  rpc::Daemon::Client client =
      MakeDaemonService(std::make_shared<Session>(services, Result<void>()));
};

TEST_CASE("uploads share their limit, and give their room back") {
  LocalDaemon daemon;
  const auto begin = [&] { return daemon.client.uploadRequest().send().getUpload(); };
  const auto write = [&](rpc::Upload::Client upload, unsigned bytes) {
    auto request = upload.writeRequest();
    request.initChunk(bytes);
    return daemon.Outcome(request);
  };
  rpc::Upload::Client first = begin();
  CHECK(write(first, 600) == "ok");
  rpc::Upload::Client second = begin();
  CHECK(write(second, 400) == "ok");
  CHECK(write(second, 1) == "too-large");
  CHECK(write(first, 400) == "ok");
  first = nullptr;
  CHECK(write(begin(), 1000) == "ok");
}

TEST_CASE("a call may have so many edit lines, and no more") {
  LocalDaemon daemon;
  rpc::Graph::Client graph = daemon.client.temporaryRequest().send().getGraph();
  const auto send = [&](unsigned lines) {
    auto request = graph.editRequest().send().getStream().sendRequest();
    // A refused line is an answer, and spares the work of the others.
    request.initLines(lines)[0].initEdits(1)[0].setRemove("absent");
    return daemon.Outcome(request);
  };
  CHECK(send(1 << 20) == "ok");
  CHECK(send((1 << 20) + 1) == "too-large");
}

}  // namespace
}  // namespace phasor
