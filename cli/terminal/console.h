// A stream of text output, which adapts to a terminal: colour, and long lists shortened.
#pragma once

#include <cstdio>
#include <string_view>
#include <vector>

#include "cli/terminal/text.h"

namespace phasor::cli {

using Row = std::vector<Text>;

class Console {
 public:
  explicit Console(std::FILE* stream);

  bool is_terminal() const { return is_terminal_; }
  /// The width of the terminal, or 100.
  std::size_t columns() const;
  /// Stops shortening long lists. They are only ever shortened on a terminal.
  void ShowEverything() { shorten_ = false; }
  bool shortens() const { return shorten_; }

  void Line(const Text& text = {});
  /// Breaks prose between words, to fit the terminal.
  void Paragraph(std::string_view prose);
  /// Aligns the columns. The last cell of a row may be any length. `header` may be empty.
  void Table(const Row& header, const std::vector<Row>& rows, std::string_view indent = "");

  /// Prints one item per line.
  template <typename Items>
  void List(const Items& items, const Text& prefix = {}) {
    const std::size_t shown = Shown(items.size(), kMaxRows);
    for (std::size_t i = 0; i < shown; ++i) Line(prefix + Text(items[i]));
    NoteOmitted(items.size() - shown, std::string(prefix.width(), ' '));
  }

  /// Joins items to fit one line or cell: "a, b and 12 more".
  template <typename Items>
  Text Join(const Items& items, std::string_view separator = ", ") const {
    const std::size_t shown = Shown(items.size(), kMaxJoined);
    Text joined;
    const Text between = separator;
    for (std::size_t i = 0; i < shown; ++i) {
      if (i > 0) joined += between;
      joined += items[i];
    }
    if (shown < items.size()) joined += Dim(" and " + Grouped(items.size() - shown) + " more");
    return joined;
  }

  /// On a terminal, as much of `text` as fits in the line after `used` columns, then "...".
  Text Clip(std::string_view text, std::size_t used) const;

  /// How many of `count` items to show, when a terminal has room for about `room`.
  std::size_t Shown(std::size_t count, std::size_t room) const;
  void NoteOmitted(std::size_t count, std::string_view indent);

  /// Writes without escaping. Only for binary output, or text that is known to be safe.
  void WriteRaw(std::string_view bytes);
  /// Throws if the output could not be written.
  void Flush();

  static constexpr std::size_t kMaxRows = 20;
  /// One very long cell pushes only its own row out of line.
  static constexpr std::size_t kMaxAlignedWidth = 100;

 private:
  static constexpr std::size_t kMaxJoined = 8;

  std::FILE* stream_;
  bool is_terminal_;
  bool colour_;
  bool shorten_;
};

/// Ends the process as other programs end when nobody reads their output: quietly, by SIGPIPE.
void EndForBrokenPipe();

}  // namespace phasor::cli
