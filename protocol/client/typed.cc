#include "protocol/client/typed.h"

#include "protocol/client/transfer.h"

namespace phasor::client::typed {
namespace {

Answer<rpc::Graph::DiffResults> DiffInOneDaemon(GraphHandle& before, GraphHandle& after) {
  auto [then, now] = GraphHandle::LoadedCapabilities(before, after);
  auto request = now.diffRequest();
  request.setBefore(std::move(then));
  auto response = after.connection().Await(request.send());
  if (response.hasRefusal()) Raise(response.getRefusal());
  return {std::move(response), after.connection()};
}

}  // namespace

void SetTexts(capnp::List<capnp::Text>::Builder to, Texts texts) {
  for (capnp::uint i = 0; const std::string& text : texts) {
    to.set(i++, {text.c_str(), text.size()});
  }
}

const char* MethodName(capnp::InterfaceSchema interface, capnp::StructSchema results) {
  for (const auto method : interface.getMethods()) {
    if (method.getResultType() == results) return method.getProto().getName().cStr();
  }
  KJ_FAIL_REQUIRE("no method has these results");
}

Loaded Load(const Graph& graph, const std::string& path, const LoadOptions& options) {
  if (graph.handle().kind() == GraphHandle::Kind::kCached) {
    Fail(kUsage, "a path is only read; load it under a name to change it");
  }
  return graph.handle().Load(ResolvePath(path, options), options);
}

Answer<rpc::Graph::RestoreResults> Restore(const Graph& graph, const std::string& backup_path) {
  InputFile input(backup_path);
  return Ask(graph, &rpc::Graph::Client::restoreRequest,
             [&](auto params) { Upload(graph.handle().connection(), input, params.initFile()); });
}

Answer<rpc::Graph::DiffResults> Diff(const Graph& before, const Graph& after) {
  GraphHandle& then = before.handle();
  GraphHandle& now = after.handle();
  if (&then.connection() == &now.connection()) return DiffInOneDaemon(then, now);
  // The two must meet in one daemon, and the private one is of this client's version.
  if (now.connection().is_private()) return DiffInOneDaemon(*then.CopyToDaemonOf(now), now);
  return DiffInOneDaemon(then, *now.CopyToDaemonOf(then));
}

Answer<rpc::Daemon::StatusResults> DaemonStatus(Client& client) {
  Connection& connection = client.connection();
  auto daemon = connection.RunningDaemon();
  if (!daemon) Fail(kNoDaemon, "no daemon is running; `phasor daemon start` starts one");
  connection.ForgetDeletedFiles();
  return {connection.Await(daemon->statusRequest().send()), connection};
}

}  // namespace phasor::client::typed
