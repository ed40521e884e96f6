// The calls of client.h with the schema's own types in place of JSON, so that a misspelt or removed
// field fails to compile. Each is explained there.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "protocol/client/answer.h"
#include "protocol/client/client.h"
#include "protocol/client/graph_handle.h"
#include "protocol/phasor.capnp.h"

namespace phasor::client::typed {

using Texts = std::span<const std::string>;

/// Names a method and its types: `&rpc::Graph::Client::planRequest`.
template <typename Caller, typename Params, typename Results>
using Method = capnp::Request<Params, Results> (Caller::*)(kj::Maybe<capnp::MessageSize>);

/// Sets the parameters of a call.
template <typename Params>
using Fill = std::function<void(typename Params::Builder)>;

/// `to` has the size of `texts` already.
void SetTexts(capnp::List<capnp::Text>::Builder to, Texts texts);

/// The Fill for a method that needs only its `targets`, which must outlast the call.
inline auto WithTargets(Texts targets) {
  return [targets](auto params) { SetTexts(params.initTargets(targets.size()), targets); };
}

/// The name of the method that has these results.
const char* MethodName(capnp::InterfaceSchema interface, capnp::StructSchema results);

/// Calls a method of the schema's Graph or Structure.
template <typename Caller, typename Params, typename Results>
Answer<Results> Ask(const Graph& graph, Method<Caller, Params, Results> /*method*/,
                    const Fill<Params>& fill = {}) {
  const char* name =
      MethodName(capnp::Schema::from<typename Caller::Calls>(), capnp::Schema::from<Results>());
  const auto set_params = [&fill](Request& request) {
    if (fill) fill(request.as<Params>());
  };
  return {graph.handle().Call(name, set_params), graph.handle().connection()};
}

/// Calls a method of the schema's Daemon that needs no parameters.
template <typename Params, typename Results>
Answer<Results> Ask(Client& client, Method<rpc::Daemon::Client, Params, Results> method) {
  Connection& connection = client.connection();
  auto response = connection.Await((connection.Daemon().*method)(nullptr).send());
  RaiseIfRefused(typename Results::Reader(response));
  return {std::move(response), connection};
}

std::unique_ptr<AnswerReader> AskInPieces(const Graph& graph,
                                          const Fill<rpc::Daemon::AnswerInPiecesParams>& fill);

using Loaded = Answer<rpc::Graph::LoadResults>;
using Watched = Answer<rpc::Subscription::NextResults>;

Loaded Load(const Graph& graph, const std::string& path, const LoadOptions& options);
Answer<rpc::Graph::RestoreResults> Restore(const Graph& graph, const std::string& backup_path);
Answer<rpc::Graph::DiffResults> Diff(const Graph& before, const Graph& after);
Answer<rpc::Daemon::StatusResults> DaemonStatus(Client& client);

Answer<rpc::Graph::WaitResults> Wait(const Graph& graph, Texts targets,
                                     std::optional<double> timeout_seconds);
std::function<Watched()> Watch(const Graph& graph, Texts targets);
[[noreturn]] void LoadAtEachSave(const Graph& graph, const std::string& path,
                                 const LoadOptions& options,
                                 const std::function<void(const Loaded&)>& on_load,
                                 const std::function<void(const Failure&)>& on_failure);

}  // namespace phasor::client::typed
