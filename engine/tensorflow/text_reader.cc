#include "engine/tensorflow/text_reader.h"

#include <algorithm>
#include <boost/json/parser.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cctype>

#include "engine/tensorflow/canonical.h"
#include "engine/tensorflow/fields.h"
#include "engine/tensorflow/reflection.h"
#include "engine/tensorflow/schema.h"

namespace phasor::tf {
namespace {

/// How much text libprotobuf parses at once. Its messages take many times as much memory.
constexpr std::size_t kParseBatchBytes = 64 << 10;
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
  return std::format("line {}, column {}", std::ranges::count(before, '\n') + 1,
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

/// A short cut for nodes as programs write them: names are copied, and libprotobuf parses an
/// attribute only the first time that its text occurs. It declines all else, errors included.
class NodeReader {
 public:
  /// Moves one `node { ... }` from the front of `text` to the GraphDef `out`, or does nothing.
  bool Take(std::string_view& text, std::string& out) {
    std::string_view rest = SkipBlanks(text);
    if (LeadingName(rest) != "node") return false;
    rest = SkipBlanks(rest.substr(4));
    if (!rest.starts_with('{')) return false;
    node_.clear();
    seen_ = 0;
    for (rest = SkipBlanks(rest.substr(1)); !rest.starts_with('}');) {
      const std::size_t size = ReadField(rest);
      if (size == 0) return false;
      rest = SkipBlanks(rest.substr(size));
    }
    wire::AppendBytesField(GraphField::kNode, node_, out);
    text = rest.substr(1);
    return true;
  }

 private:
  static constexpr std::size_t kMostKnown = 1 << 14;
  static constexpr std::size_t kMostKnownBytes = 1 << 10;

  /// These give the length of the field that `text` begins with, or 0 to decline.
  std::size_t ReadField(std::string_view text) {
    const std::string_view name = LeadingName(text);
    const auto field = std::ranges::find(type_.fields, name, &FieldType::name);
    if (name.empty() || field == type_.fields.end()) return 0;
    const std::uint32_t number = field - type_.fields.begin();
    if (!field->repeated && (seen_ >> number & 1) != 0) return 0;
    seen_ |= 1U << number;
    const std::string_view value = text.substr(name.size());
    if (field->message != nullptr) return value.starts_with(" {") ? ReadMessage(text) : 0;
    const std::size_t start = name.size() + 3;
    const std::size_t end = value.starts_with(": \"") ? text.find('"', start) : kNone;
    if (end == kNone || !reflection::NeedsNoEscapes(text.substr(start, end - start))) return 0;
    wire::AppendBytesField(number, text.substr(start, end - start), node_);
    return end + 1;
  }

  std::size_t ReadMessage(std::string_view text) {
    const std::size_t close = FirstBlock(text).close;
    if (close == kNone) return 0;
    const std::string_view field = text.substr(0, close + 1);
    if (const auto known = known_.find(field); known != known_.end()) {
      node_ += known->second;
      return field.size();
    }
    const std::size_t start = node_.size();
    if (!wire::IsUtf8(field) || reflection::ParseText(type_, field, node_)) return 0;
    if (known_.size() == kMostKnown) known_.clear();
    if (field.size() <= kMostKnownBytes) known_.emplace(field, node_.substr(start));
    return field.size();
  }

  const MessageType& type_ = TypeOf(Message::kNodeDef);
  std::string node_;
  /// A bit for each field number in `node_`.
  std::uint32_t seen_ = 0;
  boost::unordered_flat_map<std::string_view, std::string> known_;
};

/// What follows a field, without the separator that it may have.
std::string_view SkipSeparator(std::string_view text) {
  text = SkipBlanks(text);
  return text.substr(text.starts_with(',') || text.starts_with(';') ? 1 : 0);
}

/// Feeds libprotobuf a few fields at a time, since encodings of a message's parts concatenate.
class BatchParser {
 public:
  explicit BatchParser(std::string_view file) : file_(file) {}

  void Parse(const MessageType& type, std::string_view body, std::string& out) {
    const bool has_nodes = &type == &TypeOf(Message::kGraphDef);
    const char* parsed = body.data();
    std::string_view rest = body;
    while (true) {
      while (has_nodes && parsed == rest.data() && nodes_.Take(rest, out)) {
        rest = SkipSeparator(rest);
        parsed = rest.data();
      }
      const Block block = FirstBlock(rest);
      if (block.close == kNone) break;
      const std::string_view head = rest.substr(0, block.open);
      const std::string_view inside = rest.substr(block.open + 1, block.close - block.open - 1);
      const bool braced = rest[block.open] == '{' && rest[block.close] == '}';
      rest = SkipSeparator(rest.substr(block.close + 1));

      const std::string_view name =
          braced && inside.size() > kParseBatchBytes ? FieldName(head) : "";
      if (const std::uint32_t number = ContainerField(type, name); number != 0) {
        ParseBatch(type, {parsed, name.data()}, out);
        std::string nested;
        Parse(*type.fields[number].message, inside, nested);
        wire::AppendBytesField(number, nested, out);
        parsed = rest.data();
      } else if (rest.data() - parsed > std::ptrdiff_t{kParseBatchBytes}) {
        ParseBatch(type, {parsed, rest.data()}, out);
        parsed = rest.data();
      }
    }
    // Enters a block that never closes, so that a truncated file is refused without parsing it
    // whole.
    if (const Block block = FirstBlock(rest);
        block.open != kNone && rest.size() > kParseBatchBytes) {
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
  NodeReader nodes_;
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
