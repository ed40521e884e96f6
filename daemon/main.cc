// phasord: keeps the graphs of one home, and serves them on its socket.

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cstdio>
#include <exception>
#include <print>
#include <string>

#include "daemon/process/home_lock.h"
#include "daemon/process/log.h"
#include "daemon/process/system.h"
#include "daemon/rpc/server.h"

namespace phasor {
namespace {

/// Each also has a variable, which is how a daemon that a client starts gets it.
void DeclareOptions(CLI::App& app, ServerOptions& options) {
  app.option_defaults()->always_capture_default();
  app.set_version_flag("--version", "phasord " + std::string(Version()));
  app.add_flag("--on-demand", options.on_demand,
               "Go into the background once listening, and exit when idle");
  app.add_option("--idle-seconds", options.idle_seconds, "How long --on-demand waits for a client")
      ->type_name("SECONDS")
      ->envname("PHASOR_IDLE_SECONDS")
      ->check(CLI::PositiveNumber.description(""));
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

int Main(int argc, char** argv) {
  ServerOptions options{.home = Home::FromEnvironment(),
                        .budget = {.memory_bytes = UsableMemoryBytes() / 2}};
  CLI::App app("Phasor's daemon. `phasor` starts it when needed; run it yourself to keep it up.");
  DeclareOptions(app, options);
  CLI11_PARSE(app, argc, argv);

  ConfigureProcess();
  if (options.on_demand) CloseInheritedFiles();
  const Home& home = options.home;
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
