#include "protocol/client/line_reader.h"

#include <utility>

#include "text/words.h"

namespace phasor::client {

std::vector<InputLine> LineReader::Read() {
  buffer_.erase(0, std::exchange(start_, 0));
  const std::size_t kept = buffer_.size();
  const std::size_t count = input_.ReadText(buffer_);
  bytes_read_ += count;
  at_end_ = count == 0;

  std::vector<InputLine> lines;
  for (auto end = buffer_.find('\n', kept); end != std::string::npos;
       end = buffer_.find('\n', start_)) {
    EndLine(end, lines);
  }
  if (at_end_) {
    EndLine(buffer_.size(), lines);
  } else if (skipping_ || buffer_.size() - start_ > max_line_bytes_) {
    if (!std::exchange(skipping_, true)) lines.push_back({number_, {}});
    start_ = buffer_.size();
  }
  return lines;
}

void LineReader::EndLine(std::size_t end, std::vector<InputLine>& lines) {
  const std::string_view text = std::string_view(buffer_).substr(start_, end - start_);
  if (!std::exchange(skipping_, false) && !Trimmed(text).empty()) {
    lines.push_back({number_, text.size() > max_line_bytes_ ? std::string_view() : text});
  }
  start_ = end + 1;
  ++number_;
}

}  // namespace phasor::client
