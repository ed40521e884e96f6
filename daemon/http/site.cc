#include "daemon/http/site.h"

#include <boost/algorithm/string/replace.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include "daemon/http/assets.h"
#include "daemon/http/metrics.h"
#include "daemon/process/log.h"
#include "daemon/rpc/daemon_service.h"
#include "daemon/rpc/graph_access.h"

namespace phasor::http {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::string_view kApi = "/api/";
constexpr std::string_view kJson = "application/json";
/// A page that hears nothing for this long asks again.
constexpr std::chrono::seconds kLongestWait(25);
/// How long a browser may take to make its first request, and an open page to make its next.
constexpr std::chrono::minutes kTimeToOpen(2);
constexpr std::chrono::seconds kTimeBetweenRequests(2);

Response Refused(const Error& error) {
  const bool missing =
      error.kind == ErrorKind::kUnknownGraph || error.kind == ErrorKind::kUnknownNode;
  return {missing ? 404U : 422U, kJson, ToJson(error)};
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

kj::Promise<Response> ListGraphs(rpc::Daemon::Client daemon) {
  return daemon.graphsRequest().send().then([](auto listing) {
    boost::json::array names;
    for (const auto graph : listing.getGraphs()) names.emplace_back(View(graph.getName()));
    return Response{.type = kJson, .body = boost::json::serialize(names)};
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
    listener_.emplace(services_.loop, port,
                      [this](Request request) { return Handle(std::move(request)); });
    LogInfo("serving the page on 127.0.0.1:{}; `phasor view G` gives its address with the token",
            listener_->port());
  });
}

void Site::Close() {
  closed_ = true;
  listener_.reset();
  last_file_.reset();
}

Result<Site::Links> Site::Offer(const std::string& name,
                                const std::shared_ptr<HostedGraph>& graph) {
  return Open().transform([&] {
    in_use_until_ = Clock::now() + kTimeToOpen;
    if (services_.registry.Durable(name) != graph) {
      services_.registry.MakeReusable(*graph);
      last_file_ = graph;
      files_[name] = graph;
      std::erase_if(files_, [](const auto& file) { return file.second.expired(); });
      ++offers_;
    }
    const std::string origin = std::format("http://127.0.0.1:{}", listener_->port());
    const std::string page = std::format("/?graph={}&token={}", Encoded(name), gate_->token());
    return Links{origin + page, origin + gate_->IssueTicket(page),
                 origin + "/metrics?token=" + gate_->token()};
  });
}

bool Site::IsInUse() const { return open_requests_ > 0 || Clock::now() < in_use_until_; }

void Site::Tidy() {
  if (open_requests_ == 0 && Clock::now() > in_use_until_ + kUnusedCopyLifetime) last_file_.reset();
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
    if (name == "graphs") return ListGraphs(MakeDaemonService(session));
    if (name == "change") return AwaitChange(session, request.query);
    if (const Question question = FindQuestion(name)) return Ask(session, question, request.query);
  }
  return ServeFile(request.path, gate_->token());
}

/// Answers a stamp of the graph's state, as soon as that differs from the one in `seen`. Changes
/// in between merge, so nothing queues up for a slow page.
kj::Promise<Response> Site::AwaitChange(const SessionPointer& session, const Query& query) {
  const Result<std::shared_ptr<HostedGraph>> hosted = Find(query.First("graph"));
  const GraphAccess graph(session, hosted);
  const auto changes = std::make_shared<std::uint64_t>();
  const auto look = [graph, changes] {
    Task task = graph.Question(Pace::kBrief);
    task.work = [changes](Workspace& workspace) { *changes = workspace.changes(); };
    task.done = [](const Result<void>&) {};
    return graph.Submit(std::move(task));
  };
  const auto stamp = [this, changes] { return std::format("{}.{}", offers_, *changes); };
  const bool found = hosted.has_value();
  return look()
      .then([=, this, seen = query.First("seen")]() -> kj::Promise<void> {
        if (stamp() != seen) return kj::READY_NOW;
        kj::Promise<void> woken = services_.loop.After(kLongestWait);
        if (found) woken = woken.exclusiveJoin(graph.WhenChanged(*changes));
        return woken.then([look] { return look(); });
      })
      .then([stamp] { return Response{.type = kJson, .body = '"' + stamp() + '"'}; });
}

kj::Promise<Response> Site::Ask(const SessionPointer& session, Question question,
                                const Query& query) {
  const GraphAccess graph(session, Find(query.First("graph")));
  const auto response = std::make_shared<Response>(Response{.type = kJson});
  Task task = graph.Question();
  task.work = [=](Workspace& workspace) { response->body = question(workspace.engine(), query); };
  task.done = [response](const Result<void>& result) {
    if (!result) *response = Refused(result.error());
  };
  return graph.Submit(std::move(task)).then([response] { return std::move(*response); });
}

Result<std::shared_ptr<HostedGraph>> Site::Find(const std::string& name) {
  if (const auto file = files_.find(name); file != files_.end()) {
    if (std::shared_ptr<HostedGraph> graph = file->second.lock()) return graph;
  }
  return services_.registry.Durable(name).transform_error([&](const Error&) {
    return Error{ErrorKind::kUnknownGraph,
                 std::format("the daemon has no copy of '{}'; run `phasor view` on it", name)};
  });
}

}  // namespace phasor::http
