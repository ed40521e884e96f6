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

  /// Empty if there is none.
  std::string First(std::string_view name) const;
  std::vector<std::string> All(std::string_view name) const;
  /// Zero if there is none. Throws a `usage` Refusal for what is not a whole number.
  std::uint32_t Number(std::string_view name) const;

 private:
  std::multimap<std::string, std::string, std::less<>> values_;
};

struct Request {
  std::string method;
  /// Not decoded.
  std::string path;
  Query query;
  /// The headers of these names, or empty.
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

/// For a parameter's value in a URL.
std::string Encoded(std::string_view text);

}  // namespace phasor::http
