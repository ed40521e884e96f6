#include "engine/tensorflow/text_reader.h"

#include <algorithm>
#include <boost/json/parser.hpp>
#include <cctype>

#include "engine/tensorflow/canonical.h"
#include "engine/tensorflow/reflection.h"
#include "engine/tensorflow/schema.h"

namespace phasor::tf {
namespace {

/// How much text libprotobuf parses at once. Its messages take many times as much memory.
constexpr std::size_t kBatchBytes = 64 << 10;
constexpr std::size_t kNone = std::string_view::npos;

bool IsNameCharacter(unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }

std::string_view SkipBlanks(std::string_view text) {
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n\v\f"), text.size()));
    if (!text.starts_with('#')) return text;
    text.remove_prefix(std::min(text.find_first_of("\r\n"), text.size()));
  }
}

std::string_view LeadingName(std::string_view text) {
  return {text.begin(), std::ranges::find_if_not(text, IsNameCharacter)};
}

/// The index of the quote that closes the string at `open`, or else of the end of its line.
std::size_t StringEnd(std::string_view text, std::size_t open) {
  std::size_t i = open + 1;
  while (i < text.size() && text[i] != text[open] && text[i] != '\n') i += text[i] == '\\' ? 2 : 1;
  return i;
}

/// libprotobuf ends a line only at LF, so a comment that ends in a lone CR would hide what follows.
/// Returns `text`, or a view of `scratch`, with LF for each such CR outside a string.
std::string_view WithLineFeeds(std::string_view text, std::string& scratch) {
  if (text.find('\r') == kNone) return text;
  bool in_comment = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    in_comment = c == '#' || (in_comment && c != '\r' && c != '\n');
    if (!in_comment && (c == '"' || c == '\'')) i = StringEnd(text, i);
    if (c != '\r' || text.substr(i + 1).starts_with('\n')) continue;
    if (scratch.empty()) scratch = text;
    scratch[i] = '\n';
  }
  return scratch.empty() ? text : scratch;
}

/// A pair of outermost brackets.
struct Block {
  std::size_t open = kNone;
  std::size_t close = kNone;
};

/// The first block of `text`, strings and comments aside. Whether brackets match is not checked.
Block FirstBlock(std::string_view text) {
  Block block;
  std::size_t depth = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"' || c == '\'') {
      i = StringEnd(text, i);
    } else if (c == '#') {
      i = std::min(text.find('\n', i), text.size());
    } else if (c == '{' || c == '<' || c == '[') {
      if (depth++ == 0) block.open = i;
    } else if ((c == '}' || c == '>' || c == ']') && depth > 0 && --depth == 0) {
      block.close = i;
      break;
    }
  }
  return block;
}

/// "line 3, column 7", for the character at `offset`.
std::string Place(std::string_view text, std::size_t offset) {
  const std::string_view before = text.substr(0, offset);
  const std::string_view line = before.substr(before.rfind('\n') + 1);
  const auto starts_character = [](unsigned char c) { return (c & 0xC0) != 0x80; };
  return fmt::format("line {}, column {}", std::ranges::count(before, '\n') + 1,
                     std::ranges::count_if(line, starts_character) + 1);
}

std::size_t OffsetOf(const reflection::TextError& error, std::string_view text) {
  std::size_t offset = 0;
  for (int line = 0; line < error.line && offset < text.size(); ++offset) {
    if (text[offset] == '\n') ++line;
  }
  for (int column = 0; column < error.column && offset < text.size(); ++offset) {
    column += text[offset] == '\t' ? 8 - column % 8 : 1;
  }
  return offset;
}

[[noreturn]] void RefuseTruncated(std::string_view text) {
  Refuse(ErrorKind::kBadFile,
         "the text ends at {} in the middle of a field: the file is truncated, or lacks a closing "
         "brace; copy or save it again",
         Place(text, text.size()));
}

/// Feeds libprotobuf a few fields at a time, since encodings of a message's parts concatenate.
class BatchParser {
 public:
  explicit BatchParser(std::string_view file) : file_(file) {}

  void Parse(const MessageType& type, std::string_view body, std::string& out) const {
    const char* parsed = body.data();
    std::string_view rest = body;
    for (Block block = FirstBlock(rest); block.close != kNone; block = FirstBlock(rest)) {
      const std::string_view head = rest.substr(0, block.open);
      const std::string_view inside = rest.substr(block.open + 1, block.close - block.open - 1);
      const bool braced = rest[block.open] == '{' && rest[block.close] == '}';
      rest = SkipBlanks(rest.substr(block.close + 1));
      if (rest.starts_with(',') || rest.starts_with(';')) rest.remove_prefix(1);

      const std::string_view name = braced && inside.size() > kBatchBytes ? FieldName(head) : "";
      if (const std::uint32_t number = ContainerField(type, name); number != 0) {
        ParseBatch(type, {parsed, name.data()}, out);
        std::string nested;
        Parse(*type.fields[number].message, inside, nested);
        wire::AppendBytesField(number, nested, out);
        parsed = rest.data();
      } else if (rest.data() - parsed > std::ptrdiff_t{kBatchBytes}) {
        ParseBatch(type, {parsed, rest.data()}, out);
        parsed = rest.data();
      }
    }
    // Diving into a container that never closes keeps a truncated file cheap to refuse.
    if (const Block block = FirstBlock(rest); block.open != kNone && rest.size() > kBatchBytes) {
      if (const std::uint32_t number =
              ContainerField(type, FieldName(rest.substr(0, block.open)))) {
        Parse(*type.fields[number].message, rest.substr(block.open + 1), out);
        RefuseTruncated(file_);
      }
    }
    ParseBatch(type, {parsed, body.data() + body.size()}, out);
  }

