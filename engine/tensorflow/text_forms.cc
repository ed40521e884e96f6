#include "engine/tensorflow/text_forms.h"

#include <boost/unordered/unordered_flat_map.hpp>

#include "engine/tensorflow/canonical.h"
#include "engine/tensorflow/fields.h"
#include "engine/tensorflow/long_bytes.h"
#include "engine/tensorflow/reflection.h"

namespace phasor::tf {
namespace {

/// How much of a message libprotobuf holds at once. It takes many times as much memory.
constexpr std::size_t kBatchBytes = 64 << 10;

/// libprotobuf would drop them from JSON, and print text that it cannot read again.
void RefuseUnknownFields(const MessageType& type, std::string_view bytes, std::string_view form) {
  for (const wire::Field& field : wire::Fields(bytes)) {
    const FieldType* known = type.Find(field);
    if (known == nullptr) {
      Refuse(ErrorKind::kBadFile,
             "a {} has field number {}, which Phasor has no name for, so {} would lose it; "
             "use the pb format, which keeps it",
             type.name, field.number, form);
    }
    if (known->message != nullptr) RefuseUnknownFields(*known->message, field.bytes, form);
  }
}

class TextPrinter {
 public:
  void Print(const MessageType& type, std::string_view bytes, int level) {
    if (&type == &node_type_) return PrintNode(bytes, level);
    const char* printed = bytes.data();
    const auto print_until = [&](const char* end) {
      if (end != printed) reflection::PrintText(type, {printed, end}, level, text_);
      printed = end;
    };
    for (const wire::Field& field : wire::Fields(bytes)) {
      const FieldType& known = type.fields[field.number];
      if (known.message == &node_type_ ||
          (known.message != nullptr && !known.message->is_map_entry &&
           field.bytes.size() > kBatchBytes)) {
        print_until(field.raw.data());
        Indent(level).append(known.name).append(" {\n");
        Print(*known.message, field.bytes, level + 1);
        Indent(level).append("}\n");
        printed += field.raw.size();
      } else if (field.raw.data() - printed > std::ptrdiff_t{kBatchBytes}) {
        print_until(field.raw.data());
      }
    }
    print_until(bytes.data() + bytes.size());
  }

  std::string Take() { return std::move(text_); }

 private:
  static constexpr std::size_t kMostKnown = 1 << 14;

  std::string& Indent(int level) { return text_.append(2 * level, ' '); }

  /// Names are copied, and libprotobuf prints an attribute only the first time that it occurs.
  void PrintNode(std::string_view node, int level) {
    for (const wire::Field& field : wire::Fields(node)) {
      const FieldType& type = node_type_.fields[field.number];
      if (type.message == nullptr && reflection::NeedsNoEscapes(field.bytes)) {
        Indent(level).append(type.name).append(": \"").append(field.bytes).append("\"\n");
        continue;
      }
      if (known_.size() == kMostKnown) known_.clear();
      const auto [known, is_new] = known_.try_emplace({field.raw, level}, Place{text_.size()});
      Place& place = known->second;
      if (is_new) {
        reflection::PrintText(node_type_, field.raw, level, text_);
        place.size = text_.size() - place.start;
      } else {
        text_.append(text_, place.start, place.size);
      }
    }
  }

  struct Place {
    std::size_t start = 0;
    std::size_t size = 0;
  };

