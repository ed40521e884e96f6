// A slow, obvious model of the engine: plain maps, and a fresh walk for every question.
// It takes only fingerprints from elsewhere: from an engine that has no history.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tests/engine/support/notation.h"

namespace phasor::testing {

class Model {
 public:
  using Names = std::set<std::string>;

  /// What a walk reaches.
  struct Reached {
    std::set<ErrorKind> errors;
    Names replacements;
    Names inputs;
  };

  /// False, changing nothing, if the batch must be refused.
  bool Apply(const std::string& batch);

  /// `n` or `n:k`.
  Reached Walk(const std::string& target) const;
  Reached WalkNeeds(const ReplacementEntry& replacement) const;
  Reached WalkInitializer(const std::string& initializer) const;
  Names Sources(const std::string& node, bool data_only) const;

  /// "yes", "no", or the kind of error.
  std::string Verdict(const Reached& reached, const Names& replaced) const;
  const Names& replaced() const { return replaced_; }
  /// Empty if it has none.
  std::string ValueOf(const std::string& replacement) const;
  const std::string& KeyOf(const std::string& replacement) const { return keys_.at(replacement); }

  /// The statements that make this graph in one batch.
  std::string Text() const;

  Revision revision = 0;
  std::map<std::string, NodeSketch> nodes;
  std::vector<ReplacementEntry> replacements;
  std::vector<std::string> initializers;

 private:
  enum class Rules : std::uint8_t {
    kTarget,
    kInitializer,
    /// All that a key covers, which is also what a replacement may not reach itself through.
    kKey,
  };
  class Walker;

  bool Edit(const Statement& statement);
  bool Rewire(const Statement& statement);
  void SetAsideDigests(const std::string& input);
  void BringBackDigests();
  bool Retract(const std::string& kind, const std::string& name);
  bool Progress(const Statement& statement, bool& changed);
  bool IsWellFormed() const;
  bool HasCycle() const;
  const ReplacementEntry* FindReplacement(const std::string& tensor) const;
  Names Upstream(const ReplacementEntry& replacement, bool through_inputs) const;
  void ComputeKeys();

  std::map<std::string, Statement> functions_;
  std::map<std::string, std::vector<std::string>> inputs_;
  std::map<std::string, std::vector<std::string>> outputs_;
  Names captures_;
  std::map<std::string, std::string> digests_;
  /// The digests of the components that an input had, until that input is declared again.
  std::map<std::string, std::vector<std::string>> digests_set_aside_;
  std::vector<std::string> declared_inputs_;
  bool function_graph_ = false;

  struct Outcome {
    std::string value;
    Revision revision = 0;
    std::string given_to;
  };
  std::map<std::string, Outcome> outcomes_;
  std::map<std::string, std::string> keys_;
  Names replaced_;
};

std::string NodeName(const std::string& input);

}  // namespace phasor::testing
