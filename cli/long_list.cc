#include "cli/long_list.h"

#include <format>

#include "cli/streamed_answer.h"
#include "text/json.h"

namespace phasor::cli {
namespace {

constexpr std::size_t kScreenful = 20;

using Names = std::span<const std::string_view>;

/// Flushed, so that `phasor order g | head` ends at once.
void Write(Context& context, std::string_view text) {
  context.out().WriteRaw(text);
  context.out().Flush();
}

/// Sets `out` to each name between `before` and `after`, or empties it if any name may need an
/// escape. Checking all names at once is several times quicker than checking each.
bool TryJoinPlain(Names names, std::string_view before, std::string_view after, std::string& out) {
  const std::size_t gap = before.size() + after.size();
  std::size_t size = names.size() * gap;
  for (const std::string_view name : names) size += name.size();
  out.assign(size, ' ');
  char* at = out.data();
  for (const std::string_view name : names) at += name.copy(at + before.size(), name.size()) + gap;
  // Without an early exit, the compiler can look at many bytes at once.
  std::uint8_t unusual = 0;
  for (const unsigned char c : out) {
    unusual |= (c < ' ') | (c > '~') | (c == '"') | (c == '\\');
  }
  if (unusual != 0) {
    out.clear();
    return false;
  }
  at = out.data();
  for (const std::string_view name : names) {
    for (const char c : before) *at++ = c;
    at += name.size();
    for (const char c : after) *at++ = c;
  }
  return true;
}

Exit PrintJson(Context& context, const NodeList& answer) {
  bool begun = false;
  std::string text;
  const auto print = [&](Names names) {
    if (!TryJoinPlain(names, ", \"", "\"", text)) {
      for (const std::string_view name : names) AppendJsonString(name, text += ", ");
      text = PrintableJson(std::move(text));
    }
    if (!std::exchange(begun, true)) {
      // In place of the first comma.
      text.replace(0, 2, std::format(R"({{"revision": {}, "nodes": [)", answer.getRevision()));
    }
    Write(context, text);
  };
  try {
    answer.Read(answer.getNodes(), print);
  } catch (const client::Failure& failure) {
    if (!begun || failure.kind() != client::kNoDaemon) throw;
    return EndJsonWithError(context, ']', failure);
  }
  Write(context, "]}\n");
  return Exit::kDone;
}

void PrintLines(Context& context, const NodeList& answer) {
  std::string text;
  answer.Read(answer.getNodes(), [&](Names names) {
    if (!TryJoinPlain(names, "", "\n", text)) {
      for (const std::string_view name : names) text.append(Text(name).Render(false)).append("\n");
    }
    Write(context, text);
  });
}

void PrintShortened(Context& context, const NodeList& answer) {
  std::vector<std::string> first;
  std::size_t count = 0;
  answer.Read(answer.getNodes(), [&](Names names) {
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

Exit ShowNodes(Context& context, const NodeList& answer) {
  if (context.wants_json()) return PrintJson(context, answer);
  (context.out().shortens() ? PrintShortened : PrintLines)(context, answer);
  return Exit::kDone;
}

}  // namespace phasor::cli
