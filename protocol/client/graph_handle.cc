#include "protocol/client/graph_handle.h"

#include <sys/mman.h>

#include <boost/json/monotonic_resource.hpp>
#include <random>

#include "protocol/client/json/edits.h"
#include "protocol/client/json/place.h"
#include "protocol/client/json/reflection.h"
#include "protocol/client/model_digests.h"
#include "protocol/client/transfer.h"
#include "text/json.h"

namespace phasor::client {
namespace {

constexpr std::size_t kMaxSignatureBytes = std::size_t{256} << 20;

void ReadSignatureFile(const std::string& path, rpc::Signature::Builder signature) {
  InputFile file(path);
  const std::string text = file.ReadAll(kMaxSignatureBytes);
  try {
    json::monotonic_resource memory(text.size());
    const json::value value = OrFail(JsonParser().Parse(text, &memory), kBadFile);
    const Place root(value, kBadFile);
    // What `phasor signature --json` prints can be given back as it is.
    const bool wrapped = root.Object().contains("signature") && root.Object().contains("revision");
    ReadSignature(wrapped ? root.Member(*root.Object().find("signature")) : root, signature);
  } catch (const Failure& failure) {
    Fail(failure.kind(), "the signature in {}: {}", file.name(), failure.what());
  }
}

/// Changes whenever the files or the options may have. Empty if no stamp is sure to.
std::string CacheStamp(const ModelSource& source, const LoadOptions& options) {
  const Stamp stamp = StampOf(source);
  if (!stamp.reliable) return {};
  return JsonText(json::array{stamp.hash, json::array(options.tags.begin(), options.tags.end()),
                              options.signature_key, options.skip_invalid_edges});
}

/// A method that Graph lacks is called on its Structure, in the same round trip.
Request NewRequest(capnp::DynamicCapability::Client graph, const char* method) {
  if (graph.getSchema().findMethodByName(method) != nullptr) return graph.newRequest(method);
  auto results = graph.newRequest("structure").send();
  return results.get("structure").releaseAs<capnp::DynamicCapability>().newRequest(method);
}

}  // namespace

GraphHandle::GraphHandle(std::shared_ptr<Connection> connection, Kind kind, std::string name,
                         LoadOptions options)
    : connection_(std::move(connection)),
      kind_(kind),
      name_(std::move(name)),
      options_(std::move(options)) {}

rpc::Graph::Client GraphHandle::Capability() {
  if (kind_ == Kind::kCached) {
    source_ = ResolvePath(name_, options_);
    std::string stamp = CacheStamp(source_, options_);
    if (stamp.empty() || stamp != stamp_) capability_.reset();
    stamp_ = std::move(stamp);
  }
  rpc::Daemon::Client daemon = connection_->Daemon();
  if (!capability_ || generation_ != connection_->generation()) {
    capability_ = Open(std::move(daemon));
    generation_ = connection_->generation();
  }
  return *capability_;
}

rpc::Graph::Client GraphHandle::Open(rpc::Daemon::Client daemon) {
  if (kind_ == Kind::kNamed) {
    auto request = daemon.graphRequest();
    request.setName({name_.c_str(), name_.size()});
    return request.send().getGraph();
  }
  if (kind_ == Kind::kCached) {
    auto request = daemon.cacheRequest();
    request.setPath(std::filesystem::absolute(source_.graph).lexically_normal().c_str());
    request.setStamp(stamp_.empty() ? UniqueToken() : stamp_);
    request.setReusable(!stamp_.empty());
    return request.send().getGraph();
  }
  if (capability_) Fail(kNoDaemon, "the temporary graph ended with its connection to the daemon");
  return daemon.temporaryRequest().send().getGraph();
}

bool GraphHandle::IsMiss(const Response& response) const {
  return kind_ == Kind::kCached && response.has("refusal") &&
         ViewOf(response.get("refusal").as<rpc::Refusal>().getError()) == kUnknownGraph;
}

Response GraphHandle::Call(const char* method, const std::function<void(Request&)>& fill) {
  capnp::DynamicCapability::Client graph = Capability();
  const auto call = [&] {
    Request request = NewRequest(graph, method);
    fill(request);
    return connection_->Await(request.send());
  };
  Response response = call();
  if (IsMiss(response)) {
    connection_->ForgetDeletedFiles();
    Load(source_, options_);
    response = call();
  }
  RaiseIfRefused(response);
  return response;
}

Response GraphHandle::Call(const char* method, json::object params) {
  const json::value value = std::move(params);
  return Call(method, [&value](Request& request) { FromJson(Place(value, kUsage), request); });
}

Answer<rpc::Graph::LoadResults> GraphHandle::Load(const ModelSource& source,
                                                  const LoadOptions& options) {
  return AwaitLoad(SendLoad(source, options));
}

GraphHandle::SentLoad GraphHandle::SendLoad(const ModelSource& source, const LoadOptions& options) {
  InputFile input(source.graph);
  // A path's copy must be filled through the capability that missed it.
  auto request = (kind_ == Kind::kCached ? *capability_ : Capability()).loadRequest();
  auto wire = request.initOptions();
  if (!source.signature.empty()) ReadSignatureFile(source.signature, wire.initSignature());
  auto tags = wire.initTags(options.tags.size());
  for (unsigned i = 0; i < tags.size(); ++i) tags.set(i, options.tags[i]);
  wire.setSignatureKey(options.signature_key);
  wire.setSkipInvalidEdges(options.skip_invalid_edges);
  wire.setDeriveSignature(options.derive_signature);
  AddDigests(source, connection_->options(), wire);
  if (kind_ == Kind::kNamed && wire.hasWeights() &&
      connection_->Await(Capability().hasWholeDigestsRequest().send()).getWhole()) {
    AddWholeDigests(source, connection_->options().progress, wire.getWeights());
  }
  Upload(*connection_, input, request.initFile());
  return {input.name(), request.send()};
}

Answer<rpc::Graph::LoadResults> GraphHandle::AwaitLoad(SentLoad load) {
  auto response = connection_->Await(std::move(load.response));
  if (response.hasRefusal()) {
    const rpc::Refusal::Reader refusal = response.getRefusal();
    Fail(ViewOf(refusal.getError()), "cannot load {}: {}", load.file_name,
         ViewOf(refusal.getMessage()));
  }
  return {std::move(response), *connection_};
}

std::optional<GraphHandle::SentLoad> GraphHandle::SendLoadIfMissing() {
  capnp::DynamicCapability::Client graph = Capability();
  if (kind_ != Kind::kCached) return std::nullopt;
  if (const Response probe = connection_->Await(NewRequest(graph, "ready").send());
      !IsMiss(probe)) {
    RaiseIfRefused(probe);
    return std::nullopt;
  }
  connection_->ForgetDeletedFiles();
  return SendLoad(source_, options_);
}

rpc::Graph::Client GraphHandle::LoadedCapability() {
  if (std::optional<SentLoad> load = SendLoadIfMissing()) AwaitLoad(std::move(*load));
  return *capability_;
}

std::pair<rpc::Graph::Client, rpc::Graph::Client> GraphHandle::LoadedCapabilities(
    GraphHandle& first, GraphHandle& second) {
  std::optional<SentLoad> first_load = first.SendLoadIfMissing();
  rpc::Graph::Client first_capability = *first.capability_;
  // If both files are bad, the first is the one to report.
  const auto await_first = [&] {
    if (first_load) first.AwaitLoad(std::move(*first_load));
  };
  std::optional<SentLoad> second_load;
  try {
    second_load = second.SendLoadIfMissing();
  } catch (const Failure&) {
    await_first();
    throw;
  }
  await_first();
  if (second_load) second.AwaitLoad(std::move(*second_load));
  return {std::move(first_capability), *second.capability_};
}

std::shared_ptr<GraphHandle> GraphHandle::CopyToDaemonOf(const GraphHandle& other) {
  const kj::AutoCloseFd file(memfd_create("phasor-backup", MFD_CLOEXEC));
  const Response backup = Call("backup", json::object());
  Download(*connection_, backup.get("file").as<rpc::Bytes>(), [&file](std::string_view bytes) {
    kj::FdOutputStream(file.get()).write(bytes.data(), bytes.size());
  });
  InputFile input(std::format("/proc/self/fd/{}", file.get()));
  auto copy = std::make_shared<GraphHandle>(other.connection_, Kind::kTemporary);
  copy->Call("restore", [&](Request& request) {
    Upload(*other.connection_, input, request.init("file").as<rpc::File>());
  });
  return copy;
}

std::string UniqueToken() {
  std::random_device random;
  return std::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

}  // namespace phasor::client
