#include "engine/picture/dot.h"

#include <format>
#include <iterator>

#include "engine/picture/items.h"
#include "text/format.h"

namespace phasor::picture {
namespace {

constexpr std::size_t kMostLineBytes = 200;
constexpr std::string_view kMarkColour = "#7c3aed";

/// One line of a quoted label. Graphviz reads backslashes and HTML entities in those.
std::string Escaped(std::string_view text) {
  std::string escaped;
  for (const char unit : Shortened(text, kMostLineBytes)) {
    const auto byte = static_cast<unsigned char>(unit);
    if (byte < ' ' || byte == 0x7F) {
      escaped += "\uFFFD";
    } else if (byte == '&') {
      escaped += "&amp;";
    } else {
      if (byte == '"' || byte == '\\') escaped += '\\';
      escaped += unit;
    }
  }
  return escaped;
}

std::string LabelOf(const Box& box, bool in_phases) {
  std::string label;
  const auto add = [&label](std::string_view line) {
    if (!line.empty()) label.append(label.empty() ? "" : "\\n").append(Escaped(line));
  };
  const bool in_scope = !in_phases && box.role != Role::kScope && !box.scope.empty();
  add(in_scope ? box.scope + "/" + box.title : box.title);
  if (!in_phases || (!box.target.ends_with(box.subtitle) && box.subtitle != box.scope))
    add(box.subtitle);
  for (const Item& result : box.results.first) {
    if (in_phases && result.label.empty() && result.target != box.title) add(result.target);
  }
  if (in_phases && box.hidden > 0) add(Counted(box.hidden, "more arrow") + " not drawn");
  if (box.nodes > 1) add(Counted(box.nodes, "node"));
  if (box.role != Role::kInput) {
    add(std::format("[{}{}]", box.stale ? "stale, " : "", Word(box.state)));
  }
  return label;
}

struct Colours {
  std::string_view fill;
  std::string_view border;
};

Colours ColoursOf(const Box& box) {
  // By State.
  constexpr Colours kColours[] = {{"#f8fafc", "#cbd5e1"}, {"#ffffff", "#94a3b8"},
                                  {"#dcfce7", "#16a34a"}, {"#f1f5f9", "#94a3b8"},
                                  {"#dbeafe", "#2563eb"}, {"#e2e8f0", "#64748b"},
                                  {"#fee2e2", "#dc2626"}};
  return box.stale ? Colours{"#fef3c7", "#d97706"} : kColours[static_cast<int>(box.state)];
}

std::string ToDot(const Picture& picture) {
  std::string dot;
  const auto out = std::back_inserter(dot);
  std::format_to(out, R"(digraph phasor {{
  graph [rankdir={}, nodesep=0.25, ranksep={}, pad=0.2, fontname="Helvetica"];
  node [shape=box, fontname="Helvetica", fontsize=10, margin="0.14,0.08"];
  edge [color="#94a3b8", arrowsize=0.6, fontname="Helvetica", fontsize=9];
)",
                 picture.columns.empty() ? "TB" : "LR", picture.columns.empty() ? 0.35 : 0.7);
  for (std::size_t place = 0; const Box& box : picture.boxes) {
    const Colours colours = ColoursOf(box);
    const bool held_up = box.state == State::kWaiting || box.state == State::kBlocked;
    std::format_to(out,
                   "  n{} [label=\"{}\", style=\"rounded,filled{}\", fillcolor=\"{}\", "
                   "color=\"{}\", penwidth={}];\n",
                   place++, LabelOf(box, !picture.columns.empty()), held_up ? ",dashed" : "",
                   colours.fill, box.marked ? kMarkColour : colours.border, box.marked ? 2 : 1);
  }
  for (std::size_t column = 0; column < picture.columns.size(); ++column) {
    std::format_to(out, "  {{ rank=same; c{} [label=\"{}\", shape=plaintext, fontsize=14];", column,
                   picture.columns[column].title);
    for (std::size_t place = 0; place < picture.boxes.size(); ++place) {
      if (picture.boxes[place].column == column) std::format_to(out, " n{};", place);
    }
    dot += " }\n";
    if (column > 0) std::format_to(out, "  c{} -> c{} [style=invis];\n", column - 1, column);
  }
  for (const Arrow& arrow : picture.arrows) {
    // By Line.
    constexpr std::string_view kStyles[] = {"solid", "solid", "dotted", "dashed", "dotted"};
    std::format_to(out, "  n{} -> n{} [style={}", arrow.from, arrow.to,
                   kStyles[static_cast<int>(arrow.line)]);
    if (arrow.marked) std::format_to(out, ", color=\"{}\", penwidth=2", kMarkColour);
    if (arrow.edges > 1) std::format_to(out, ", label=\" {}\"", Counted(arrow.edges, "edge"));
    if (!arrow.ports.empty()) std::format_to(out, ", taillabel=\":{}\"", Join(arrow.ports, ","));
    dot += "];\n";
  }
  return dot + "}\n";
}

Picture Choose(Engine& engine, const DotRequest& request) {
  const bool is_slice = !request.around.empty() || !request.why.empty();
  if (!request.scope.empty()) {
    if (is_slice) Refuse(ErrorKind::kUsage, "--scope cannot go with --around or --why; give one");
    return DrawScope(engine, request.scope);
  }
  Picture picture;
  if (is_slice) {
    picture =
        DrawSlice(engine, {request.around, request.depth, request.why, kMaxDotBoxes, kMaxDotBoxes});
  } else if (HasAnalyzers(engine)) {
    picture = DrawPhases(engine, {.boxes = kMaxDotBoxes + 1});
  } else {
    picture = DrawWhole(engine, kMaxDotBoxes);
  }
  if (!picture.complete || picture.boxes.size() > kMaxDotBoxes ||
      picture.arrows.size() > kMaxDotArrows) {
    Refuse(ErrorKind::kTooLarge,
           "the picture would have more than {} boxes or {} arrows; narrow it with {}--why T or "
           "--scope / (by name scope), or explore it with `phasor view`",
           kMaxDotBoxes, kMaxDotArrows,
           request.around.empty() ? "--around NODE --depth N, " : "a lower --depth for --around, ");
  }
  return picture;
}

}  // namespace

std::string DrawDot(Engine& engine, const DotRequest& request) {
  return ToDot(Choose(engine, request));
}

}  // namespace phasor::picture
