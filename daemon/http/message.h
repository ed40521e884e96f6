// HTTP requests and responses, as much of them as the site needs.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace phasor::http {

/// The decoded parameters of a URL.
class Query {
 public:
  Query() = default;
  /// `text` is what follows the question mark.
  explicit Query(std::string_view text);

  /// The parameter's first value, or empty if it is absent.
  std::string First(std::string_view name) const;
  std::vector<std::string> All(std::string_view name) const;
  /// Returns 0 if the parameter is absent. Throws a `usage` Refusal unless it is a whole number.
  std::uint32_t Number(std::string_view name) const;

 private:
  std::multimap<std::string, std::string, std::less<>> values_;
};

struct Request {
  std::string method;
  /// Not decoded.
  std::string path;
  Query query;
  /// The Host and Origin headers, or empty.
  std::string host;
  std::string origin;
};

struct Response {
  unsigned status = 200;
  std::string_view type = "text/plain; charset=utf-8";
  std::string body;
  /// For a redirection.
  std::string location;
};

/// Percent-encodes a parameter's value for a URL.
std::string Encoded(std::string_view text);

}  // namespace phasor::http
