// view: the live page.
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "cli/context.h"
#include "cli/programs.h"

namespace phasor::cli {
namespace {

std::string_view Variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// False if there is no browser to be had. Without a display, xdg-open would start one in text.
bool OpenInBrowser(const std::string& url) {
  std::string program(Variable("BROWSER"));
  if (program.empty() && Variable("DISPLAY").empty() && Variable("WAYLAND_DISPLAY").empty()) {
    return false;
  }
  // xdg-open understands the variable's richer forms: a list, or a command with arguments.
  if (program.empty() || program.find_first_of(": ") != std::string::npos) program = "xdg-open";
  try {
    LaunchProgram({program, url});
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

Exit View(Context& context) {
  std::string name = context.args().operands[0];
  if (client::IsPath(name)) name = std::filesystem::absolute(name).lexically_normal();
  json::object answer = context.Graph().Ask("view", {{"name", name}});
  const bool wanted = !context.args().Has("no-open");
  const bool opened = wanted && OpenInBrowser(std::string(String(answer, "ticket_url")));
  answer.erase("ticket_url");
  answer["opened"] = opened;
  return context.Show(answer, [&](Console& out) {
    out.Line(Text(String(answer, "url")));
    if (wanted && !opened)
      Console(stderr).Line(Dim("No browser was found. Open that address in one."));
  });
}

constexpr Flag kViewFlags[] = {{"no-open", "", "Only print the address"}};

}  // namespace

extern constexpr Command kView{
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
};

}  // namespace phasor::cli
