#include "cli/long_list.h"

#include <fmt/format.h>

#include "protocol/client/json/text.h"

namespace phasor::cli {
namespace {

constexpr std::size_t kScreenful = 20;

using Names = std::span<const std::string_view>;

void PrintJson(Context& context, client::Graph& graph, const char* method, json::object params) {
  bool begun = false;
  std::string text;
  graph.List(method, std::move(params), [&](std::uint64_t revision, Names names) {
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
    context.out().WriteRaw(text);
  });
  context.out().WriteRaw("]}\n");
}

void PrintLines(Context& context, client::Graph& graph, const char* method, json::object params) {
  std::string text;
  graph.List(method, std::move(params), [&](std::uint64_t /*revision*/, Names names) {
    text.clear();
    for (const std::string_view name : names) {
      AppendPrintable(name, text);
      text += '\n';
    }
    context.out().WriteRaw(text);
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
  const bool shortens = context.out().Shown(SIZE_MAX, kScreenful) == kScreenful;
  const auto print_text = shortens ? PrintShortened : PrintLines;
  const auto print = context.wants_json() ? PrintJson : print_text;
  print(context, graph, method, std::move(params));
  return Exit::kDone;
}

}  // namespace phasor::cli
