// watch: a line for each change of state.
#include <poll.h>
#include <unistd.h>

#include <thread>

#include "cli/context.h"

namespace phasor::cli {
namespace {

struct State {
  const char* key;
  Text (*colour)(const Text&);
};

constexpr State kStates[] = {{"stale", Red},   {"replaced", Green}, {"runnable", Cyan},
                             {"ready", Green}, {"blocked", Yellow}, {"gone", Dim}};

void PrintLine(const json::object& line, Console& out) {
  out.Line(Bold("Revision " + std::to_string(Number(line, "revision"))) +
           Dim(line.at("snapshot").as_bool() ? ", the whole state" : ""));
  for (const State& state : kStates) {
    out.List(Strings(line, state.key), state.colour(std::format("  {:<10}", state.key)));
  }
  for (const json::value& value : line.at("errors").as_array()) {
    const json::object& error = value.as_object();
    out.Line(Red("  error     ") + String(error, "target") + ": " + String(error, "message"));
  }
}

/// Otherwise `phasor watch G | head -1` would last until the next change, which may never come.
void EndWithReader() {
  std::thread([] {
    pollfd output{.fd = STDOUT_FILENO};
    TEMP_FAILURE_RETRY(poll(&output, 1, -1));
    if ((output.revents & POLLERR) != 0) EndForBrokenPipe();
  }).detach();
}

Exit Watch(Context& context) {
  EndWithReader();
  context.SetActivity("");
  for (const auto next = context.Graph().Watch(context.Targets());;) {
    const json::object line = next();
    context.Show(line, [&](Console& out) { PrintLine(line, out); });
    context.out().Flush();
  }
}

}  // namespace

extern constexpr Command kWatch{
    .name = "watch",
    .operands = "G [T...]",
    .summary = "Follow readiness as it changes",
    .details =
        "The first line has the whole state, and later lines what entered each list. Without "
        "targets it follows the outputs, needs and initializers. After a restart of the daemon it "
        "begins again with the whole state.",
    .examples = "phasor watch census\nphasor watch census @age --json",
    .paths = Paths::kAsGraph,
    .run = Watch,
};

}  // namespace phasor::cli
