#include "protocol/client/output/view.h"

#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "protocol/client/output/programs.h"
#include "text/format.h"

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

std::string NameOnPage(const std::string& word) {
  if (word.empty() || !IsPath(word)) return word;
  const std::filesystem::path path = std::filesystem::absolute(word).lexically_normal();
  return path.has_filename() ? path : path.parent_path();
}

json::array FlagsOf(const LoadOptions& load) {
  json::array flags;
  const auto add = [&flags](std::string_view flag, const std::string& value) {
    if (!value.empty()) flags.insert(flags.end(), {flag, std::string_view(value)});
  };
  if (!load.signature_path.empty())
    add("--signature", std::filesystem::absolute(load.signature_path));
  add("--tags", Join(load.tags, ","));
  add("--signature-key", load.signature_key);
  if (load.skip_invalid_edges) flags.emplace_back("--skip-invalid-edges");
  return flags;
}

}  // namespace

json::object View(Graph& graph, const std::string& word, bool open_browser,
                  const ViewOptions& options) {
  json::object answer = graph.Ask("view", {{"name", NameOnPage(word)},
                                           {"load_flags", FlagsOf(options.load)},
                                           {"before", NameOnPage(options.before)}});
  const bool opened =
      open_browser && OpenInBrowser(std::string(answer.at("ticket_url").as_string()));
  answer.erase("ticket_url");
  answer["opened"] = opened;
  return answer;
}

}  // namespace phasor::client
