#include "cli/indented_json.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>

namespace phasor::cli {
namespace {

/// Finds where a key or a value ends, in text that comes piece by piece.
class ValueEnd {
 public:
  /// The offset of the first byte after it, or npos if all of `text` belongs to it.
  std::size_t Find(std::string_view text) {
    for (std::size_t i = 0; i < text.size(); ++i) {
      const char c = text[i];
      if (in_string_) {
        if (std::exchange(escaped_, false)) continue;
        escaped_ = c == '\\';
        in_string_ = c != '"';
      } else if (c == '"') {
        in_string_ = true;
      } else if (c == '{' || c == '[') {
        ++depth_;
      } else if (c == '}' || c == ']') {
        if (depth_-- == 0) return i;
      } else if (depth_ == 0 && (c == ',' || c == ':')) {
        return i;
      }
    }
    return std::string_view::npos;
  }

 private:
  int depth_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
};

class Indenter {
 public:
  Indenter(const std::function<std::string_view()>& read, Console& out)
      : read_(read), out_(out), columns_(out.columns()) {}

  /// Prints the next value, and the comma after it if there is one.
  void PrintValue(const std::string& indent, const std::string& key) {
    const std::string lead = indent + key;
    const std::string_view ahead = Peek(columns_ + kSeparator);
    const std::size_t size = std::min(ValueEnd().Find(ahead), ahead.size());
    const bool is_object = ahead.starts_with('{');
    const bool nests = (is_object || ahead.starts_with('[')) && size > 2;
    if (!nests || lead.size() + size < columns_) return PrintFlat(lead);

    out_.Line(lead + ahead.front());
    ++at_;
    const std::string inner = indent + "  ";
    std::size_t omitted = 0;
    for (std::size_t count = 0; !AtClosingBracket(); ++count) {
      if (is_object) {
        PrintValue(inner, TakeKey());
      } else if (out_.shortens() && count >= Console::kMaxRows) {
        Take([](std::string_view) {});
        TakeComma();
        ++omitted;
      } else {
        PrintValue(inner, "");
      }
    }
    out_.NoteOmitted(omitted, inner);
    if (!Peek(1).empty()) ++at_;
    out_.Line(Text(indent + (is_object ? '}' : ']')) + TakeComma());
  }

 private:
  /// The length of ", " and of ": ".
  static constexpr std::size_t kSeparator = 2;

  /// The next `size` bytes, or fewer at the end.
  std::string_view Peek(std::size_t size) {
    while (buffer_.size() - at_ < size) {
      const std::string_view piece = read_();
      if (piece.empty()) break;
      buffer_.erase(0, std::exchange(at_, 0)).append(piece);
    }
    return std::string_view(buffer_).substr(at_, size);
  }

  bool AtClosingBracket() {
    const std::string_view next = Peek(1);
    return next.empty() || next == "}" || next == "]";
  }

  /// Gives the next key or value to `sink`, in pieces.
  template <typename Sink>
  void Take(const Sink& sink) {
    for (ValueEnd end; !Peek(1).empty();) {
      const std::string_view text = std::string_view(buffer_).substr(at_);
      const std::string_view part = text.substr(0, end.Find(text));
      sink(part);
      at_ += part.size();
      if (part.size() < text.size()) return;
    }
  }

  std::string TakeKey() {
    std::string key;
    Take([&key](std::string_view part) { key += part; });
    const std::size_t separator = Peek(kSeparator).size();
    at_ += separator;
    return PrintableJson(std::move(key)) + ": ";
  }

  std::string_view TakeComma() {
    if (Peek(kSeparator) != ", ") return "";
    at_ += kSeparator;
    return ",";
  }

  void PrintFlat(const std::string& lead) {
    if (!out_.shortens()) {
      out_.WriteRaw(lead);
      Take([this](std::string_view part) { out_.WriteRaw(PrintableJson(std::string(part))); });
      return out_.Line(TakeComma());
    }
    // More bytes than any line of a terminal can show.
    const std::size_t most = 4 * std::max<std::size_t>(columns_, 100);
    std::string start;
    Take([&](std::string_view part) { start += part.substr(0, most - start.size()); });
    const std::string_view comma = TakeComma();
    out_.Line(lead + out_.Clip(PrintableJson(std::move(start)), lead.size() + comma.size()) +
              comma);
  }

  const std::function<std::string_view()>& read_;
  Console& out_;
  std::size_t columns_;
  std::string buffer_;
  /// Where the unread part of `buffer_` begins.
  std::size_t at_ = 0;
};

}  // namespace

void PrintIndented(const std::function<std::string_view()>& read, Console& out) {
  Indenter(read, out).PrintValue("", "");
}

}  // namespace phasor::cli
