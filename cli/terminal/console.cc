#include "cli/terminal/console.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "protocol/client/failure.h"
#include "text/words.h"

namespace phasor::cli {
namespace {

constexpr std::size_t kMinClippedWidth = 16;

bool ColourIsWanted() {
  const char* no_colour = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  return (no_colour == nullptr || *no_colour == '\0') &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

Text Aligned(const Row& row, const std::vector<std::size_t>& widths) {
  Text line;
  std::size_t gap = 0;
  for (std::size_t i = 0; i < row.size(); ++i) {
    if (!row[i].empty()) line += std::string(std::exchange(gap, 0), ' ') + row[i];
    gap += std::max(widths[i], row[i].width()) - row[i].width() + 2;
  }
  return line;
}

}  // namespace

Console::Console(std::FILE* stream)
    : stream_(stream),
      is_terminal_(isatty(fileno(stream)) != 0),
      colour_(is_terminal_ && ColourIsWanted()),
      shorten_(is_terminal_) {}

std::size_t Console::columns() const {
  winsize size{};
  return ioctl(fileno(stream_), TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 100;
}

void Console::Line(const Text& text) {
  WriteRaw(text.Render(colour_));
  WriteRaw("\n");
}

void Console::Paragraph(std::string_view prose) {
  const std::size_t room = std::min<std::size_t>(columns(), 100);
  Text line;
  for (const Text word : Split(prose, ' ')) {
    if (!line.empty() && line.width() + 1 + word.width() >= room) Line(std::exchange(line, {}));
    line += line.empty() ? word : " " + word;
  }
  Line(line);
}

void Console::Table(const Row& header, const std::vector<Row>& rows, std::string_view indent) {
  const std::size_t shown = Shown(rows.size(), kMaxRows);
  std::vector<std::size_t> widths;
  const auto measure = [&widths](const Row& row) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (row[i].width() <= kMaxAlignedWidth) widths[i] = std::max(widths[i], row[i].width());
    }
  };
  measure(header);
  for (std::size_t i = 0; i < shown; ++i) measure(rows[i]);
  if (!header.empty()) Line(indent + Dim(Aligned(header, widths)));
  for (std::size_t i = 0; i < shown; ++i) Line(indent + Aligned(rows[i], widths));
  NoteOmitted(rows.size() - shown, indent);
}

Text Console::Clip(std::string_view text, std::size_t used) const {
  constexpr std::string_view kMore = "...";
  if (!shorten_) return text;
  const std::size_t room = std::max(columns(), used + kMinClippedWidth) - used;
  if (text.size() <= room) return text;
  std::size_t end = room - kMore.size();
  while (end > 0 && (text[end] & 0xc0) == 0x80) --end;  // Not inside a character.
  return Text(text.substr(0, end)) + kMore;
}

std::size_t Console::Shown(std::size_t count, std::size_t room) const {
  // Saying "and 1 more" takes as much room as showing it.
  return shorten_ && count > room + 1 ? room : count;
}

void Console::NoteOmitted(std::size_t count, std::string_view indent) {
  if (count > 0) Line(indent + Dim("... and " + Grouped(count) + " more (--full shows all)"));
}

void Console::WriteRaw(std::string_view bytes) {
  std::fwrite(bytes.data(), 1, bytes.size(), stream_);
}

void Console::Flush() {
  if (std::fflush(stream_) == 0 && std::ferror(stream_) == 0) return;
  if (errno == EPIPE) EndForBrokenPipe();
  client::Fail(client::kBadFile, "cannot write the output: {}", std::strerror(errno));
}

void EndForBrokenPipe() {
  // KJ ignores this signal.
  std::signal(SIGPIPE, SIG_DFL);
  std::raise(SIGPIPE);
}

}  // namespace phasor::cli