  const MessageType& node_type_ = TypeOf(Message::kNodeDef);
  std::string text_;
  /// Where in `text_` a field has been printed at a level.
  boost::unordered_flat_map<std::pair<std::string_view, int>, Place> known_;
};

/// Appends the text of each object in `{"node":[{...},{...}]}`.
void SplitJsonNodes(std::string_view json, std::vector<Result<std::string>>& nodes) {
  std::size_t start = 0;
  int depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < json.size(); ++i) {
    if (json[i] == '"') in_string = !in_string;
    if (json[i] == '\\') ++i;
    if (in_string) continue;
    if (json[i] == '{' && ++depth == 2) start = i;
    if (json[i] == '}' && depth-- == 2)
      nodes.emplace_back(std::string(json.substr(start, i + 1 - start)));
  }
}

/// libprotobuf writes negative zero as `-0`, but reads that as the integer 0. Returns `json`, or a
/// view of `scratch`, with each such number spelled `-0.0`.
std::string_view SpellOutNegativeZeros(std::string_view json, std::string& scratch) {
  if (json.find("-0") == std::string_view::npos) return json;
  std::size_t copied = 0;
  bool in_string = false;
  for (std::size_t i = 0; i + 2 < json.size(); ++i) {
    if (json[i] == '"') in_string = !in_string;
    if (json[i] == '\\') ++i;
    if (in_string || json.substr(i, 2) != "-0" || i == 0) continue;
    const auto is_among = [](char c, std::string_view set) { return set.find(c) != set.npos; };
    if (is_among(json[i - 1], "eE") || !is_among(json[i + 2], ",]} \t\r\n")) continue;
    scratch.append(json.substr(copied, i + 2 - copied)).append(".0");
    copied = i + 2;
  }
  return copied == 0 ? json : std::string_view(scratch.append(json.substr(copied)));
}

std::string WithSpaces(std::string_view json) {
  std::string spaced;
  spaced.reserve(json.size() + json.size() / 4);
  bool in_string = false;
  for (std::size_t i = 0; i < json.size(); ++i) {
    const char c = json[i];
    spaced += c;
    if (c == '\\') spaced += json[++i];
    if (c == '"') in_string = !in_string;
    if (!in_string && (c == ',' || c == ':')) spaced += ' ';
  }
  return spaced;
}

/// libprotobuf's messages can span lines, to point at the place.
std::string OnOneLine(std::string message) {
  if (message.ends_with('^')) message.erase(message.rfind('\n'));
  if (const std::size_t end = message.find('\n'); end != std::string::npos) {
    message.replace(end, 1, " Near: ");
  }
  // The excerpt is cut at any byte, and may hold control characters.
  const bool valid = wire::IsUtf8(message);
  std::erase_if(message, [&](unsigned char c) { return c < ' ' || (!valid && c >= 0x80); });
  return message.starts_with(": ") ? message.substr(2) : message;
}

Result<std::string> PrintAsJson(Message type, std::string_view bytes, bool with_spaces) {
  return Attempt([&] {
    std::string scratch;
    const std::string_view canonical = Canonical(TypeOf(type), bytes, scratch);
    RefuseUnknownFields(TypeOf(type), canonical, "JSON");
    LongBytes long_bytes;
    auto json = reflection::PrintJson(TypeOf(type), long_bytes.TakeOut(TypeOf(type), canonical));
    if (!json) {
      Refuse(ErrorKind::kBadFile, "this has no JSON form ({}); use the pb format",
             OnOneLine(json.error()));
    }
    std::string respelled;
    SpellOutNegativeZeros(*json, respelled);
    if (!respelled.empty()) *json = std::move(respelled);
    return long_bytes.PutBack(with_spaces ? WithSpaces(*json) : std::move(*json));
  });
}

}  // namespace

Result<std::string> ToText(Message type, std::string_view bytes) {
  return Attempt([&] {
    std::string scratch;
    const std::string_view canonical = Canonical(TypeOf(type), bytes, scratch);
    RefuseUnknownFields(TypeOf(type), canonical, "text");
    TextPrinter printer;
    printer.Print(TypeOf(type), canonical, 0);
    return printer.Take();
  });
}

Result<std::string> ToJson(Message type, std::string_view bytes) {
  return PrintAsJson(type, bytes, false);
}

// Each conversion begins by describing the schema to libprotobuf, so nodes go as small graphs.
std::vector<Result<std::string>> NodesToJson(std::span<const std::string_view> nodes) {
  std::vector<Result<std::string>> converted;
  std::string graph;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const bool goes_alone = nodes[i].size() >= kBatchBytes;
    if (!goes_alone) wire::AppendBytesField(GraphField::kNode, nodes[i], graph);
    if (!goes_alone && graph.size() < kBatchBytes && i + 1 < nodes.size()) continue;
    if (const auto json = PrintAsJson(Message::kGraphDef, graph, true))
      SplitJsonNodes(*json, converted);
    // What remains is a long node, or a batch in which some node has no JSON form.
    while (converted.size() <= i) {
      converted.push_back(PrintAsJson(Message::kNodeDef, nodes[converted.size()], true));
    }
    graph.clear();
  }
  return converted;
}

Result<std::string> FromJson(Message type, std::string_view json) {
  return Attempt([&] {
    std::string scratch;
    const auto bytes = reflection::ParseJson(TypeOf(type), SpellOutNegativeZeros(json, scratch));
    if (!bytes) {
      if (bytes.error().find("Message too deep") != std::string::npos) RefuseDeepNesting();
      Refuse(ErrorKind::kBadEdit, "this is not the JSON form of a {}: {}", TypeOf(type).name,
             OnOneLine(bytes.error()));
    }
    return Canonical(type, *bytes);
  });
}

}  // namespace phasor::tf
