// The one path by which a graph changes: apply edits, check the result, then commit or undo.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "engine/state.h"

namespace phasor {

/// Rolls back unless it is committed. Methods throw a Refusal.
class Transaction {
 public:
  /// If it is not `undoable`, the engine must be thrown away after a failure.
  Transaction(EngineState& state, ErrorKind malformed, bool undoable = true);
  ~Transaction();
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;

  /// Applies a Batch's bytes, which must outlive the transaction.
  void Apply(std::string_view batch);
  /// Raises the revision even if Apply() was given nothing that does.
  void MarkEdited() { edited_ = true; }
  /// See Engine::Replay().
  void MarkReplayed() { edited_ = replaying_ = true; }
  /// `before_order` is called once the graph is complete, before its order is updated.
  Revision Commit(const std::function<void(const Graph&)>& before_order = {});

 private:
  void ApplyEdit(protozero::pbf_reader& edit);
  void ApplyProgress(protozero::pbf_reader& edit);
  void ApplyResets();

  EngineState& state_;
  /// Replacements and resets, which wait until the graph is whole again.
  std::vector<protozero::pbf_reader> progress_;
  /// Consecutive resets, collected so that they share one walk downstream.
  std::vector<std::string_view> resets_;
  bool edited_ = false;
  bool replaying_ = false;
  bool invalidated_ = false;
};

}  // namespace phasor
