#include "engine/picture/diff.h"

#include <algorithm>
#include <format>
#include <map>
#include <ranges>
#include <set>

#include "engine/graph/label.h"
#include "engine/picture/arrows.h"
#include "engine/picture/items.h"
#include "engine/picture/layers.h"
#include "engine/served/served.h"

namespace phasor::picture {
namespace {

constexpr std::size_t kMostNotesOfBox = 20;
constexpr std::size_t kMostNotesOfGraph = 200;
constexpr std::size_t kMostDetailBytes = 400;

bool Lists(const std::vector<std::string>& sorted, std::string_view name) {
  return std::ranges::binary_search(sorted, name, std::less<std::string_view>());
}

/// What a box is known by in both graphs, where its nodes do not tell.
std::pair<Role, std::string_view> KeyOf(const Box& box) {
  const bool has_name = box.role == Role::kInput || box.role == Role::kOutput;
  const bool opens = box.role >= Role::kScope && box.role <= Role::kBody;
  return {opens ? Role::kScope : box.role, opens ? box.scope : has_name ? box.title : box.target};
}

class DiffMap {
 public:
  DiffMap(const ModelDiff& diff, Engine& before, Engine& after, const LayersRequest& request)
      : diff_(diff), now_(DrawLayersWithContents(after, request)) {
    for (const auto* renames : {&diff.renamed, &diff.renumbered}) {
      for (const Rename& rename : *renames) new_names_[rename.from] = rename.to;
    }
    for (const NodeChange& change : diff.changes) changes_.emplace(change.node, &change);
    then_ = DrawLayersWithContents(
        before,
        {.scope = OldScope(request.scope), .box = Drawn().page.first, .boxes = request.boxes});
  }

  Picture Draw() && {
    std::vector<std::uint32_t> places = MatchBoxes();
    std::vector<bool> matched(Drawn().boxes.size());
    for (std::uint32_t old = 0; old < places.size(); ++old) {
      if (places[old] != kNoBox) {
        matched[places[old]] = true;
      } else if (IsGone(old)) {
        places[old] = AddOldBox(old, Change::kRemoved);
      }
      if (places[old] != kNoBox) NoteRemoved(then_.contents[old], Drawn().boxes[places[old]]);
    }
    for (std::uint32_t box = 0; box < matched.size(); ++box) Mark(box, matched[box]);
    AddOldArrows(places);
    return std::move(Drawn());
  }

  Listed<Note> ListNodes() const {
    Listed<Note> notes;
    for (const auto* names : {&diff_.changed, &diff_.added}) {
      for (const std::string& name : *names) notes.Add(NoteOn(name), kMostNotesOfGraph);
    }
    for (const std::string& name : diff_.removed) {
      notes.Add({Change::kRemoved, name}, kMostNotesOfGraph);
    }
    return notes;
  }

 private:
  Picture& Drawn() { return now_.picture; }

  /// The first graph's name for a scope, which differs if its nodes were renamed.
  std::string OldScope(const std::string& scope) const {
    for (const auto& [from, to] : new_names_) {
      if (scope.empty() || !IsInScope(to, scope)) continue;
      const std::string_view rest = to.substr(scope.size());
      if (from.ends_with(rest)) return std::string(from.substr(0, from.size() - rest.size()));
    }
    return scope;
  }

  /// For each box of the first graph, that of the second which has one of its nodes, or its name.
  std::vector<std::uint32_t> MatchBoxes() {
    std::map<std::string_view, std::uint32_t> by_node;
    std::map<std::pair<Role, std::string_view>, std::uint32_t> by_key;
    for (std::uint32_t box = 0; box < now_.contents.size(); ++box) {
      for (const std::string_view node : now_.contents[box].nodes) by_node[node] = box;
      by_key[KeyOf(Drawn().boxes[box])] = box;
    }
    std::vector<std::uint32_t> places(then_.contents.size(), kNoBox);
    for (std::uint32_t old = 0; old < places.size(); ++old) {
      const auto namesake = by_key.find(KeyOf(then_.picture.boxes[old]));
      if (namesake != by_key.end()) places[old] = namesake->second;
      for (const std::string_view node : then_.contents[old].nodes) {
        const auto renamed = new_names_.find(node);
        const auto found = by_node.find(renamed != new_names_.end() ? renamed->second : node);
        if (found == by_node.end() || Lists(diff_.removed, node)) continue;
        places[old] = found->second;
        break;
      }
    }
    return places;
  }

