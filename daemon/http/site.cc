#include "daemon/http/site.h"

#include <boost/algorithm/string/replace.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <boost/json/value_from.hpp>

#include "daemon/http/assets.h"
#include "daemon/http/json_forms.h"
#include "daemon/http/metrics.h"
#include "daemon/process/log.h"
#include "daemon/rpc/daemon_service.h"
#include "daemon/rpc/graph_access.h"

namespace phasor::http {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::string_view kApi = "/api/";
constexpr std::string_view kJson = "application/json";
/// A page hears from the daemon at least this often, so it can tell when that has stopped.
constexpr std::chrono::seconds kHeartbeat(1);
/// How long a browser may take to make its first request, and an open page to make its next.
constexpr std::chrono::minutes kTimeToOpen(2);
constexpr std::chrono::seconds kTimeBetweenRequests(2);

Response Refused(const Error& error) {
  const bool missing =
      error.kind == ErrorKind::kUnknownGraph || error.kind == ErrorKind::kUnknownNode;
  return {missing ? 404U : 422U, kJson, boost::json::serialize(Json(error))};
}

std::string_view TypeOf(std::string_view file) {
  if (file.ends_with(".js")) return "text/javascript; charset=utf-8";
  if (file.ends_with(".css")) return "text/css; charset=utf-8";
  return file.ends_with(".svg") ? "image/svg+xml" : "text/html; charset=utf-8";
}

Response ServeFile(std::string_view path, const std::string& token) {
  for (const Asset& asset : Assets()) {
    if (path != (asset.name == "index.html" ? "/" : std::format("/{}", asset.name))) continue;
    Response response = {.type = TypeOf(asset.name), .body = std::string(asset.bytes)};
    if (path == "/") boost::replace_all(response.body, "{{token}}", token);
    return response;
  }
  return {.status = 404, .body = "There is no such page.\n"};
}

kj::Promise<Response> ServeMetrics(rpc::Daemon::Client daemon) {
  return daemon.statusRequest().send().then([](auto status) {
    return Response{.type = "text/plain; version=0.0.4; charset=utf-8",
                    .body = ToPrometheus(status.getMetrics(), status.getUptimeSeconds())};
  });
}

}  // namespace

Result<void> Site::Open() {
  return Attempt([this] {
    if (closed_) Refuse(ErrorKind::kUsage, "the daemon is stopping; try again");
    if (listener_) return;
    // A fixed port is for bookmarks and scrapers, which must outlast a restart.
    const ServerOptions& options = services_.options;
    const std::uint16_t port = options.http_port.value_or(0);
    gate_.emplace(port != 0 && options.home
                      ? LoadOrCreateSecret(options.home->folder() / "http.token")
                      : MakeSecret());
    AnnounceOffer();
    listener_.emplace(services_.loop, port,
                      [this](Request request) { return Handle(std::move(request)); });
    LogInfo("serving the page on 127.0.0.1:{}; `phasor view G` gives its address with the token",
            listener_->port());
  });
}

void Site::Close() {
  closed_ = true;
  listener_.reset();
  last_files_.clear();
}

Result<Site::Links> Site::Offer(const Subject& subject, const std::shared_ptr<HostedGraph>& graph) {
  return Open().transform([&] {
    in_use_until_ = Clock::now() + kTimeToOpen;
    if (services_.registry.Durable(subject.name) != graph) {
      services_.registry.MakeReusable(*graph);
      last_files_ = {graph, Find(subject.before).value_or(nullptr)};
      files_[subject.name] = {graph, subject.load_flags, std::chrono::system_clock::now()};
      std::erase_if(files_, [](const auto& file) { return file.second.graph.expired(); });
      AnnounceOffer();
    }
    const std::string origin = std::format("http://127.0.0.1:{}", listener_->port());
    const std::string before = subject.before.empty() ? "" : "&before=" + Encoded(subject.before);
    const std::string page =
        std::format("/?graph={}{}&token={}", Encoded(subject.name), before, gate_->token());
    return Links{origin + page, origin + gate_->IssueTicket(page),
                 origin + "/metrics?token=" + gate_->token()};
  });
}

void Site::AnnounceOffer() {
  if (announce_offer_.get() != nullptr) announce_offer_->fulfill();
  auto [promise, fulfiller] = kj::newPromiseAndFulfiller<void>();
  next_offer_ = promise.fork();
  announce_offer_ = kj::mv(fulfiller);
}

bool Site::IsInUse() const { return open_requests_ > 0 || Clock::now() < in_use_until_; }

