// Cuts a stream into numbered lines, in bounded memory.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/client/input_file.h"

namespace phasor::client {

struct InputLine {
  /// From 1. Blank lines count.
  std::uint64_t number = 0;
  /// Empty if the line is past the limit.
  std::string_view text;
};

class LineReader {
 public:
  LineReader(InputFile& input, std::size_t max_line_bytes)
      : input_(input), max_line_bytes_(max_line_bytes) {}

  /// Reads once, and gives the lines that this completes, other than blank ones. A line is given as
  /// soon as it is known to be too long. The views are valid until the next call.
  std::vector<InputLine> Read();

  bool at_end() const { return at_end_; }
  std::uint64_t bytes_read() const { return bytes_read_; }

 private:
  void EndLine(std::size_t end, std::vector<InputLine>& lines);

  InputFile& input_;
  std::size_t max_line_bytes_;
  std::string buffer_;
  /// Where the unfinished line begins in `buffer_`.
  std::size_t start_ = 0;
  std::uint64_t number_ = 1;
  std::uint64_t bytes_read_ = 0;
  /// The unfinished line was too long, and is being thrown away.
  bool skipping_ = false;
  bool at_end_ = false;
};

}  // namespace phasor::client
