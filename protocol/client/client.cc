#include "protocol/client/client.h"

#include <chrono>
#include "protocol/client/graph_handle.h"
#include "protocol/client/json/reflection.h"
#include "protocol/client/transfer.h"

namespace phasor::client {
namespace {

json::object CallDaemon(Connection& connection, capnp::DynamicCapability::Client daemon,
                        const char* method, const json::value& params) {
  Request request = daemon.newRequest(method);
  FromJson(Place(params, kUsage), request);
  const Response response = connection.Await(request.send());
  RaiseIfRefused(response);
  return connection.ToJson(response);
}

}  // namespace

json::object Graph::Ask(const char* method, json::object params) {
  return handle_->connection().ToJson(handle_->Call(method, std::move(params)));
}

json::object Graph::Download(const char* method, json::object params, const ByteSink& sink) {
  const Response response = handle_->Call(method, std::move(params));
  const auto file = response.get("file").as<rpc::Bytes>();
  client::Download(handle_->connection(), file, sink);
  json::object answer = handle_->connection().ToJson(response);
  answer.erase("file");
  answer["bytes"] = file.getSize();
  return answer;
}

void Graph::List(const char* method, json::object params, const NameSink& sink) {
  const Response response = handle_->Call(method, std::move(params));
  const auto revision = response.get("revision").as<std::uint64_t>();
  ReadNames(handle_->connection(), response.get("nodes").as<rpc::Names>(),
            std::bind_front(std::cref(sink), revision));
}

json::object Graph::Load(const std::string& path, const LoadOptions& options) {
  if (handle_->kind() == GraphHandle::Kind::kCached) {
    Fail(kUsage, "a path is only read; load it under a name to change it");
  }
  return handle_->Load(ResolvePath(path, options), options);
}

json::object Graph::Restore(const std::string& backup_path) {
  InputFile input(backup_path);
  return handle_->connection().ToJson(handle_->Call("restore", [&](Request& request) {
    Upload(handle_->connection(), input, request.init("file").as<rpc::File>());
  }));
}

json::object Graph::DiffFrom(Graph& before) {
  if (&handle_->connection() != &before.handle_->connection()) {
    // The two must meet in one daemon, and the private one is of this client's version.
    if (!handle_->connection().is_private()) {
      return Graph(handle_->CopyToDaemonOf(*before.handle_)).DiffFrom(before);
    }
    Graph copy(before.handle_->CopyToDaemonOf(*handle_));
    return DiffFrom(copy);
  }
  rpc::Graph::Client other = before.handle_->LoadedCapability();
  return handle_->connection().ToJson(
      handle_->Call("diff", [&other](Request& request) { request.set("before", kj::cp(other)); }));
}

bool IsPath(std::string_view word) {
  return word == "-" || word.find_first_of("/.") != std::string_view::npos;
}

Client::Client(ClientOptions options)
    : connection_(std::make_shared<Connection>(std::move(options), Connection::Target::kHome)) {}

std::shared_ptr<Connection> Client::ConnectionForFiles() {
  if (private_connection_) return private_connection_;
  const ClientOptions& options = connection_->options();
  if (!options.start) return connection_;
  const auto began = Connection::Clock::now();
  try {
    if (connection_->HasOwnVersion()) return connection_;
  } catch (const Failure& failure) {
    if (failure.kind() != kNoDaemon) throw;
    if (options.note && Connection::Clock::now() - began > std::chrono::seconds(1)) {
      options.note(failure.what());
    }
  }
  return private_connection_ = std::make_shared<Connection>(options, Connection::Target::kPrivate);
}

Graph Client::Named(const std::string& name) {
  return Graph(std::make_shared<GraphHandle>(connection_, GraphHandle::Kind::kNamed, name));
}

Graph Client::FromPath(const std::string& path, const LoadOptions& options) {
  const ModelSource source = ResolvePath(path, options);
  if (source.CanBeReadAgain()) {
    return Graph(std::make_shared<GraphHandle>(ConnectionForFiles(), GraphHandle::Kind::kCached,
                                               path, options));
  }
  Graph graph = Temporary();
  graph.handle_->Load(source, options);
  return graph;
}

Graph Client::Temporary() {
  return Graph(std::make_shared<GraphHandle>(ConnectionForFiles(), GraphHandle::Kind::kTemporary));
}

void Client::Connect() { connection_->Daemon(); }

json::object Client::Ask(const char* method, json::object params) {
  return CallDaemon(*connection_, connection_->Daemon(), method, std::move(params));
}

json::object Client::DaemonStatus() {
  auto daemon = connection_->RunningDaemon();
  if (!daemon) Fail(kNoDaemon, "no daemon is running; `phasor daemon start` starts one");
  connection_->ForgetDeletedFiles();
  return CallDaemon(*connection_, *daemon, "status", json::object());
}

std::optional<std::uint32_t> Client::StopDaemon() {
  if (!connection_->RunningDaemon()) return std::nullopt;
  return connection_->Stop();
}

}  // namespace phasor::client
