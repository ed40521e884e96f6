// view: the live page.
#include "protocol/client/output/view.h"

#include "cli/context.h"

namespace phasor::cli {
namespace {

Exit View(Context& context) {
  const bool wanted = !context.args().Has("no-open");
  const std::vector<std::string>& words = context.args().operands;
  client::ViewOptions options = {.load = context.LoadOptions()};
  client::Graph graph = context.Graph();
  if (words.size() == 2) {
    client::View(graph, words[0], /*open_browser=*/false, options);
    options.before = words[0];
    graph = context.Graph(1);
  }
  const json::object answer = client::View(graph, words.back(), wanted, options);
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
        .operands = "G [B]",
        .summary = "Open a live page of a graph, or of a diff, in the browser",
        .details = "A model opens on its layers, and a pipeline on its phases. With B, the page "
                   "draws how B "
                   "differs from G. The daemon serves it on 127.0.0.1, read-only. Whoever has the "
                   "address can see all of "
                   "your graphs, since it holds the token. BROWSER chooses the browser.",
        .examples = "phasor view census\nphasor view ./saved_model --no-open\n"
                    "phasor view ./model-v1 ./model-v2",
        .flags = kViewFlags,
        .paths = Paths::kAsGraph,
        .run = View,
    },
};

}  // namespace

extern constexpr Commands kViewCommands = kViewRows;

}  // namespace phasor::cli