  /// A box without a match may only have moved to another page.
  bool IsGone(std::uint32_t old) {
    const Box& box = then_.picture.boxes[old];
    const std::vector<std::string_view>& nodes = then_.contents[old].nodes;
    if (nodes.empty()) return box.role < Role::kEntering && Drawn().complete;
    return std::ranges::any_of(nodes, [&](auto node) { return Lists(diff_.removed, node); });
  }

  std::uint32_t AddOldBox(std::uint32_t old, Change change) {
    Drawn().boxes.push_back(then_.picture.boxes[old]);
    Drawn().boxes.back().change = change;
    return Drawn().boxes.size() - 1;
  }

  void AddOldArrows(std::vector<std::uint32_t>& places) {
    const auto is_removed = [&](std::uint32_t old) {
      return places[old] != kNoBox && Drawn().boxes[places[old]].change == Change::kRemoved &&
             then_.picture.boxes[old].role < Role::kEntering;
    };
    for (Arrow arrow : then_.picture.arrows) {
      if (!is_removed(arrow.from) && !is_removed(arrow.to)) continue;
      for (std::uint32_t* end : {&arrow.from, &arrow.to}) {
        if (places[*end] == kNoBox && then_.picture.boxes[*end].role >= Role::kEntering) {
          places[*end] = AddOldBox(*end, Change::kRemoved);
        }
        *end = places[*end];
      }
      if (arrow.from != kNoBox && arrow.to != kNoBox) Drawn().arrows.push_back(std::move(arrow));
    }
  }

  Note NoteOn(std::string_view node) const {
    Note note = {.name = std::string(node)};
    if (Lists(diff_.changed, node)) note.change = Change::kChanged;
    if (Lists(diff_.added, node)) note.change = Change::kAdded;
    const auto [first, last] = changes_.equal_range(node);
    const auto value = [](const std::string& text) { return text.empty() ? "none" : text; };
    for (const NodeChange* change : std::ranges::subrange(first, last) | std::views::values) {
      if (!note.detail.empty()) note.detail += "; ";
      note.detail += change->attribute == "contents"
                         ? "other contents"
                         : std::format("{}: {} → {}", change->attribute, value(change->before),
                                       value(change->after));
    }
    note.detail = Shortened(note.detail, kMostDetailBytes);
    return note;
  }

  void NoteRemoved(const BoxContents& old, Box& box) const {
    for (const auto* names : {&old.nodes, &old.stores}) {
      for (const std::string_view name : *names) {
        if (!Lists(diff_.removed, name)) continue;
        box.notes.Add({Change::kRemoved, std::string(name)}, kMostNotesOfBox);
      }
    }
  }

