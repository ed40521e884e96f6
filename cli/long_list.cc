#include "cli/long_list.h"

#include <fmt/format.h>

#include "protocol/client/json/text.h"

namespace phasor::cli {
namespace {

constexpr std::size_t kScreenful = 20;

using Names = std::span<const std::string_view>;

/// Flushed, so that `phasor order g | head` ends at once.
void Write(Context& context, std::string_view text) {
  context.out().WriteRaw(text);
  context.out().Flush();
}

Exit PrintJson(Context& context, client::Graph& graph, const char* method, json::object params) {
  bool begun = false;
  std::string text;
  const auto print = [&](std::uint64_t revision, Names names) {
    text.clear();
    const char* separator = ", ";
    if (!std::exchange(begun, true)) {
      text = fmt::format(R"({{"revision": {}, "nodes": [)", revision);
      separator = "";
    }
    for (const std::string_view name : names) {
      text += std::exchange(separator, ", ");
      client::AppendJsonString(name, text);
    }
    text = PrintableJson(std::move(text));
    Write(context, text);
  };
  try {
    graph.List(method, std::move(params), print);
  } catch (const client::Failure& failure) {
    if (!begun || failure.kind() != client::kNoDaemon) throw;
    // The output is still one object, and has the keys of an error.
    text = client::JsonText(json::object{{"error", failure.kind()}, {"message", failure.what()}});
    Write(context, "], " + PrintableJson(text.substr(1)) + "\n");
    return Exit::kUnavailable;
  }
  Write(context, "]}\n");
  return Exit::kDone;
}

void PrintLines(Context& context, client::Graph& graph, const char* method, json::object params) {
  std::string text;
  graph.List(method, std::move(params), [&](std::uint64_t /*revision*/, Names names) {
    PrintableLines(names, text);
    Write(context, text);
  });
}

void PrintShortened(Context& context, client::Graph& graph, const char* method,
                    json::object params) {
  std::vector<std::string> first;
  std::size_t count = 0;
  graph.List(method, std::move(params), [&](std::uint64_t /*revision*/, Names names) {
    count += names.size();
    const Names kept = names.first(std::min(names.size(), kScreenful + 1 - first.size()));
    first.insert(first.end(), kept.begin(), kept.end());
  });
  Console& out = context.out();
  first.resize(out.Shown(count, kScreenful));
  out.List(first);
  out.NoteOmitted(count - first.size(), "");
}

}  // namespace

Exit ShowNodes(Context& context, client::Graph& graph, const char* method, json::object params) {
  if (context.wants_json()) return PrintJson(context, graph, method, std::move(params));
  const bool shortens = context.out().Shown(SIZE_MAX, kScreenful) == kScreenful;
  (shortens ? PrintShortened : PrintLines)(context, graph, method, std::move(params));
  return Exit::kDone;
}

}  // namespace phasor::cli
