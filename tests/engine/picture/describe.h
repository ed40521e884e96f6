// Pictures as short texts, for tests to compare.
#pragma once

#include <format>
#include <set>
#include <string>

#include "engine/picture/picture.h"
#include "tests/engine/support/scenario.h"

namespace phasor::picture {

/// Sorted, as "target=state", with a `*` if it is marked.
inline std::string Boxes(const Picture& picture) {
  std::set<std::string> boxes;
  for (const Box& box : picture.boxes) {
    boxes.insert(std::format("{}={}{}{}", box.target, box.stale ? "stale-" : "", Word(box.state),
                             box.marked ? "*" : ""));
  }
  return testing::Spaced({boxes.begin(), boxes.end()});
}

inline std::string Arrows(const Picture& picture) {
  std::set<std::string> arrows;
  for (const Arrow& arrow : picture.arrows) {
    arrows.insert(std::format("{}>{}{}", picture.boxes.at(arrow.from).target,
                              picture.boxes.at(arrow.to).target, arrow.marked ? "*" : ""));
  }
  return testing::Spaced({arrows.begin(), arrows.end()});
}

inline std::string Titles(const Picture& picture) {
  std::vector<std::string> titles;
  titles.reserve(picture.boxes.size());
  for (const Box& box : picture.boxes) titles.push_back(std::format("{}:{}", box.title, box.nodes));
  return testing::Spaced(titles);
}

inline std::string Repeated(int count, std::string_view statements) {
  std::string text;
  for (int i = 1; i <= count; ++i)
    text += std::format(std::dynamic_format(statements), i, i - 1) + "\n";
  return text;
}

/// The arrows by their boxes' titles, sorted: `>` for data, `<` round a loop, and `~` for the rest.
inline std::string Flows(const Picture& picture) {
  std::multiset<std::string> flows;
  for (const Arrow& arrow : picture.arrows) {
    const char sign = arrow.line == Line::kData ? '>' : arrow.line == Line::kBack ? '<' : '~';
    flows.insert(picture.boxes.at(arrow.from).title + sign + picture.boxes.at(arrow.to).title);
  }
  return testing::Spaced({flows.begin(), flows.end()});
}

}  // namespace phasor::picture