  void Mark(std::uint32_t place, bool matched) {
    Box& box = Drawn().boxes[place];
    const BoxContents& contents = now_.contents[place];
    std::set<std::string_view> noted;
    const auto note = [&](std::string_view name) {
      Note found = NoteOn(name);
      if (found.change == Change::kNone && Lists(diff_.changed_weights, name)) {
        found = {Change::kChanged, std::string(name), "other contents"};
      }
      if (found.change == Change::kNone || !noted.insert(name).second) return;
      box.notes.Add(std::move(found), kMostNotesOfBox);
    };
    std::ranges::for_each(contents.nodes, note);
    std::ranges::for_each(contents.stores, note);
    for (const Tensor& weight : box.weights.first) note(weight.name);
    // What fills a table is not drawn, but the diff knows which layer looks into it.
    for (const NodeChange& change : diff_.changes) {
      if (box.role == Role::kLayer && change.layer == box.scope) note(change.node);
    }
    const bool differs = box.role == Role::kOutput
                             ? !std::ranges::contains(diff_.kept_outputs, box.target)
                             : box.notes.count > 0;
    if (differs) box.change = Change::kChanged;
    if (matched || box.role >= Role::kEntering) return;
    const auto is_added = [this](std::string_view node) { return Lists(diff_.added, node); };
    if (contents.nodes.empty() ? then_.picture.complete
                               : std::ranges::any_of(contents.nodes, is_added)) {
      box.change = Change::kAdded;
    }
  }

  const ModelDiff& diff_;
  LayerPicture now_;
  LayerPicture then_;
  std::map<std::string_view, std::string_view> new_names_;
  std::multimap<std::string_view, const NodeChange*> changes_;
};

/// A signature as one graph has it. `entry` is null if it lacks it.
struct SignatureIn {
  bool HasOutput(std::string_view target) const {
    if (entry == nullptr) return false;
    const std::string_view name = target.substr(1);
    if (entry->in_force) return graph->Find(VertexKind::kOutput, name) != VertexId::kNone;
    return !entry->functions.empty() ||
           std::ranges::contains(entry->outputs, name, &served::Port::name);
  }

  const Graph* graph = nullptr;
  const served::EntryPoint* entry = nullptr;
};

SignatureOutputs SortOutOutputs(const SignatureDiff& diff, SignatureIn then, SignatureIn now) {
  SignatureOutputs outputs = {.key = diff.key, .kept = diff.kept_outputs};
  for (const Difference& output : diff.changed_outputs) {
    Change change = Change::kChanged;
    if (then.HasOutput(output.target) != now.HasOutput(output.target)) {
      change = now.HasOutput(output.target) ? Change::kAdded : Change::kRemoved;
    }
    outputs.changed.push_back({output, change});
  }
  if (!outputs.changed.empty()) outputs.change = Change::kChanged;
  if (then.entry == nullptr) outputs.change = Change::kAdded;
  if (now.entry == nullptr) outputs.change = Change::kRemoved;
  return outputs;
}

void AddOutputs(const served::Model& then, const served::Model& now, DiffPicture& result) {
  const SignatureDiff in_force = {.key = now.main().key,
                                  .kept_outputs = result.diff.kept_outputs,
                                  .changed_outputs = result.diff.changed_outputs};
  result.outputs =
      SortOutOutputs(in_force, {&then.graph(), &then.main()}, {&now.graph(), &now.main()});
  result.signatures.reserve(result.diff.signatures.size());
  for (const SignatureDiff& each : result.diff.signatures) {
    result.signatures.push_back(SortOutOutputs(each, {&then.graph(), then.Find(each.key)},
                                               {&now.graph(), now.Find(each.key)}));
  }
  std::ranges::stable_partition(
      result.signatures, [](const SignatureOutputs& each) { return each.change != Change::kNone; });
}

}  // namespace

DiffPicture DrawDiff(Engine& before, Engine& after, const LayersRequest& request) {
  DiffPicture result = {.diff = DiffModels(before, after)};
  DiffMap map(result.diff, before, after, request);
  result.nodes = map.ListNodes();
  result.picture = std::move(map).Draw();
  if (result.picture.boxes.empty() && !request.scope.empty()) RefuseUnknownLayer(request.scope);
  AddOutputs(served::ModelOf(before), served::ModelOf(after), result);
  const Graph& graph = after.state().graph;
  for (const VertexId id : graph.All(VertexKind::kReplacement)) {
    if (!LabelOf(graph, id).empty()) result.labels[NameOf(graph, id)] = LabelOf(graph, id);
  }
  return result;
}

}  // namespace phasor::picture
