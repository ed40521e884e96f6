#include "daemon/rpc/value_text.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <cmath>
#include <cstdint>

#include "engine/base/error.h"
#include "engine/base/limits.h"

// simdjson rounds every double correctly, which Boost.JSON 1.81 does not.

namespace phasor {
namespace {

std::string NumberText(double number) {
  // TensorFlow can tell -0.0 from 0.
  if (number == 0) return std::signbit(number) ? "-0.0" : "0";
  const bool integer = number == std::trunc(number) && number >= -0x1p63 && number < 0x1p64;
  return integer ? fmt::format("{:.0f}", number) : fmt::format("{}", number);
}

void Append(simdjson::dom::element value, int depth, std::string& out) {
  using Type = simdjson::dom::element_type;
  switch (value.type()) {
    case Type::OBJECT:
    case Type::NULL_VALUE:
      Refuse(ErrorKind::kBadEdit,
             "a value must be a number, a string, a boolean or a nested list of those, not {}",
             value.is_null() ? "null" : "an object");
    case Type::DOUBLE:
      out += NumberText(value.get_double().value());
      return;
    case Type::ARRAY:
      if (depth == kMaxMessageNesting) {
        Refuse(ErrorKind::kTooLarge, "a value's lists nest more than {} deep", kMaxMessageNesting);
      }
      out += '[';
      for (const simdjson::dom::element item : simdjson::dom::array(value)) {
        if (out.back() != '[') out += ',';
        Append(item, depth + 1, out);
      }
      out += ']';
      return;
    default:
      out += simdjson::minify(value);
  }
}

}  // namespace

std::string NormalizeValue(std::string_view json) {
  if (json.size() > kMaxValueBytes) {
    Refuse(ErrorKind::kTooLarge,
           "a value may have up to {} MiB of JSON; give a file's name instead",
           kMaxValueBytes >> 20);
  }
  simdjson::dom::parser parser;
  simdjson::dom::element value;
  if (const simdjson::error_code error = parser.parse(json.data(), json.size()).get(value)) {
    Refuse(error == simdjson::DEPTH_ERROR ? ErrorKind::kTooLarge : ErrorKind::kBadEdit,
           "the value is not JSON such as 1.5, \"text\" or [1, 2]: {}",
           simdjson::error_message(error));
  }
  std::string text;
  Append(value, 0, text);
  return text;
}

}  // namespace phasor