 private:
  /// The name that `head` ends with, if nothing but a colon follows it on the same line.
  static std::string_view FieldName(std::string_view head) {
    head = head.substr(0, head.find_last_not_of(" \t:") + 1);
    return {std::find_if_not(head.rbegin(), head.rend(), IsNameCharacter).base(), head.end()};
  }

  /// The number of the field, if it is one of those that hold a graph's many nodes; else 0.
  static std::uint32_t ContainerField(const MessageType& type, std::string_view name) {
    if (name != "meta_graphs" && name != "graph_def" && name != "library") return 0;
    const auto found = std::ranges::find(type.fields, name, &FieldType::name);
    return found == type.fields.end() ? 0 : found - type.fields.begin();
  }

  void ParseBatch(const MessageType& type, std::string_view batch, std::string& out) const {
    const std::size_t start = out.size();
    const std::optional<reflection::TextError> error = reflection::ParseText(type, batch, out);
    if (!error) return CheckEncoding(type, batch, std::string_view(out).substr(start));
    const std::size_t offset = batch.data() - file_.data() + OffsetOf(*error, batch);
    if (offset == file_.size()) RefuseTruncated(file_);
    std::string problem = error->message.substr(0, 200);
    std::erase_if(problem, [](unsigned char c) { return c < ' ' || c > '~'; });
    if (problem.ends_with('.')) problem.pop_back();
    Refuse(ErrorKind::kBadFile, "{}: {}; correct the text there", Place(file_, offset), problem);
  }

  /// Comments and `bytes` fields may hold any bytes, but names may not.
  void CheckEncoding(const MessageType& type, std::string_view batch,
                     std::string_view parsed) const {
    if (wire::IsUtf8(batch)) return;
    try {
      CanonicalMerge(type, {&parsed, 1});
    } catch (const wire::Malformed&) {
      Refuse(ErrorKind::kBadFile, "{}: the text is not UTF-8; save it in that encoding",
             Place(file_, batch.data() - file_.data() + wire::Utf8Length(batch)));
    }
  }

  std::string_view file_;
};

std::optional<Message> MessageWithField(std::string_view name) {
  for (const Message type : {Message::kGraphDef, Message::kMetaGraphDef, Message::kSavedModel}) {
    const auto& fields = TypeOf(type).fields;
    if (!name.empty() && std::ranges::count(fields, name, &FieldType::name) != 0) return type;
  }
  return std::nullopt;
}

std::string ConvertJson(std::string_view text) {
  Result<std::string> bytes = FromJson(Message::kGraphDef, text);
  if (bytes || bytes.error().kind == ErrorKind::kTooLarge) return OrRefuse(std::move(bytes));

  // libprotobuf names the field that is wrong, but not the place of a syntax error.
  boost::json::parser parser({}, {.max_depth = 1000});
  boost::system::error_code error;
  const std::size_t offset = parser.write(text, error);
  if (error == boost::json::error::incomplete) RefuseTruncated(text);
  if (error) {
    Refuse(ErrorKind::kBadFile, "{}: the JSON is malformed ({}); correct the text there",
           Place(text, offset), error.message());
  }
  Refuse(ErrorKind::kBadFile, "{}", bytes.error().message);
}

}  // namespace

bool BeginsAsTextGraph(std::string_view bytes) {
  return MessageWithField(LeadingName(SkipBlanks(bytes))).has_value();
}

Converted ConvertText(std::string_view text) {
  std::string scratch;
  text = WithLineFeeds(text, scratch);
  const std::string_view start = SkipBlanks(text);
  if (start.empty()) {
    Refuse(ErrorKind::kBadFile,
           "the file is empty but for blanks and comments, or truncated; save the graph again");
  }
  if (start.starts_with('{')) return {Message::kGraphDef, ConvertJson(text)};

  const std::optional<Message> type = MessageWithField(LeadingName(start));
  if (!type) {
    Refuse(ErrorKind::kBadFile,
           "{}: this text is not a GraphDef, MetaGraphDef or SavedModel, which begin with a field "
           "such as 'node', 'meta_info_def' or 'meta_graphs'; give one of those",
           Place(text, start.data() - text.data()));
  }
  Converted converted{*type, {}};
  BatchParser(text).Parse(TypeOf(*type), text, converted.bytes);
  return converted;
}

}  // namespace phasor::tf
