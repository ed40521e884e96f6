#include "cli/answer.h"

#include <format>

namespace phasor::cli {

std::vector<std::string_view> Strings(capnp::List<capnp::Text>::Reader list) {
  std::vector<std::string_view> strings;
  strings.reserve(list.size());
  for (const capnp::Text::Reader text : list) strings.push_back(ViewOf(text));
  return strings;
}

Text AtRevision(std::uint64_t revision) { return Dim(std::format(" (revision {})", revision)); }

}  // namespace phasor::cli
