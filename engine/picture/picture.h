// Drawings of a graph: a few boxes and arrows that stand for the part that matters.
//
// A picture says what to draw, not where. Its size is bounded whatever the size of the graph.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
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

enum class Role : std::uint8_t {
  kInput,
  kAnalyzer,
  kOutput,
  kNode,
  // These open.
  kScope,
  kLayer,
  /// A loop, a branch or another op that takes functions, with their bodies.
  kBody,
  // These lie outside what was opened: a tensor that enters it, and a reader that one leaves to.
  kEntering,
  kLeaving,
};

enum class Change : std::uint8_t { kNone, kAdded, kRemoved, kChanged };

enum class Line : std::uint8_t {
  kData,
  /// Data that goes round a loop.
  kBack,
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
std::string_view Word(Change change);

/// A target and its state.
struct Item {
  std::string target;
  State state = State::kReady;
  /// It was replaced, and then its key changed.
  bool stale = false;
  /// What people call a replacement, such as "age: variance". May be empty.
  std::string label;
};

/// The first few of a list that may be long.
template <typename Element>
struct Listed {
  void Add(Element element, std::size_t most) {
    if (count++ < most) first.push_back(std::move(element));
  }

  std::vector<Element> first;
  std::size_t count = 0;
};

/// A tensor or a weight.
struct Tensor {
  std::string name;
  /// Such as "float[?,3]", or "float[unknown]".
  std::string type;
  /// Only of a weight.
  std::uint64_t bytes = 0;
};

/// How one node or weight differs between two graphs.
struct Note {
  Change change = Change::kNone;
  std::string name;
  /// Such as "strides: {1, 1} → {2, 2}". May be empty.
  std::string detail;
};

struct Box : Item {
  Role role = Role::kNode;
  std::string title;
  std::string subtitle;
  /// The name scope that it lies in. For a box that opens, the one that it opens.
  std::string scope;
  /// An index into Picture::columns, if there are any.
  std::uint32_t column = 0;
  /// On the chain or path that the picture is about.
  bool marked = false;
  /// How many of its arrows lead to something that was left out.
  std::uint32_t hidden = 0;
  /// How many nodes it stands for, in a picture of scopes or layers.
  std::uint32_t nodes = 0;
  /// The replacements of an analyzer, the node that runs a body, or the nodes of a box that has
  /// several but does not open.
  Listed<Item> results;
  /// A node's outputs, or the tensors that leave a layer.
  Listed<Tensor> outputs;
  /// The weights that it reads, and the bytes of them all.
  Listed<Tensor> weights;
  std::uint64_t bytes = 0;
  /// In an opened loop or branch, the function that it belongs to, such as "then_branch".
  std::string function;
  /// In a picture of a diff.
  Change change = Change::kNone;
  Listed<Note> notes;
};

struct Arrow {
  static constexpr std::size_t kMostPorts = 4;

  /// Indexes into Picture::boxes.
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  Line line = Line::kData;
  bool marked = false;
  /// How many edges it stands for.
  std::uint32_t edges = 1;
  /// The lowest outputs that it leaves and inputs that it enters, at a node that has several.
  std::vector<std::int32_t> ports;
  std::vector<std::int32_t> slots;
};

/// Counts inputs, replacements or outputs, drawn or not.
struct Column {
  std::string title;
  /// By State.
  std::uint32_t states[static_cast<int>(State::kError) + 1] = {};
  std::uint32_t stale = 0;
};

/// The part of a long picture that is drawn: from `first` up to `next`, out of `count`.
struct Page {
  std::uint32_t first = 0;
  std::uint32_t next = 0;
  std::uint32_t count = 0;
};

struct Picture {
  std::vector<Box> boxes;
  std::vector<Arrow> arrows;
  std::vector<Column> columns;
  /// False if something that was asked for did not fit.
  bool complete = true;
  /// A slice has reached its number of boxes.
  bool full = false;
  std::uint32_t arrows_left_out = 0;
  /// Of lanes in a picture of phases, and of boxes in one of layers.
  Page page;
  /// The sum of all phases, and their number. `columns` may leave out those that have no box.
  Column all_phases;
  std::uint32_t phases = 0;
};

bool HasAnalyzers(const Engine& engine);

/// A lane is an output, or anything else that nothing reads, with all that it depends on.
struct PhasesRequest {
  /// The page that has this lane is drawn, or else the last.
  std::uint32_t lane = 0;
  /// A page ends after this many boxes, and a lane at twice as many. If that leaves it few lanes,
  /// as where they share their analyzers, it takes more, up to three times as many boxes.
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
  /// Each of these brings in four times as many more of its neighbours. It may be listed again.
  std::vector<std::string> unfold;
  /// Draws the served graph if that has all the targets, even if the top level has them too.
  bool inside = false;
};

/// Single nodes, nearest first. Costs the edges of those that it draws.
Picture DrawSlice(Engine& engine, const SliceRequest& typed);

/// Every node, unless there are more than `boxes`.
Picture DrawWhole(Engine& engine, std::uint32_t boxes);

/// What lies directly in a name scope; "" is the top. If that is too much, names that differ only
/// in their numbers share a box, `layer_*`, which is a scope too, and includes a bare `layer`.
/// With `ends`, what enters and leaves the scope has boxes too. Costs one pass over the graph.
Picture DrawScope(Engine& engine, std::string_view scope, bool ends = false);

struct LayersRequest {
  /// The layer, loop or branch to open. Empty for the whole model.
  std::string scope;
  /// The page that has this box is drawn, or else the last.
  std::uint32_t box = 0;
  /// If a box opens this scope, or is this input or output, its page is drawn instead.
  std::string about;
  /// On a page, besides those for what enters and leaves it.
  std::uint32_t boxes = 0;
};

/// The served graph of the signature in force, as data flows through it: its inputs, layers and
/// outputs, or the ops of one layer. Costs one pass over the served graph.
Picture DrawLayers(Engine& engine, const LayersRequest& request);

}  // namespace phasor::picture
