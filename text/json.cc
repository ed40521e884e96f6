#include "text/json.h"

#include <algorithm>
#include <boost/json/basic_parser_impl.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value_stack.hpp>
#include <charconv>
#include <cmath>
#include <format>
#include <vector>

#include "text/format.h"
#include "text/words.h"

namespace phasor {
namespace {

using ErrorCode = boost::system::error_code;

/// Builds a value from the events of json::basic_parser, which fixes these names.
struct Handler {
  static constexpr std::size_t max_object_size = json::object::max_size();
  static constexpr std::size_t max_array_size = json::array::max_size();
  static constexpr std::size_t max_key_size = json::string::max_size();
  static constexpr std::size_t max_string_size = json::string::max_size();

  json::value_stack values;
  /// Of the objects that are still open, outermost first.
  std::vector<std::string> keys;
  std::string key;
  /// Why this handler stopped the parser, if it did.
  std::string objection;

  bool Object(std::string reason, ErrorCode& error) {
    objection = std::move(reason);
    error = json::error::syntax;
    return false;
  }

  template <typename Scalar>
  bool Push(Scalar scalar, void (json::value_stack::*push)(Scalar)) {
    (values.*push)(scalar);
    return true;
  }

  bool on_object_end(std::size_t size, ErrorCode& error) {
    const auto first = keys.end() - static_cast<std::ptrdiff_t>(size);
    std::sort(first, keys.end());
    if (const auto twice = std::adjacent_find(first, keys.end()); twice != keys.end()) {
      return Object(std::format("the key '{}' appears twice in one object", *twice), error);
    }
    keys.erase(first, keys.end());
    return Push(size, &json::value_stack::push_object);
  }
  bool on_key_part(json::string_view part, std::size_t, ErrorCode&) {
    key.append(part.data(), part.size());
    return true;
  }
  bool on_key(json::string_view part, std::size_t, ErrorCode&) {
    key.append(part.data(), part.size());
    values.push_key(key);
    keys.push_back(std::exchange(key, {}));
    return true;
  }
  bool on_double(double, json::string_view text, ErrorCode& error) {
    double exact = 0;
    if (std::from_chars(text.begin(), text.end(), exact).ec != std::errc()) {
      return Object("a number is out of range", error);
    }
    return Push(exact, &json::value_stack::push_double);
  }
  bool on_array_end(std::size_t size, ErrorCode&) {
    return Push(size, &json::value_stack::push_array);
  }
  bool on_string_part(json::string_view part, std::size_t, ErrorCode&) {
    return Push(part, &json::value_stack::push_chars);
  }
  bool on_string(json::string_view part, std::size_t, ErrorCode&) {
    return Push(part, &json::value_stack::push_string);
  }
  bool on_int64(std::int64_t number, json::string_view, ErrorCode&) {
    return Push(number, &json::value_stack::push_int64);
  }
  bool on_uint64(std::uint64_t number, json::string_view, ErrorCode&) {
    return Push(number, &json::value_stack::push_uint64);
  }
  bool on_bool(bool truth, ErrorCode&) { return Push(truth, &json::value_stack::push_bool); }
  bool on_null(ErrorCode&) {
    values.push_null();
    return true;
  }
  static bool on_document_begin(ErrorCode&) { return true; }
  static bool on_document_end(ErrorCode&) { return true; }
  static bool on_object_begin(ErrorCode&) { return true; }
  static bool on_array_begin(ErrorCode&) { return true; }
  static bool on_number_part(json::string_view, ErrorCode&) { return true; }
  static bool on_comment_part(json::string_view, ErrorCode&) { return true; }
  static bool on_comment(json::string_view, ErrorCode&) { return true; }
};

std::string Position(std::string_view text, std::size_t offset) {
  const std::string_view before = text.substr(0, offset);
  std::string column = std::format("column {}", offset - (before.rfind('\n') + 1) + 1);
  if (text.find('\n') == std::string_view::npos) return column;
  return std::format("line {}, {}", std::ranges::count(before, '\n') + 1, column);
}

std::string Diagnose(std::string_view text, std::size_t offset, const ErrorCode& error) {
  const std::string_view rest = text.substr(offset);
  const bool is_one_line = text.find('\n') == std::string_view::npos;
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff") || rest.starts_with('\0')) {
    return "this is UTF-16 or binary, not JSON; save it as UTF-8";
  }
  if (Trimmed(text).empty()) return "it is empty; write a JSON object";
  if (rest.starts_with('#') || rest.starts_with('/'))
    return "JSON has no comments; remove this one";
  if (!error) return "more follows the JSON value; give one value";
  if (error == json::error::incomplete) {
    return is_one_line ? "the JSON stops short; close each bracket and quote on this line"
                       : "the JSON stops short; a bracket or quote is open";
  }
  if (static_cast<unsigned char>(rest.empty() ? 0 : rest.front()) >= 0x80) {
    return "not valid JSON; use straight double quotes, and save it as UTF-8";
  }
  if (rest.starts_with('\'')) return "not valid JSON; strings take double quotes";
  if ((rest.starts_with('}') || rest.starts_with(']')) &&
      Trimmed(text.substr(0, offset)).ends_with(',')) {
    return "not valid JSON; remove the comma before the closing bracket";
  }
  return std::format("not valid JSON near '{}'", Trimmed(rest.substr(0, 20)));
}

void AppendDouble(double number, std::string& out) {
  const std::string text = std::isfinite(number) ? NumberText(number) : "null";
  out += text;
  if (text.find_first_not_of("-0123456789") == std::string::npos) out += ".0";
}

json::parse_options ParseOptions() {
  json::parse_options options;
  options.max_depth = kMaxJsonNesting;
  return options;
}

}  // namespace

