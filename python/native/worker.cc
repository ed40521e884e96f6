#include "python/native/worker.h"

#include <kj/io.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <boost/json/parse.hpp>
#include <condition_variable>
#include <csignal>
#include <deque>
#include <map>
#include <system_error>
#include <thread>
#include <utility>

#include "protocol/client/client.h"
#include "protocol/client/output/export.h"
#include "protocol/client/output/simplify.h"
#include "protocol/client/output/view.h"
#include "text/json.h"

namespace phasor::python {
namespace {

namespace json = boost::json;

std::string TextAt(const json::object& object, std::string_view key) {
  const json::value* value = object.if_contains(key);
  return value != nullptr ? std::string(value->as_string()) : std::string();
}

std::vector<std::string> TextsAt(const json::object& object, std::string_view key) {
  std::vector<std::string> texts;
  for (const json::value& text : object.at(key).as_array()) texts.emplace_back(text.as_string());
  return texts;
}

client::LoadOptions LoadOptionsOf(const json::object& source) {
  return {.signature_path = TextAt(source, "signature"),
          .tags = TextsAt(source, "tags"),
          .signature_key = TextAt(source, "signature_key"),
          .skip_invalid_edges = source.at("skip_invalid_edges").as_bool(),
          .derive_signature = source.at("derive_signature").as_bool()};
}

client::SimplifyRequest SimplifyRequestOf(const json::object& request) {
  return {.in = TextAt(request, "path"),
          .out = TextAt(request, "output"),
          .load = LoadOptionsOf(request),
          .rewrite = {.passes = TextsAt(request, "passes"),
                      .keep = TextsAt(request, "keep"),
                      .cut = TextsAt(request, "cut"),
                      .assume = TextsAt(request, "assume"),
                      .drop_signatures = TextsAt(request, "drop_signature"),
                      .serving = request.at("serving").as_bool(),
                      .protect = !request.at("no_protect").as_bool(),
                      .dry_run = request.at("dry_run").as_bool(),
                      .full = request.at("full").as_bool()},
          .force = request.at("force").as_bool(),
          .freeze = request.at("freeze").as_bool()};
}

client::ExportOptions ExportOptionsOf(const json::object& request) {
  client::ExportOptions options = {.format = TextAt(request, "format"),
                                   .container = TextAt(request, "as"),
                                   .bound = request.at("bound").as_bool(),
                                   .canonical = request.at("canonical").as_bool(),
                                   .pretty = request.at("pretty").as_bool(),
                                   .around = TextsAt(request, "around")};
  if (request.contains("depth")) options.depth = request.at("depth").to_number<double>();
  if (request.contains("why")) options.why = TextAt(request, "why");
  if (request.contains("scope")) options.scope = TextAt(request, "scope");
  return options;
}

std::string TextOf(const json::object& object) {
  std::string text;
  AppendJson(object, text);
  return text;
}

json::object Describe(const client::Failure& failure) {
  return {{"error", failure.kind()}, {"message", failure.what()}};
}

json::array Describe(std::span<const client::LineAnswer> answers) {
  json::array lines;
  for (const client::LineAnswer& answer : answers) {
    json::object line = answer.error.empty() ? json::object{{"revision", answer.revision}}
                                             : Describe({answer.error, answer.message});
    line["line"] = answer.line;
    lines.push_back(std::move(line));
  }
  return lines;
}

}  // namespace

Call::Call(std::string request, std::function<void()> wake_worker)
    : request_(std::move(request)), wake_worker_(std::move(wake_worker)) {
  sem_init(&changed_, /*pshared=*/0, 0);
}

Call::~Call() { sem_destroy(&changed_); }

Call::Progress Call::Take() {
  sem_wait(&changed_);
  const std::lock_guard lock(mutex_);
  return std::exchange(progress_, {});
}

void Call::Cancel() {
  const std::lock_guard lock(mutex_);
  cancelled_ = true;
  wake_worker_();
}

bool Call::IsCancelled() {
  const std::lock_guard lock(mutex_);
  return cancelled_;
}

void Call::Emit(std::string piece) {
  const std::lock_guard lock(mutex_);
  progress_.pieces.push_back(std::move(piece));
  sem_post(&changed_);
}

void Call::Finish(std::string outcome, bool failed) {
  {
    const std::lock_guard lock(mutex_);
    progress_.outcome = std::move(outcome);
    progress_.failed = failed;
  }
  sem_post(&changed_);
}

class Worker::Queue {
 public:
  Queue() {
    if (bell() < 0) throw std::system_error(errno, std::generic_category(), "eventfd");
  }

