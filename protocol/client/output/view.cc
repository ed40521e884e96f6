#include "protocol/client/output/view.h"

#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "protocol/client/output/programs.h"

namespace phasor::client {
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

}  // namespace

json::object View(Graph& graph, const std::string& word, bool open_browser) {
  const std::string name =
      IsPath(word) ? std::filesystem::absolute(word).lexically_normal().native() : word;
  json::object answer = graph.Ask("view", {{"name", name}});
  const bool opened =
      open_browser && OpenInBrowser(std::string(answer.at("ticket_url").as_string()));
  answer.erase("ticket_url");
  answer["opened"] = opened;
  return answer;
}

}  // namespace phasor::client
