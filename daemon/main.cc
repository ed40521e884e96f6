// phasord: keeps the graphs of one home, and serves them on its socket.

#include <unistd.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <cstdio>
#include <exception>
#include <print>
#include <string>

#include "daemon/process/home_lock.h"
#include "daemon/process/log.h"
#include "daemon/process/system.h"
#include "daemon/server.h"

namespace phasor {
namespace {

/// Each also has a variable, which is how a daemon that a client starts gets it.
void DeclareOptions(CLI::App& app, ServerOptions& options) {
  app.option_defaults()->always_capture_default();
  app.set_version_flag("--version", "phasord " + std::string(Version()));
  app.add_flag("--on-demand", options.on_demand,
               "Go into the background once listening, and exit when idle");
  app.add_flag("--private")->description("Serve only the socket on standard input, with no home");
  app.add_option("--idle-seconds", options.idle_seconds, "How long --on-demand waits for a client")
      ->type_name("SECONDS")
      ->envname("PHASOR_IDLE_SECONDS")
      ->check(CLI::NonNegativeNumber.description(""));
  app.add_option("--memory-budget", options.budget.memory_bytes,
                 "Evict graphs past this size, such as 4GB (default: half of the usable memory)")
      ->envname("PHASOR_MEMORY_BUDGET")
      ->type_name("SIZE")
      ->default_str("")
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/false).description(""));
  app.add_option("--http", options.http_port,
                 "Serve the page and /metrics on this port of 127.0.0.1, from the start")
      ->type_name("PORT")
      ->envname("PHASOR_HTTP_PORT");
  app.add_option("--max-connections", options.max_connections, "Refuse clients past this many")
      ->envname("PHASOR_MAX_CONNECTIONS");
  app.add_option("--max-watchers", options.max_watchers, "Refuse `watch` and `wait` past this many")
      ->envname("PHASOR_MAX_WATCHERS");
  app.footer("PHASOR_HOME names the state folder (default: ~/.local/state/phasor).");
}

/// Shares the limit on open files between stored graphs and connections.
void DivideDescriptors(ServerOptions& options) {
  // For the log, the lock, the event loop, listings, pages and clients that are refused.
  constexpr std::uint32_t kReserved = 28;
  // The database and its write-ahead log, and a temporary file while it is made or repaired.
  constexpr std::uint32_t kPerGraph = 3;
  constexpr std::uint32_t kFewest = 2;
  const std::uint32_t spare =
      std::max(OpenFileLimit(), kReserved + kFewest * (kPerGraph + 1)) - kReserved;
  options.budget.open_files = std::clamp(spare / 8, kFewest, options.budget.open_graphs);
  options.connection_descriptors = spare - kPerGraph * options.budget.open_files;
}

int RunPrivate(ServerOptions options) {
  options.on_demand = true;
  // A fixed port belongs to the home's daemon.
  options.http_port.reset();
  CloseInheritedFiles();
  const int socket = dup(STDIN_FILENO);
  if (!PeerIsSameUser(socket)) throw std::runtime_error("--private needs a socket as its input");
  Detach();
  ServePrivately(options, socket);
  return 0;
}

int Main(int argc, char** argv) {
  ServerOptions options{.budget = {.memory_bytes = UsableMemoryBytes() / 2}};
  CLI::App app("Phasor's daemon. `phasor` starts it when needed; run it yourself to keep it up.");
  DeclareOptions(app, options);
  CLI11_PARSE(app, argc, argv);

  ConfigureProcess();
  DivideDescriptors(options);
  if (app.count("--private") > 0) return RunPrivate(options);
  if (options.on_demand) CloseInheritedFiles();
  const Home& home = options.home.emplace(Home::FromEnvironment());
  const std::optional<HomeLock> lock = HomeLock::Acquire(home);
  if (!lock && options.on_demand) return 0;
  if (!lock) {
    throw std::runtime_error(std::format(
        "another daemon serves {}; end it with `phasor daemon stop`", home.folder().native()));
  }

  OpenLog(home.log(), /*echo=*/!options.on_demand);
  const std::unique_ptr<storage::Store> store = OrRefuse(storage::Store::At(home.graphs()));
  const int listener = home.Listen();
  if (options.on_demand) Detach();
  lock->RecordHolder();
  LogInfo("phasord {} serves {}", Version(), home.folder().native());
  Serve(options, *lock, *store, listener);
  LogInfo("stopped");
  return 0;
}

}  // namespace
}  // namespace phasor

int main(int argc, char** argv) {
  try {
    return phasor::Main(argc, argv);
  } catch (const std::exception& error) {
    phasor::Log(phasor::Severity::kError, error.what());
    std::print(stderr, "phasord: {}\n", error.what());
    return 1;
  }
}