  /// Readable between Ring() and Silence(), for a thread that is waiting on the daemon.
  int bell() const { return bell_.get(); }
  void Ring() const { eventfd_write(bell(), 1); }
  void Silence() const {
    eventfd_t rings = 0;
    eventfd_read(bell(), &rings);
  }

  /// Null tells the thread to end.
  void Push(std::shared_ptr<Call> call) {
    {
      const std::lock_guard lock(mutex_);
      calls_.push_back(std::move(call));
    }
    Ring();
    filled_.notify_one();
  }

  /// Null at the end, and if there is none and `wait` is false.
  std::shared_ptr<Call> Pop(bool wait) {
    std::unique_lock lock(mutex_);
    filled_.wait(lock, [&] { return !wait || !calls_.empty(); });
    if (calls_.empty() || !calls_.front()) return nullptr;
    std::shared_ptr<Call> call = std::move(calls_.front());
    calls_.pop_front();
    return call;
  }

 private:
  std::mutex mutex_;
  std::condition_variable filled_;
  std::deque<std::shared_ptr<Call>> calls_;
  kj::AutoCloseFd bell_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
};

class Worker::Runner {
 public:
  Runner(client::ClientOptions options, Queue& queue)
      : options_(std::move(options)), queue_(queue) {
    options_.wake_fd = queue_.bell();
    options_.while_waiting = [this] {
      queue_.Silence();
      if (current_.lets_others_pass && !current_.call->IsCancelled()) RunQueued(false);
      // Rings last, since another call that ran meanwhile may have silenced the ring that cancelled
      // this one.
      StopIfCancelled();
      return false;
    };
    options_.progress = [this](auto...) { StopIfCancelled(); };
  }

  void RunQueued(bool wait) {
    while (const std::shared_ptr<Call> call = queue_.Pop(wait)) {
      const Current outer = std::exchange(current_, {.call = call.get()});
      Run(*call);
      current_ = outer;
    }
  }

 private:
  struct Current {
    Call* call = nullptr;
    bool lets_others_pass = false;
  };

  void StopIfCancelled() const {
    if (current_.call->IsCancelled()) client::Fail(client::kUsage, "the call was cancelled");
  }

  void Run(Call& call) {
    json::object failure;
    try {
      StopIfCancelled();
      if (!client_) client_.emplace(options_);
      // A path need not be UTF-8.
      json::parse_options leniently;
      leniently.allow_invalid_utf8 = true;
      json::value request = json::parse(call.request(), {}, leniently);
      return call.Finish(TextOf(Perform(request.as_object(), call)), false);
    } catch (const client::CutOff& cut) {
      failure = Describe(cut);
      failure["stream"] = cut.stream;
      failure["answered"] = cut.answered;
    } catch (const client::Failure& refusal) {
      failure = Describe(refusal);
    } catch (const std::bad_alloc&) {
      failure = Describe({client::kTooLarge, "out of memory"});
    } catch (const std::exception& error) {
      failure = Describe({client::kUsage, error.what()});
    }
    call.Finish(TextOf(failure), true);
  }

  json::object Perform(json::object& request, Call& call) {
    const std::string action = TextAt(request, "action");
    if (action == "daemon") return client_->Ask(TextAt(request, "method").c_str());
    if (action == "daemon_status") return client_->DaemonStatus();
    if (action == "daemon_stop") return {{"pid", client_->StopDaemon().value_or(0)}};
    if (action == "simplify") {
      return client::Simplify(*client_, SimplifyRequestOf(request), options_.progress).ToJson();
    }
    if (action == "release") {
      temporaries_.erase(TextAt(request, "id"));
      watchers_.erase(TextAt(request, "id"));
      return {};
    }
    client::Graph graph = GraphOf(request.at("graph").as_object());
    current_.lets_others_pass = action == "wait" || action == "watch" || action == "load_at_saves";
    return PerformOn(graph, action, request, call);
  }

