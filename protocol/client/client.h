// Phasor's client library. It holds all that a front end needs, other than arguments and text.
//
// Answers are the JSON objects that `phasor --json` prints, and every method throws Failure. A
// Client and all that comes from it belong to the thread that made it.
#pragma once

#include <boost/json/value.hpp>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "protocol/client/failure.h"
#include "protocol/client/options.h"

namespace phasor::client {

namespace json = boost::json;

class Connection;
class GraphHandle;

/// Receives consecutive pieces of a file.
using ByteSink = std::function<void(std::string_view)>;

/// Receives consecutive pieces of a list: at least one, and only the first may be empty.
using NameSink = std::function<void(std::uint64_t revision, std::span<const std::string_view>)>;

inline constexpr std::size_t kMaxEditLineBytes = std::size_t{64} << 20;

struct LineAnswer {
  std::uint64_t line = 0;
  std::uint64_t revision = 0;
  /// The kind of refusal. Empty if the line was applied.
  std::string error;
  std::string message;
};

/// Receives answers in order, as soon as they are durable.
using AnswerSink = std::function<void(std::span<const LineAnswer>)>;

/// An edit stream ended in a way that leaves the fate of its unanswered lines open.
class CutOff : public Failure {
 public:
  CutOff(const Failure& cause, std::string stream_id, std::uint64_t last_answered)
      : Failure(cause), stream(std::move(stream_id)), answered(last_answered) {}

  /// The stream's id, to pass to the question `landed`.
  std::string stream;
  std::uint64_t answered;
};

/// The answers for a question's targets, in the order asked. Only a few pieces are in memory at
/// once.
class AnswerReader {
 public:
  virtual ~AnswerReader() = default;

  virtual std::uint64_t revision() const = 0;
  /// Moves to the first or next target, which must exist. Returns its error, if it has no answer.
  virtual std::optional<Failure> NextTarget() = 0;
  /// The next piece of that target's JSON, or empty after the last. Valid until the next call.
  virtual std::string_view Read() = 0;
};

class Graph {
 public:
  /// Calls a method of the schema's Graph, else of its Structure: Ask("ready", {{"targets", ...}}).
  json::object Ask(const char* method, json::object params = {});
  /// The same, for a method whose result has a `file`.
  json::object Download(const char* method, json::object params, const ByteSink& sink);
  /// The same, for a method whose result is a long list of `nodes`, without building its JSON.
  void List(const char* method, json::object params, const NameSink& sink);
  /// Asks one of the schema's LongQuestions, such as "inputs", about each of `targets`.
  std::unique_ptr<AnswerReader> AskInPieces(const char* question, json::array targets,
                                            json::object params);

  /// `path` is a file, a pipe, "-", a SavedModel folder or a bundle folder.
  json::object Load(const std::string& path, const LoadOptions& options);
  json::object Restore(const std::string& backup_path);
  json::object DiffFrom(Graph& before);

  /// Applies the JSON Lines in `path`, which may be "-". A refused line is an answer, not a
  /// Failure. Throws CutOff if the daemon is lost or cannot write; nothing is ever sent twice.
  void Edit(const std::string& path, const EditOptions& options, const AnswerSink& sink);

  // These three carry on across a restart of the daemon. One that was stopped on purpose is started
  // again only by a save, or by a wait that has timed out.

  json::object Wait(const json::array& targets, std::optional<double> timeout_seconds);
  /// Each call of the result waits for the next line. The first is a snapshot, and so is the first
  /// after a lost connection or an exception.
  std::function<json::object()> Watch(const json::array& targets);
  /// Loads now and at each save. A refused save goes to `on_failure`, and watching continues.
  [[noreturn]] void LoadAtEachSave(const std::string& path, const LoadOptions& options,
                                   const std::function<void(const json::object&)>& on_load,
                                   const std::function<void(const Failure&)>& on_failure);

  /// For typed.h.
  GraphHandle& handle() const { return *handle_; }

 private:
  friend class Client;
  explicit Graph(std::shared_ptr<GraphHandle> handle) : handle_(std::move(handle)) {}

  std::shared_ptr<GraphHandle> handle_;
};

/// Whether a user's word for a graph is a path rather than a name.
bool IsPath(std::string_view word);

/// Connects at the first call, and again at the first call after the daemon has gone. Files and
/// temporary graphs go to a private daemon if the home cannot be used, or another version serves
/// it.
class Client {
 public:
  explicit Client(ClientOptions options);

  /// The durable graph of this name, which need not exist yet.
  Graph Named(const std::string& name);
  /// A read-only copy of a file, which is sent only if the daemon may lack its present contents.
  Graph FromPath(const std::string& path, const LoadOptions& options);
  /// An empty graph that lasts until its last Graph object is destroyed, or the connection ends.
  Graph Temporary();

  /// Connects, starting the daemon if need be. Other methods do this on demand.
  void Connect();

  /// Calls a method of the schema's Daemon.
  json::object Ask(const char* method, json::object params = {});

  /// These two start nothing, and work with a daemon of any version.
  json::object DaemonStatus();
  /// Waits until the daemon has exited. Returns its process id, or nullopt if none was running.
  std::optional<std::uint32_t> StopDaemon();

  /// For typed.h.
  Connection& connection() { return *connection_; }

 private:
  std::shared_ptr<Connection> ConnectionForFiles();

  std::shared_ptr<Connection> connection_;
  /// Null until it is needed.
  std::shared_ptr<Connection> private_connection_;
};

}  // namespace phasor::client