struct JsonParser::Impl {
  json::basic_parser<Handler> parser{ParseOptions()};
};

JsonParser::JsonParser() : impl_(std::make_unique<Impl>()) {}
JsonParser::~JsonParser() = default;

std::expected<json::value, JsonError> JsonParser::Parse(std::string_view text,
                                                        json::storage_ptr memory) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  Handler& handler = impl_->parser.handler();
  impl_->parser.reset();
  handler.values.reset(std::move(memory));
  ErrorCode error;
  const std::size_t offset = impl_->parser.write_some(false, text.data(), text.size(), error);
  if (!error && offset == text.size()) return handler.values.release();

  handler.values.reset();
  handler.keys.clear();
  handler.key.clear();
  const std::string objection = std::exchange(handler.objection, {});
  const bool too_deep = error == json::error::too_deep;
  return std::unexpected(JsonError{
      too_deep,
      too_deep ? std::format("the JSON nests deeper than the limit of {} levels", kMaxJsonNesting)
               : std::format("{}: {}", Position(text, offset),
                             objection.empty() ? Diagnose(text, offset, error) : objection)});
}

void AppendJsonString(std::string_view text, std::string& out) {
  // Without an early exit, the compiler can look at many bytes at once.
  std::uint8_t needs_escape = 0;
  for (const unsigned char c : text) needs_escape |= (c < ' ') | (c == '"') | (c == '\\');
  if (needs_escape != 0) {
    out += json::serialize(json::string_view(text));
  } else {
    out += '"';
    out += text;
    out += '"';
  }
}

void AppendJson(const json::value& value, std::string& out) {
  const char* separator = "";
  switch (value.kind()) {
    case json::kind::object:
      return AppendJson(value.get_object(), out);
    case json::kind::array:
      out += '[';
      for (const json::value& item : value.get_array()) {
        out += std::exchange(separator, ", ");
        AppendJson(item, out);
      }
      out += ']';
      return;
    case json::kind::string:
      return AppendJsonString(value.get_string(), out);
    case json::kind::double_:
      return AppendDouble(value.get_double(), out);
    default:
      out += json::serialize(value);
  }
}

void AppendJson(const json::object& object, std::string& out) {
  const char* separator = "";
  out += '{';
  for (const auto& member : object) {
    out += std::exchange(separator, ", ");
    AppendJsonString(member.key(), out);
    out += ": ";
    AppendJson(member.value(), out);
  }
  out += '}';
}

std::string JsonText(const json::value& value) {
  std::string text;
  AppendJson(value, text);
  return text;
}

}  // namespace phasor