  json::object PerformOn(client::Graph& graph, std::string_view action, json::object& request,
                         Call& call) {
    const std::string method = TextAt(request, "method");
    const std::string path = TextAt(request, "path");
    if (action == "ask") return graph.Ask(method.c_str(), std::move(request["params"].as_object()));
    if (action == "download") {
      return graph.Download(method.c_str(), std::move(request["params"].as_object()),
                            [&call](std::string_view bytes) { call.Emit(std::string(bytes)); });
    }
    if (action == "load") return graph.Load(path, LoadOptionsOf(request));
    if (action == "load_at_saves") {
      graph.LoadAtEachSave(
          path, LoadOptionsOf(request),
          [&call](const json::object& answer) { call.Emit(TextOf(answer)); },
          [&call](const client::Failure& failure) { call.Emit(TextOf(Describe(failure))); });
    }
    if (action == "save") {
      const std::string in = TextAt(request.at("graph").as_object(), "path");
      return client::SaveExport(graph, ExportOptionsOf(request), path, in, options_.progress);
    }
    if (action == "backup") return client::SaveBackup(graph, path);
    if (action == "view") {
      return client::View(graph, TextAt(request, "word"), request.at("open_browser").as_bool());
    }
    if (action == "restore") return graph.Restore(path);
    if (action == "diff") {
      client::Graph before = GraphOf(request.at("before").as_object());
      return graph.DiffFrom(before);
    }
    if (action == "edit") {
      graph.Edit(path, {.keep_going = request.at("keep_going").as_bool()},
                 [&call](auto answers) { call.Emit(JsonText(Describe(answers))); });
      return {};
    }
    const json::array& targets = request.at("targets").as_array();
    if (action == "wait") {
      const json::value& timeout = request.at("timeout");
      return graph.Wait(
          targets, timeout.is_null() ? std::nullopt : std::optional(timeout.to_number<double>()));
    }
    if (action != "watch") client::Fail(client::kUsage, "there is no action '{}'", action);
    // Asking for the next event is a new request, unlike a wait that a stop came in the middle of.
    if (options_.start) client_->Connect();
    auto& kept = watchers_[TextAt(request, "id")];
    if (!kept) kept = graph.Watch(targets);
    const auto next = kept;  // A call that passes this one may release it.
    return next();
  }

  client::Graph GraphOf(const json::object& reference) {
    if (reference.contains("name")) return client_->Named(TextAt(reference, "name"));
    if (reference.contains("path")) {
      return client_->FromPath(TextAt(reference, "path"), LoadOptionsOf(reference));
    }
    return temporaries_.try_emplace(TextAt(reference, "id"), client_->Temporary()).first->second;
  }

  client::ClientOptions options_;
  Queue& queue_;
  Current current_;
  std::optional<client::Client> client_;
  /// By the ids that Python gives them.
  std::map<std::string, client::Graph> temporaries_;
  std::map<std::string, std::function<json::object()>> watchers_;
};

Worker::Worker(client::ClientOptions options)
    : queue_(std::make_shared<Queue>()), process_(getpid()) {
  std::thread([options = std::move(options), queue = queue_]() mutable {
    // Signals are for Python's main thread.
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    Runner(std::move(options), *queue).RunQueued(true);
  }).detach();
}

// In a child the lock may be held for ever. The lost thread's share keeps the queue alive there.
Worker::~Worker() {
  if (getpid() == process_) queue_->Push(nullptr);
}

std::shared_ptr<Call> Worker::Start(std::string request) {
  auto call = std::make_shared<Call>(std::move(request), [weak = std::weak_ptr(queue_)] {
    if (const std::shared_ptr<Queue> queue = weak.lock()) queue->Ring();
  });
  if (getpid() == process_) {
    queue_->Push(call);
  } else {
    call->Finish(TextOf(Describe({client::kNoDaemon,
                                  "a temporary graph or a watch stays with the process that made "
                                  "it; make another after the fork"})),
                 true);
  }
  return call;
}

}  // namespace phasor::python
