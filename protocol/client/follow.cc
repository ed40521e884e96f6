// The calls that stay open, and so have to outlast the daemon: wait, watch and load --watch.
#include "protocol/client/typed.h"

namespace phasor::client::typed {
namespace {

using Clock = Connection::Clock;
using Seconds = std::chrono::duration<double>;

/// Polling, unlike inotify, also sees a folder that is swapped whole, and works on network file
/// systems.
constexpr std::chrono::milliseconds kSaveCheckInterval{50};
/// Keeps a deadline within what the clock can count.
constexpr Seconds kLongestWait = std::chrono::years(100);

/// Empty while the files cannot be found, as in the middle of some saves.
std::string StateOf(const std::string& path, const LoadOptions& options) {
  try {
    return StampOf(ResolvePath(path, options)).hash;
  } catch (const Failure&) {
    return {};
  }
}

/// Call it after Disconnected. A temporary graph never comes back, as the next call on it will say.
void AwaitReturn(GraphHandle& graph, Clock::time_point deadline = Clock::time_point::max()) {
  if (graph.kind() != GraphHandle::Kind::kTemporary) graph.connection().AwaitRestart(deadline);
}

struct Watcher {
  Watched Next() {
    // Put back only after a success: a cancelled call may have taken a line with it.
    auto open = std::exchange(subscription, std::nullopt);
    if (!open) {
      // A subscription to a path's copy cannot load it on a miss.
      graph.handle().LoadedCapability();
      open = Ask(graph, &rpc::Graph::Client::watchRequest, WithTargets(targets)).getSubscription();
    }
    Connection& connection = graph.handle().connection();
    auto next = connection.Await(open->nextRequest().send());
    if (next.hasRefusal()) Raise(next.getRefusal());
    subscription = std::move(open);
    return {std::move(next), connection};
  }

  Graph graph;
  std::vector<std::string> targets;
  std::optional<rpc::Subscription::Client> subscription;
};

}  // namespace

Answer<rpc::Graph::WaitResults> Wait(const Graph& graph, Texts targets,
                                     std::optional<double> timeout_seconds) {
  const Seconds timeout =
      std::min(timeout_seconds ? Seconds(*timeout_seconds) : kLongestWait, kLongestWait);
  const auto deadline = Clock::now() + std::chrono::duration_cast<Clock::duration>(timeout);
  for (;;) {
    try {
      return Ask(graph, &rpc::Graph::Client::waitRequest, [&](auto params) {
        SetTexts(params.initTargets(targets.size()), targets);
        if (!timeout_seconds) return;
        params.setTimeoutSeconds(std::max(0.0, Seconds(deadline - Clock::now()).count()));
      });
    } catch (const Disconnected&) {
      AwaitReturn(graph.handle(), deadline);
    }
  }
}

std::function<Watched()> Watch(const Graph& graph, Texts targets) {
  return [watcher = std::make_shared<Watcher>(Watcher{graph, {targets.begin(), targets.end()}})] {
    for (;;) {
      try {
        return watcher->Next();
      } catch (const Disconnected&) {
        AwaitReturn(watcher->graph.handle());
      }
    }
  };
}

void LoadAtEachSave(const Graph& graph, const std::string& path, const LoadOptions& options,
                    const std::function<void(const Loaded&)>& on_load,
                    const std::function<void(const Failure&)>& on_failure) {
  if (!ResolvePath(path, options).CanBeReadAgain()) {
    Fail(kUsage, "only files and folders can be watched, not a pipe");
  }
  Connection& connection = graph.handle().connection();
  std::string loaded = StateOf(path, options);
  on_load(Load(graph, path, options));
  for (std::string previous = loaded;;) {
    connection.Sleep(kSaveCheckInterval);
    const std::string state = StateOf(path, options);
    // A save is over once the files stay the same from one look to the next.
    if (state != std::exchange(previous, state) || state == loaded || state.empty()) continue;
    std::optional<Loaded> answer;
    try {
      answer = Load(graph, path, options);
    } catch (const Disconnected&) {
      AwaitReturn(graph.handle());
      continue;
    } catch (const Failure& failure) {
      if (failure.kind() == kNoDaemon) throw;
      on_failure(failure);
    }
    loaded = state;
    if (answer) on_load(*answer);
  }
}

}  // namespace phasor::client::typed