void Site::Tidy() {
  if (open_requests_ == 0 && Clock::now() > in_use_until_ + kUnusedCopyLifetime)
    last_files_.clear();
}

kj::Promise<Response> Site::Handle(Request request) {
  if (std::optional<Response> answer = gate_->Check(request)) return std::move(*answer);
  // A session to each request, so that a client that leaves cancels its question.
  const auto session = std::make_shared<Session>(services_, Result<void>());
  ++open_requests_;
  auto ending = kj::defer([this, session] {
    session->End();
    --open_requests_;
    in_use_until_ = Clock::now() + kTimeBetweenRequests;
  });
  return Route(session, request).attach(kj::mv(ending));
}

kj::Promise<Response> Site::Route(const SessionPointer& session, const Request& request) {
  if (request.path == "/metrics") return ServeMetrics(MakeDaemonService(session));
  if (request.path.starts_with(kApi)) {
    const std::string name = request.path.substr(kApi.size());
    if (name == "change") return AwaitChange(session, request.query);
    if (const Question question = FindQuestion(name)) return Ask(session, question, request.query);
  }
  return ServeFile(request.path, gate_->token());
}

/// Answers as soon as the stamp differs from the one in `seen`. Changes in between merge, so
/// nothing queues up for a slow page. It runs no task, so it answers however busy the graph is.
kj::Promise<Response> Site::AwaitChange(const SessionPointer& session, const Query& query) {
  if (StampOf(query) != query.First("seen")) return DescribeState(query);
  kj::Promise<void> woken = services_.loop.After(kHeartbeat).exclusiveJoin(next_offer_.addBranch());
  for (const std::shared_ptr<HostedGraph>& graph : GraphsOf(query)) {
    woken = woken.exclusiveJoin(GraphAccess(session, graph).WhenChanged(graph->changes()));
  }
  return woken.then([this, query] { return DescribeState(query); });
}

std::vector<std::shared_ptr<HostedGraph>> Site::GraphsOf(const Query& query) {
  std::vector<std::shared_ptr<HostedGraph>> graphs;
  for (const char* parameter : {"graph", "before"}) {
    if (auto graph = Find(query.First(parameter))) graphs.push_back(std::move(*graph));
  }
  return graphs;
}

std::string Site::StampOf(const Query& query) {
  std::string stamp = run_;
  for (const std::shared_ptr<HostedGraph>& graph : GraphsOf(query)) {
    stamp += std::format("-{}.{}", graph->serial(), graph->changes());
  }
  return stamp;
}

Response Site::DescribeState(const Query& query) {
  const storage::Store* store = services_.registry.host().store;
  std::vector<std::string> names;
  if (store != nullptr) names = store->Names().value_or(names);
  boost::json::object state = {{"stamp", StampOf(query)}, {"file", nullptr}};
  for (const auto& [path, file] : files_) {
    if (file.graph.expired()) continue;
    names.push_back(path);
    if (path != query.First("graph")) continue;
    state["file"] = {{"load_flags", boost::json::value_from(file.load_flags)},
                     {"read_at", std::chrono::system_clock::to_time_t(file.read_at)}};
  }
  state["graphs"] = boost::json::value_from(names);
  return {.type = kJson, .body = boost::json::serialize(state)};
}

kj::Promise<Response> Site::Ask(const SessionPointer& session, Question question,
                                const Query& query) {
  const GraphAccess graph(session, Find(query.First("graph")));
  const auto response = std::make_shared<Response>(Response{.type = kJson});
  const auto work = [=](Workspace& now, Workspace& then) {
    response->body = question({now.engine(), then.engine(), query});
  };
  Task task = graph.Question();
  task.done = [response](const Result<void>& result) {
    if (!result) *response = Refused(result.error());
  };
  const std::string before = query.First("before");
  if (before.empty()) task.work = [work](Workspace& workspace) { work(workspace, workspace); };
  kj::Promise<void> done =
      before.empty() ? graph.Submit(std::move(task))
                     : graph.SubmitWith(GraphAccess(session, Find(before)), std::move(task), work);
  return done.then([response] { return std::move(*response); });
}

Result<std::shared_ptr<HostedGraph>> Site::Find(const std::string& name) {
  if (const auto file = files_.find(name); file != files_.end()) {
    if (std::shared_ptr<HostedGraph> graph = file->second.graph.lock()) return graph;
  }
  return services_.registry.Durable(name).transform_error([&](const Error&) {
    return Error{ErrorKind::kUnknownGraph,
                 std::format("the daemon has no copy of '{}'; run `phasor view` on it", name)};
  });
}

}  // namespace phasor::http
