// Simplifying passes. A rewrite changes nothing itself: it makes an edit to apply.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/edit/batch.h"
#include "engine/engine.h"
#include "engine/questions/describe.h"
#include "engine/tensorflow/model_file.h"

namespace phasor {

struct Assumption {
  std::string tensor;
  bool value = false;
};

struct RewriteOptions {
  /// By name, run left to right. Empty: the safe passes of `simplify`, until nothing more changes.
  std::vector<std::string> passes;
  /// Targets, each with an optional `NAME=` in front. Empty: the signature's outputs.
  std::vector<std::string> keep;
  /// Tensors that become inputs, written likewise.
  std::vector<std::string> cut;
  std::vector<Assumption> assume;
  /// Keys of a SavedModel's signatures that need not keep working, or `saver`, `init-op`, `assets`.
  std::vector<std::string> drop_signatures;
  /// False gives TensorFlow's own passes, hazards included.
  bool protect = true;
  /// How many names each list of the report may have. The counts are always whole.
  std::uint32_t report_limit = 1000;
  /// If neither a signature nor `keep` says what is fed and fetched, an Identity that its author
  /// named might be. The safe passes always keep such nodes; this makes named passes keep them too.
  bool keep_named_identities = false;
  /// Leaves of a SavedModel only what its signatures need. With no passes named, `keep`, `cut`,
  /// `assume` and `drop_signatures` imply it.
  bool serving = false;
};

struct Protection {
  std::string node;
  /// Why it stays although the pass would have taken it.
  std::string reason;
};

/// Which of a SavedModel's other files it needs, once it has only what its signatures need.
struct ServingNeeds {
  /// Sorted. Nothing if any entry may be read.
  std::optional<std::vector<std::string>> checkpoint_keys;
  /// It may open files of assets/ that it does not list.
  bool all_assets = false;
};

struct RewriteReport {
  bool changed = false;
  std::uint32_t nodes_before = 0;
  std::uint32_t nodes_after = 0;
  std::uint32_t removed_count = 0;
  std::uint32_t added_count = 0;
  std::uint32_t rewired_count = 0;
  std::uint32_t protected_count = 0;
  std::uint32_t removed_function_count = 0;
  /// These four are in name order.
  std::vector<std::string> removed;
  std::vector<std::string> added;
  std::vector<std::string> removed_functions;
  std::vector<Protection> protections;
  /// Signature entries that were cut off, such as "output 'y'".
  std::vector<std::string> retracted;
  /// Set if the result is such a model.
  std::optional<ServingNeeds> serving;
};

struct Rewrite {
  RewriteReport report;
  /// Not yet applied, and valid until the next batch. Empty if nothing would change.
  Batch edit;
};

/// Costs about one walk over the graph for each pass. docs/simplifying.md has the rules.
Rewrite PlanRewrite(Engine& engine, const RewriteOptions& options);

struct FrozenGraph {
  /// A Const that lacks its value, and where in the checkpoint that is.
  struct Value {
    std::string node;
    std::string key;
    std::string slice;
  };

  RewriteReport report;
  std::string graph_def;
  std::vector<Value> values;
  /// Names of nodes. The initializers are to be run once, before the outputs.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<std::string> initializers;
  /// The paths of the files that it reads.
  std::vector<std::string> assets;
};

/// The signature in force, as `options` reshape it, as a GraphDef with no variables and no calls.
/// It changes nothing. Refuses a variable that the model writes, or that has no saved value.
FrozenGraph Freeze(Engine& engine, const RewriteOptions& options, std::string_view asset_folder);

/// As ExportGraphDef(), with each replaced value written in as a constant. Fails as `not-ready`,
/// before writing anything, if an output reaches a replacement that has no value.
void ExportBound(Engine& engine, const ByteSink& sink);

struct ExportedModel {
  /// The binary SavedModel.
  std::string bytes;
  /// What a loader looks for beside the file: a checkpoint in variables/, and these in assets/.
  bool needs_variables = false;
  std::vector<std::string> assets;
  /// For the assets that the graph knew only by a path: that path, by the asset's name.
  std::map<std::string, std::string> asset_paths;
  bool has_object_graph = false;
  std::vector<tf::ServingSignature> signatures;
};

/// Wraps `graph_def`, which is the engine's graph, exported with bound values if `bound`. A graph
/// that did not come from a SavedModel gets the tag, signature, init op and assets that loaders
/// need. Refuses a model that could not be loaded.
ExportedModel ExportSavedModel(Engine& engine, std::string graph_def, bool bound);

}  // namespace phasor
