#include "daemon/rpc/value_text.h"

#include <cmath>
#include <cstdint>
#include <format>

#include "engine/base/error.h"
#include "engine/base/limits.h"
#include "text/format.h"
#include "text/json.h"

namespace phasor {
namespace {

std::string CanonicalNumber(double number) {
  // TensorFlow can tell -0.0 from 0.
  if (number == 0) return std::signbit(number) ? "-0.0" : "0";
  const bool integer = number == std::trunc(number) && number >= -0x1p63 && number < 0x1p64;
  return integer ? std::format("{:.0f}", number) : NumberText(number);
}

void AppendValue(const json::value& value, int depth, std::string& out) {
  switch (value.kind()) {
    case json::kind::object:
    case json::kind::null:
      Refuse(ErrorKind::kBadEdit,
             "a value must be a number, a string, a boolean or a nested list of those, not {}",
             value.is_null() ? "null" : "an object");
    case json::kind::double_:
      out += CanonicalNumber(value.get_double());
      return;
    case json::kind::array:
      if (depth == kMaxMessageNesting) {
        Refuse(ErrorKind::kTooLarge, "a value's lists nest more than {} deep", kMaxMessageNesting);
      }
      out += '[';
      for (const json::value& item : value.get_array()) {
        if (out.back() != '[') out += ',';
        AppendValue(item, depth + 1, out);
      }
      out += ']';
      return;
    default:
      AppendJson(value, out);
  }
}

}  // namespace

std::string NormalizeValue(std::string_view typed) {
  if (typed.size() > kMaxValueBytes) {
    Refuse(ErrorKind::kTooLarge,
           "a value may have up to {} MiB of JSON; give a file's name instead",
           kMaxValueBytes >> 20);
  }
  const auto value = JsonParser().Parse(typed);
  if (!value) {
    Refuse(value.error().too_deep ? ErrorKind::kTooLarge : ErrorKind::kBadEdit,
           "the value is not JSON such as 1.5, \"text\" or [1, 2]: {}", value.error().message);
  }
  std::string text;
  AppendValue(*value, 0, text);
  return text;
}

}  // namespace phasor
