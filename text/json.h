// JSON text to values and back.
#pragma once

#include <boost/json/value.hpp>
#include <expected>
#include <memory>
#include <string>
#include <string_view>

namespace phasor {

namespace json = boost::json;

inline constexpr std::size_t kMaxJsonNesting = 512;

struct JsonError {
  /// The text nests deeper than kMaxJsonNesting. It may be valid otherwise.
  bool too_deep;
  /// Gives the line and column, the cause and the cure.
  std::string message;
};

/// Stricter and more exact than json::parse(): a repeated key is an error, and a number becomes
/// the nearest double. Reusing one saves its allocations.
class JsonParser {
 public:
  JsonParser();
  ~JsonParser();

  /// Skips a byte-order mark.
  std::expected<json::value, JsonError> Parse(std::string_view text, json::storage_ptr memory = {});

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

/// One line, with numbers as people write them: json::serialize() gives 1.5E0.
void AppendJson(const json::value& value, std::string& out);
void AppendJson(const json::object& object, std::string& out);
void AppendJsonString(std::string_view text, std::string& out);
std::string JsonText(const json::value& value);

}  // namespace phasor
