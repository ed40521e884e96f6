// view: the live page.
#include "protocol/client/output/view.h"

#include "cli/context.h"

namespace phasor::cli {
namespace {

Exit View(Context& context) {
  const bool wanted = !context.args().Has("no-open");
  client::Graph graph = context.Graph();
  const json::object answer = client::View(graph, context.args().operands[0], wanted);
  return context.Show(answer, [&](Console& out) {
    out.Line(Text(answer.at("url").as_string()));
    if (wanted && !answer.at("opened").as_bool())
      Console(stderr).Line(Dim("No browser was found. Open that address in one."));
  });
}

constexpr Flag kViewFlags[] = {{"no-open", "", "Only print the address"}};

constexpr Command kViewRows[] = {
    {
        .name = "view",
        .operands = "G",
        .summary = "Open a live page of a graph in the browser",
        .details =
            "The daemon serves it on 127.0.0.1, read-only. Whoever has the address can see all of "
            "your graphs, since it holds the token. BROWSER chooses the browser.",
        .examples = "phasor view census\nphasor view ./saved_model --no-open",
        .flags = kViewFlags,
        .paths = Paths::kAsGraph,
        .run = View,
    },
};

}  // namespace

extern constexpr Commands kViewCommands = kViewRows;

}  // namespace phasor::cli
