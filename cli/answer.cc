#include "cli/answer.h"

#include <string>

namespace phasor::cli {
std::string_view String(const json::object& object, std::string_view key) {
  const json::value* value = object.if_contains(key);
  return value != nullptr ? std::string_view(value->as_string()) : std::string_view();
}

std::uint64_t Number(const json::object& object, std::string_view key) {
  return object.at(key).to_number<std::uint64_t>();
}

std::vector<std::string_view> Strings(const json::value& list) {
  std::vector<std::string_view> strings;
  strings.reserve(list.as_array().size());
  for (const json::value& item : list.as_array()) strings.push_back(item.as_string());
  return strings;
}

std::vector<std::string_view> Strings(const json::object& object, std::string_view key) {
  return Strings(object.at(key));
}

bool IsError(const json::value& value) {
  return value.is_object() && value.get_object().contains("error");
}

Text AtRevision(const json::object& answer) {
  return Dim(" (revision " + std::to_string(Number(answer, "revision")) + ")");
}

void PrintSection(const Text& title, const std::vector<std::string_view>& items, Console& out) {
  if (items.empty()) return;
  out.Line();
  out.Line(title);
  out.List(items, "  ");
}

}  // namespace phasor::cli
