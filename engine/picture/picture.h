// Drawings of a graph: a few boxes and arrows that stand for the part that matters.
//
// A picture says what to draw, not where. Its size is bounded whatever the size of the graph.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/engine.h"

namespace phasor::picture {

/// A replacement is kReplaced, kRunnable or kBlocked, and anything else kReady or kWaiting, unless
/// its walk has an error. kOutside is a node with an error that no walk from the signature reaches,
/// such as a SavedModel's saver. A box for several nodes takes the state that comes last in this
/// list.
enum class State : std::uint8_t {
  kOutside,
  kReady,
  kReplaced,
  kWaiting,
  kRunnable,
  kBlocked,
  kError
};
enum class Role : std::uint8_t { kInput, kAnalyzer, kOutput, kNode, kScope };

enum class Line : std::uint8_t {
  kData,
  kControl,
  /// To a replacement from a tensor that it needs, or to a table from its initializer.
  kFills,
  /// The middle of a long path.
  kGap,
};

/// The words that users see, such as "runnable".
std::string_view Word(State state);
std::string_view Word(Role role);
std::string_view Word(Line line);

/// A target and its state.
struct Item {
  std::string target;
  State state = State::kReady;
  /// It was replaced, and then its key changed.
  bool stale = false;
};

struct Box : Item {
  Role role = Role::kNode;
  std::string title;
  std::string subtitle;
  /// The name scope that it lies in. For Role::kScope, the one that it opens.
  std::string scope;
  /// An index into Picture::columns, if there are any.
  std::uint32_t column = 0;
  /// On the chain or path that the picture is about.
  bool marked = false;
  /// How many of its arrows lead to something that was left out.
  std::uint32_t hidden = 0;
  /// How many nodes it stands for, in a picture of scopes.
  std::uint32_t nodes = 0;
  /// The first few replacements of an analyzer, or nodes of a box that has several but is no scope.
  std::vector<Item> results;
};

struct Arrow {
  /// Indexes into Picture::boxes.
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  Line line = Line::kData;
  bool marked = false;
  /// How many edges it stands for.
  std::uint32_t edges = 1;
};

/// Counts inputs, replacements or outputs, drawn or not.
struct Column {
  std::string title;
  /// By State.
  std::uint32_t states[static_cast<int>(State::kError) + 1] = {};
  std::uint32_t stale = 0;
};

struct Picture {
  std::vector<Box> boxes;
  std::vector<Arrow> arrows;
  std::vector<Column> columns;
  /// False if something that was asked for did not fit.
  bool complete = true;
  /// In a picture of phases: how many lanes match, and the first that is not drawn.
  std::uint32_t lanes = 0;
  std::uint32_t next_lane = 0;
};

bool HasAnalyzers(const Engine& engine);

/// A lane is an output, or anything else that nothing reads, with all that it depends on.
struct PhasesRequest {
  std::uint32_t first_lane = 0;
  /// No lane is started after this many boxes, and lanes are cut off at twice as many.
  std::uint32_t boxes = 0;
  /// Only lanes with an analyzer that is "stale", or whose state has this word.
  std::string only;
  /// Only the lane of this output, or those with an input or analyzer that this target reads.
  std::string about;
};

/// Inputs, the analyzers of each phase, and outputs, with the critical chain marked. Replacements
/// that are results of one analyzer share a box, and an arrow that others imply is left out.
/// Costs the signature, once its memos are filled.
Picture DrawPhases(Engine& engine, const PhasesRequest& request);

struct SliceRequest {
  /// Targets to draw with what lies up to `depth` edges upstream or downstream.
  std::vector<std::string> around;
  std::uint32_t depth = 1;
  /// A target to draw with the path from its error, or else from what can run now.
  std::string why;
  std::uint32_t boxes = 0;
  /// How many neighbours one node may bring in on each side.
  std::uint32_t fan = 0;
};

/// Single nodes, nearest first. Costs the edges of those that it draws.
Picture DrawSlice(Engine& engine, const SliceRequest& request);

/// Every node, unless there are more than `boxes`.
Picture DrawWhole(Engine& engine, std::uint32_t boxes);

/// What lies directly in a name scope; "" is the top. If that is too much, names that differ only
/// in their numbers share a box, `layer_*`, which is a scope too, and includes a bare `layer`.
/// Costs one pass over the graph.
Picture DrawScope(Engine& engine, std::string_view scope);

}  // namespace phasor::picture
