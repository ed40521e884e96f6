#include "protocol/client/client.h"

#include <chrono>
#include "protocol/client/graph_handle.h"
#include "protocol/client/json/reflection.h"
#include "protocol/client/transfer.h"
#include "protocol/client/typed.h"

namespace phasor::client {
namespace {

std::vector<std::string> TargetTexts(const json::array& targets) {
  std::vector<std::string> texts;
  for (const json::value& target : targets) texts.emplace_back(Place(target, kUsage).String());
  return texts;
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

std::unique_ptr<AnswerReader> Graph::AskInPieces(const char* question, json::array targets,
                                                 json::object params) {
  json::value members = json::object();
  members.as_object()["targets"] = std::move(targets);
  members.as_object()["question"].emplace_object()[question] = std::move(params);
  return typed::AskInPieces(*this, [&members](auto request) {
    FromJson(Place(members, kUsage), capnp::toDynamic(request));
  });
}

json::object Graph::Load(const std::string& path, const LoadOptions& options) {
  return typed::Load(*this, path, options).ToJson();
}

json::object Graph::Restore(const std::string& backup_path) {
  return typed::Restore(*this, backup_path).ToJson();
}

json::object Graph::DiffFrom(Graph& before) { return typed::Diff(before, *this).ToJson(); }

json::object Graph::Wait(const json::array& targets, std::optional<double> timeout_seconds) {
  return typed::Wait(*this, TargetTexts(targets), timeout_seconds).ToJson();
}

std::function<json::object()> Graph::Watch(const json::array& targets) {
  return [next = typed::Watch(*this, TargetTexts(targets))] { return next().ToJson(); };
}

void Graph::LoadAtEachSave(const std::string& path, const LoadOptions& options,
                           const std::function<void(const json::object&)>& on_load,
                           const std::function<void(const Failure&)>& on_failure) {
  const auto pass_on = [&on_load](const typed::Loaded& answer) { on_load(answer.ToJson()); };
  typed::LoadAtEachSave(*this, path, options, pass_on, on_failure);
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
  capnp::DynamicCapability::Client daemon = connection_->Daemon();
  Request request = daemon.newRequest(method);
  const json::value value = std::move(params);
  FromJson(Place(value, kUsage), request);
  const Response response = connection_->Await(request.send());
  RaiseIfRefused(response);
  return connection_->ToJson(response);
}

json::object Client::DaemonStatus() { return typed::DaemonStatus(*this).ToJson(); }

std::optional<std::uint32_t> Client::StopDaemon() {
  if (!connection_->RunningDaemon()) return std::nullopt;
  return connection_->Stop();
}

}  // namespace phasor::client
