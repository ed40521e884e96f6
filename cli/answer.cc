#include "cli/answer.h"

#include <string>

#include "text/json.h"

namespace phasor::cli {
namespace {

/// `lead` is the indent and the key, and `tail` a comma or nothing.
void PrintMember(const std::string& lead, const json::value& value, std::string_view tail,
                 Console& out) {
  const std::string flat = JsonText(value);
  if (value.is_primitive() || lead.size() + flat.size() < out.columns() || flat.size() == 2) {
    return out.Line(lead + out.Clip(PrintableJson(flat), lead.size() + tail.size()) + tail);
  }
  const std::string indent(std::min(lead.find_first_not_of(' '), lead.size()), ' ');
  out.Line(lead + flat.front());
  if (const json::object* object = value.if_object()) {
    for (const auto& member : *object) {
      PrintMember(indent + "  " + PrintableJson(JsonText(member.key())) + ": ", member.value(),
                  &member + 1 == object->end() ? "" : ",", out);
    }
  } else {
    const json::array& items = value.get_array();
    const std::size_t shown = out.Shown(items.size(), 20);
    for (std::size_t i = 0; i < shown; ++i) {
      PrintMember(indent + "  ", items[i], i + 1 == items.size() ? "" : ",", out);
    }
    out.NoteOmitted(items.size() - shown, indent + "  ");
  }
  out.Line(Text(indent + flat.back()) + tail);
}

}  // namespace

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

void PrintIndented(const json::value& value, Console& out) { PrintMember("", value, "", out); }

}  // namespace phasor::cli
