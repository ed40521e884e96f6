// Reads the JSON of an answer, to show it as text.
#pragma once

#include <boost/json/value.hpp>
#include <cstdint>
#include <string_view>
#include <vector>

#include "cli/terminal/console.h"

namespace phasor::cli {

namespace json = boost::json;

/// Empty if there is no such member.
std::string_view String(const json::object& object, std::string_view key);
std::uint64_t Number(const json::object& object, std::string_view key);
std::vector<std::string_view> Strings(const json::value& list);
std::vector<std::string_view> Strings(const json::object& object, std::string_view key);

/// Whether this is the error object that stands in for a target's value.
bool IsError(const json::value& value);

/// " (revision 7)", dimmed.
Text AtRevision(const json::object& answer);

/// A blank line, a title, and a list under it. Nothing if the list is empty.
void PrintSection(const Text& title, const std::vector<std::string_view>& items, Console& out);

}  // namespace phasor::cli
