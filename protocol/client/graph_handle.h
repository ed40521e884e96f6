// What a client::Graph refers to: it finds its graph again on each new connection, and loads a path
// whenever the daemon lacks it.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "protocol/client/answer.h"
#include "protocol/client/connection.h"
#include "protocol/client/model_source.h"

namespace phasor::client {

namespace json = boost::json;

class GraphHandle {
 public:
  enum class Kind : std::uint8_t { kNamed, kCached, kTemporary };

  GraphHandle(std::shared_ptr<Connection> connection, Kind kind, std::string name = {},
              LoadOptions options = {});

  Kind kind() const { return kind_; }
  Connection& connection() { return *connection_; }
  rpc::Graph::Client Capability();

  /// `fill` sets the parameters. Throws a Failure if the daemon refuses the call.
  Response Call(const char* method, const std::function<void(Request&)>& fill);
  Response Call(const char* method, json::object params);

  Answer<rpc::Graph::LoadResults> Load(const ModelSource& source, const LoadOptions& options);
  /// Loads the graph now, for a call that takes it as a parameter and so cannot load it on a miss.
  rpc::Graph::Client LoadedCapability();
  /// The same for two graphs, which the daemon then reads side by side.
  static std::pair<rpc::Graph::Client, rpc::Graph::Client> LoadedCapabilities(GraphHandle& first,
                                                                              GraphHandle& second);
  /// A temporary copy of this graph, in the daemon of `other`.
  std::shared_ptr<GraphHandle> CopyToDaemonOf(const GraphHandle& other);

 private:
  struct SentLoad {
    std::string file_name;
    capnp::RemotePromise<rpc::Graph::LoadResults> response;
  };

  rpc::Graph::Client Open(rpc::Daemon::Client daemon);
  bool IsMiss(const Response& response) const;
  SentLoad SendLoad(const ModelSource& source, const LoadOptions& options);
  Answer<rpc::Graph::LoadResults> AwaitLoad(SentLoad load);
  /// Leaves `capability_` set. Returns nullopt if the daemon has the graph already.
  std::optional<SentLoad> SendLoadIfMissing();

  std::shared_ptr<Connection> connection_;
  Kind kind_;
  /// The graph's name, or for kCached its path.
  std::string name_;
  LoadOptions options_;

  std::optional<rpc::Graph::Client> capability_;
  std::uint64_t generation_ = 0;
  /// For kCached: the files behind the path, as they were when `capability_` was opened.
  ModelSource source_;
  /// Empty if the files could change without a change of stamp.
  std::string stamp_;
};

/// 128 random bits in hex.
std::string UniqueToken();

}  // namespace phasor::client
