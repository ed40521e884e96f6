// The picture of phases: the whole signature as a small graph, and a few of its lanes drawn.

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <map>
#include <numeric>
#include <tuple>

#include "engine/graph/names.h"
#include "engine/lineage/frontier.h"
#include "engine/picture/items.h"
#include "engine/progress.h"
#include "engine/questions/lineage.h"
#include "text/format.h"

namespace phasor::picture {
namespace {

constexpr std::size_t kMostSources = 48;
constexpr std::size_t kMostResults = 8;
constexpr std::size_t kFeaturesInTitle = 2;
/// Past this many, only the columns that have a box are kept.
constexpr std::size_t kMostColumns = 16;

/// A TF2 trace gives each result a scope of its own, inside the analyzer's.
std::string_view AnalyzerScope(std::string_view node) {
  return ScopeOf(node.substr(0, node.find("temporary_analyzer_output")));
}

/// "Vocabulary" for "VocabularyCount()".
std::string_view FirstWord(std::string_view text) {
  return text.substr(0, text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", 1));
}

/// The labels "age: mean" and "age: variance" give the title "age" and the subtitle "mean,
/// variance".
void UseLabels(Box& box) {
  constexpr std::string_view kSeparator = ": ";
  const std::string feature = box.label.substr(0, box.label.rfind(kSeparator));
  std::vector<std::string_view> results;
  for (const Item& result : box.results.first) {
    std::string_view label = result.label;
    if (label.starts_with(feature + std::string(kSeparator))) {
      label.remove_prefix(feature.size() + kSeparator.size());
    }
    if (!label.empty() && label != feature && !std::ranges::contains(results, label)) {
      results.push_back(label);
    }
  }
  box.title = feature;
  if (!results.empty()) box.subtitle = Join(results, ", ");
}

/// An input, an analyzer or an output.
struct Entry {
  /// An analyzer has one for each result.
  std::vector<VertexId> vertices;
  std::uint32_t column = 0;
  /// Other entries, all in earlier columns. The latest come first, and there may be more.
  std::vector<std::uint32_t> sources;
  /// Another entry has it among its sources.
  bool in_a_lane = false;
  bool critical = false;
};

class Pipeline {
 public:
  explicit Pipeline(EngineState& state) : state_(state), graph_(state.graph) {
    for (const VertexId id : graph_.All(VertexKind::kInput)) Add(id, 0);
    AddAnalyzers();
    for (const VertexId id : graph_.All(VertexKind::kOutput)) Add(id, phases_ + 1);
    Connect();
    if (phases_ > 1) MarkCriticalChain();
  }

  Picture Draw(const PhasesRequest& request) {
    const std::vector<std::uint32_t> lanes = Lanes(request);
    Picture picture = {.columns = Columns(), .phases = phases_};
    for (const Column& phase : std::span(picture.columns).subspan(1, phases_)) {
      std::ranges::transform(phase.states, picture.all_phases.states, picture.all_phases.states,
                             std::plus());
      picture.all_phases.stale += phase.stale;
    }
    std::vector<std::uint32_t> drawn;
    std::vector<std::uint32_t> place(entries_.size(), kNotDrawn);
    Page& page = picture.page = {.count = static_cast<std::uint32_t>(lanes.size())};
    while (page.next < page.count && page.next <= request.lane) {
      state_.meter.Poll();
      Truncate(0, drawn, place);
      page.first = page.next;
      page.next += FillPage(std::span(lanes).subspan(page.first), request.boxes, drawn, place);
    }
    picture.complete = page.first == 0 && page.next == page.count;

    for (const std::uint32_t index : drawn) {
      const Entry& entry = entries_[index];
      Box& box = picture.boxes.emplace_back(BoxOf(entry));
      const Entries implied = ImpliedSources(entry, place);
      for (const std::uint32_t source : entry.sources) {
        box.hidden += place[source] == kNotDrawn ? 1 : 0;
        if (place[source] == kNotDrawn || implied.contains(source)) continue;
        const Entry& from = entries_[source];
        picture.arrows.push_back(
            {.from = place[source],
             .to = place[index],
             .marked = from.critical && entry.critical && from.column + 1 == entry.column});
      }
    }
    if (picture.columns.size() > kMostColumns) DropEmptyColumns(picture);
    return picture;
  }

 private:
  using Entries = boost::unordered_flat_set<std::uint32_t>;
  static constexpr std::uint32_t kNotDrawn = ~0U;

  bool IsAnalyzer(const Entry& entry) const { return entry.column > 0 && entry.column <= phases_; }

  static void Truncate(std::size_t size, std::vector<std::uint32_t>& drawn,
                       std::vector<std::uint32_t>& place) {
    for (; drawn.size() > size; drawn.pop_back()) place[drawn.back()] = kNotDrawn;
  }

  /// Lists the entries of one page in `drawn`, and answers how many lanes it has taken.
  std::uint32_t FillPage(std::span<const std::uint32_t> lanes, std::size_t boxes,
                         std::vector<std::uint32_t>& drawn,
                         std::vector<std::uint32_t>& place) const {
    std::uint32_t taken = 0;
    for (const std::uint32_t lane : lanes) {
      const std::size_t before = drawn.size();
      if (taken > 0 && before >= boxes && taken >= boxes / 3) break;
      const auto draw = [&](std::uint32_t entry) {
        if (place[entry] != kNotDrawn || drawn.size() - before >= 2 * boxes) return;
        place[entry] = drawn.size();
        drawn.push_back(entry);
      };
      draw(lane);
      for (std::size_t done = before; done < drawn.size(); ++done) {
        std::ranges::for_each(entries_[drawn[done]].sources, draw);
      }
      if (drawn.size() > 3 * boxes) {
        Truncate(before, drawn, place);
        break;
      }
      ++taken;
    }
    return taken;
  }

  void Add(VertexId id, std::uint32_t column) {
    entry_of_[id] = entries_.size();
    entries_.push_back({.vertices = {id}, .column = column});
  }

  /// A signature does not say which replacements are results of one analyzer. Those are taken to
  /// be that have the same needs and scope, and whose descriptions begin with the same word.
  void AddAnalyzers() {
    using Needs = std::vector<std::pair<VertexId, std::int32_t>>;
    std::map<std::tuple<std::string_view, std::string_view, Needs>, std::uint32_t> analyzers;
    for (const VertexId id : graph_.All(VertexKind::kReplacement)) {
      const std::string_view scope = AnalyzerScope(graph_.Name(NodeOf(graph_, id)));
      const std::string_view word = FirstWord(graph_.Text(id));
      Needs needs;
      for (const Edge& need : graph_.Edges(id).subspan(1)) {
        needs.emplace_back(need.source, need.endpoint().port);
      }
      const bool alone = needs.empty() || (scope.empty() && word.empty());
      const auto [known, is_new] =
          analyzers.try_emplace({scope, word, std::move(needs)}, entries_.size());
      if (!alone && !is_new) {
        entry_of_[id] = known->second;
        entries_[known->second].vertices.push_back(id);
        continue;
      }
      const std::uint32_t phase = state_.readiness.Of(id).passes;
      if (phase > phases_) std::tie(phases_, last_) = std::pair(phase, id);
      Add(id, phase);
    }
  }

  /// What an analyzer's needs, or an output's components, depend on.
  std::vector<VertexId> StartsOf(const Entry& entry) const {
    if (IsAnalyzer(entry)) return NeedsOf(graph_, entry.vertices[0]);
    std::vector<VertexId> starts;
    for (const Edge& edge : graph_.Edges(entry.vertices[0])) {
      starts.push_back(graph_.Resolve(edge.endpoint()));
    }
    return starts;
  }

  /// Each once, in no particular order.
  std::vector<std::uint32_t> EntriesAbove(std::span<const VertexId> starts) {
    std::vector<std::uint32_t> found;
    std::vector<bool> seen(entries_.size());
    for (const VertexId id : state_.Get<Frontier>().Members(starts)) {
      const std::uint32_t index = entry_of_.at(id);
      if (!seen[index]) found.push_back(index);
      seen[index] = true;
    }
    return found;
  }

  /// Every entry may read every other, so only those that are drawn look at all that they read.
  void Connect() {
    const auto latest_first = [this](std::uint32_t vertex) {
      const std::uint32_t index = entry_of_.at(VertexId{vertex});
      return std::uint64_t{~entries_[index].column} << 32 | index;
    };
    SetStore::Ranking ranking = {.rank = latest_first, .most = kMostSources};
    for (Entry& entry : entries_) {
      if (entry.column == 0) continue;
      state_.meter.Poll();
      for (const std::uint64_t rank :
           state_.Get<Frontier>().LowestRanks(StartsOf(entry), ranking)) {
        entry.sources.push_back(static_cast<std::uint32_t>(rank));
        entries_[entry.sources.back()].in_a_lane = true;
      }
    }
  }

  void MarkCriticalChain() {
    Entry* later = nullptr;
    for (VertexId id = last_; id != VertexId::kNone;
         id = LatestReplacement(state_, NeedsOf(graph_, id))) {
      const std::uint32_t index = entry_of_.at(id);
      // It may be reached only by an edge that the frontier leaves out.
      if (later != nullptr && std::ranges::count(later->sources, index) == 0) {
        later->sources.insert(later->sources.begin(), index);
        entries_[index].in_a_lane = true;
      }
      later = &entries_[index];
      later->critical = true;
    }
  }

  /// What lies upstream of an entry's sources in the picture, and so needs no arrow of its own.
  Entries ImpliedSources(const Entry& entry, const std::vector<std::uint32_t>& place) const {
    Entries implied;
    for (std::vector<std::uint32_t> stack = entry.sources; !stack.empty();) {
      const std::uint32_t index = stack.back();
      stack.pop_back();
      if (place[index] == kNotDrawn) continue;
      for (const std::uint32_t source : entries_[index].sources) {
        if (implied.insert(source).second) stack.push_back(source);
      }
    }
    return implied;
  }

  Item ItemOf(const Entry& entry, VertexId id) {
    if (IsAnalyzer(entry)) return ReplacementItem(state_, id);
    if (entry.column == 0) return {InputTarget(graph_, id)};
    return {"@" + NameOf(graph_, id), StateOf(FindingsOf(state_, StartsOf(entry)))};
  }

  /// Sets the flag of each entry that depends on one whose flag is set.
  void SpreadDownstream(std::vector<bool>& flags) const {
    std::vector<std::uint32_t> order(entries_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [this](std::uint32_t index) { return entries_[index].column; });
    for (const std::uint32_t index : order) {
      for (const std::uint32_t source : entries_[index].sources) {
        if (flags[source]) flags[index] = true;
      }
    }
  }

  std::vector<bool> Matches(const PhasesRequest& request) {
    std::vector<bool> matches(entries_.size(), request.about.empty() && request.only.empty());
    if (!request.about.empty()) {
      const std::vector<VertexId> starts = ResolveTarget(graph_, request.about);
      if (request.about.starts_with('@')) {
        matches[entry_of_.at(FindEntry(graph_, request.about.substr(1)))] = true;
      } else {
        for (const std::uint32_t index : EntriesAbove(starts)) matches[index] = true;
      }
    } else if (!request.only.empty()) {
      for (const VertexId id : graph_.All(VertexKind::kReplacement)) {
        const Item item = ReplacementItem(state_, id);
        if (request.only == "stale" ? item.stale : request.only == Word(item.state)) {
          matches[entry_of_.at(id)] = true;
        }
      }
    }
    SpreadDownstream(matches);
    return matches;
  }

  /// Outputs first. The lane that ends the critical chain leads, so that it is always drawn.
  std::vector<std::uint32_t> Lanes(const PhasesRequest& request) {
    const std::vector<bool> matches = Matches(request);
    std::vector<std::uint32_t> lanes;
    for (std::uint32_t index = 0; index < entries_.size(); ++index) {
      if (matches[index] && !entries_[index].in_a_lane) lanes.push_back(index);
    }
    std::ranges::stable_sort(lanes, std::greater(),
                             [this](std::uint32_t index) { return entries_[index].column; });
    const auto ends_chain = [this](std::uint32_t index) {
      return entries_[index].critical && entries_[index].column == phases_;
    };
    const auto leader = std::ranges::find_if(lanes, [&](std::uint32_t index) {
      return ends_chain(index) || std::ranges::any_of(entries_[index].sources, ends_chain);
    });
    if (leader != lanes.end()) std::rotate(lanes.begin(), leader, leader + 1);
    return lanes;
  }

  std::vector<Column> Columns() {
    std::vector<Column> columns = {{"Inputs"}};
    for (std::uint32_t phase = 1; phase <= phases_; ++phase) {
      columns.push_back({std::format("Phase {}", phase)});
    }
    columns.push_back({"Outputs"});
    for (const Entry& entry : entries_) {
      for (const VertexId id : entry.vertices) {
        const Item item = ItemOf(entry, id);
        ++columns[entry.column].states[static_cast<int>(item.state)];
        columns[entry.column].stale += item.stale ? 1 : 0;
      }
    }
    return columns;
  }

  /// The features that an analyzer reads, as "age, income +3".
  std::string FeaturesOf(const Entry& entry, std::size_t inputs) const {
    std::string title;
    std::size_t named = 0;
    for (const std::uint32_t source : entry.sources) {
      if (entries_[source].column > 0 || named == kFeaturesInTitle) continue;
      title.append(named++ > 0 ? ", " : "").append(graph_.Name(entries_[source].vertices[0]));
    }
    if (named > 0 && named < inputs) title += std::format(" +{}", inputs - named);
    return title;
  }

  Box BoxOf(const Entry& entry) {
    const VertexId first = entry.vertices[0];
    Box box = {ItemOf(entry, first)};
    box.column = entry.column;
    box.marked = entry.critical;
    std::vector<std::uint32_t> above;
    if (entry.column > 0) above = EntriesAbove(StartsOf(entry));
    box.hidden = above.size() - std::min(above.size(), kMostSources);
    if (!IsAnalyzer(entry)) {
      box.role = entry.column == 0 ? Role::kInput : Role::kOutput;
      box.title = graph_.Name(first);
      return box;
    }
    box.role = Role::kAnalyzer;
    const auto is_input = [this](std::uint32_t index) { return entries_[index].column == 0; };
    box.title = FeaturesOf(entry, std::ranges::count_if(above, is_input));
    box.scope = AnalyzerScope(box.target);
    for (const VertexId id : entry.vertices) {
      Item result = ItemOf(entry, id);
      box.state = std::max(box.state, result.state);
      box.stale = box.stale || result.stale;
      box.results.Add(std::move(result), kMostResults);
      const std::string_view description = AnalyzerOf(graph_, id);
      if (description.size() > box.subtitle.size()) box.subtitle = description;
    }
    if (!box.label.empty()) {
      UseLabels(box);
    } else if (box.title.empty()) {
      // It reads no input. Its name is split, since the end tells it from its siblings.
      const std::size_t slash = box.target.find('/');
      box.title = box.target.substr(0, slash);
      if (box.subtitle.empty() && slash != std::string::npos) {
        box.subtitle = box.target.substr(slash + 1);
      }
    } else if (box.subtitle.empty()) {
      box.subtitle = box.scope.empty() ? box.target : box.scope;
    }
    return box;
  }

  static void DropEmptyColumns(Picture& picture) {
    std::map<std::uint32_t, std::uint32_t> kept;
    for (const Box& box : picture.boxes) kept[box.column];
    std::vector<Column> columns;
    for (auto& [before, after] : kept) {
      after = columns.size();
      columns.push_back(std::move(picture.columns[before]));
    }
    for (Box& box : picture.boxes) box.column = kept[box.column];
    picture.columns = std::move(columns);
  }

  EngineState& state_;
  const Graph& graph_;
  std::vector<Entry> entries_;
  boost::unordered_flat_map<VertexId, std::uint32_t> entry_of_;
  std::uint32_t phases_ = 0;
  /// The first replacement of the last phase.
  VertexId last_ = VertexId::kNone;
};

}  // namespace

bool HasAnalyzers(const Engine& engine) {
  return engine.state().graph.Count(VertexKind::kReplacement) > 0;
}

Picture DrawPhases(Engine& engine, const PhasesRequest& request) {
  Settle(engine.state());
  Picture picture = Pipeline(engine.state()).Draw(request);
  const auto unused = Attempt([&] { return GetUnusedInputs(engine, /*precise=*/false).unused; });
  for (Box& box : picture.boxes) {
    if (box.role == Role::kInput && unused && std::ranges::binary_search(*unused, box.title)) {
      box.subtitle = "unused";
    }
  }
  return picture;
}

}  // namespace phasor::picture
