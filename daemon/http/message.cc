#include "daemon/http/message.h"

#include <kj/encoding.h>

#include <algorithm>
#include <charconv>

#include "engine/base/error.h"

namespace phasor::http {
namespace {

std::string Decoded(std::string_view text) {
  const kj::String decoded = kj::decodeWwwForm({text.data(), text.size()});
  return {decoded.begin(), decoded.size()};
}

}  // namespace

Query::Query(std::string_view text) {
  while (!text.empty()) {
    const std::string_view pair = text.substr(0, text.find('&'));
    text.remove_prefix(std::min(pair.size() + 1, text.size()));
    const std::size_t equals = pair.find('=');
    if (equals == std::string_view::npos) continue;
    values_.emplace(Decoded(pair.substr(0, equals)), Decoded(pair.substr(equals + 1)));
  }
}

std::string Query::First(std::string_view name) const {
  const auto [first, end] = values_.equal_range(name);
  return first == end ? "" : first->second;
}

std::vector<std::string> Query::All(std::string_view name) const {
  std::vector<std::string> all;
  for (auto [at, end] = values_.equal_range(name); at != end; ++at) all.push_back(at->second);
  return all;
}

std::uint32_t Query::Number(std::string_view name) const {
  const std::string text = First(name);
  std::uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (!text.empty() && (error != std::errc() || end != text.data() + text.size())) {
    Refuse(ErrorKind::kUsage, "'{}' must be a whole number", name);
  }
  return number;
}

std::string Encoded(std::string_view text) {
  return kj::encodeUriComponent(kj::arrayPtr(text.data(), text.size())).cStr();
}

}  // namespace phasor::http
