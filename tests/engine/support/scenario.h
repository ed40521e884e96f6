// An engine that is driven in the notation of notation.h, and answers in short strings.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "engine/engine.h"
#include "tests/engine/support/notation.h"

namespace phasor::testing {

class MemorySnapshot : public SnapshotWriter, public SnapshotReader {
 public:
  explicit MemorySnapshot(const Engine& engine) { engine.Save(*this); }

  void Write(Section section, std::span<const std::byte> bytes) override;
  std::optional<std::size_t> Size(Section section) override;
  bool Read(Section section, std::span<std::byte> bytes) override;

  std::map<std::pair<std::string, std::uint32_t>, std::vector<std::byte>> sections;
};

/// Words separated by spaces.
std::string Spaced(const std::vector<std::string>& words);

/// The exported GraphDef.
std::string Exported(const Engine& engine);

/// The same revision, vertices, edges and order, which is what a replay must give.
bool AreLaidOutAlike(const Engine& a, const Engine& b);

/// A new engine with the same nodes, functions and signature, no history, and nothing replaced.
Engine FreshCopy(const Engine& engine);

class Scenario {
 public:
  explicit Scenario(std::string_view text = "") { Edit(text); }

  /// Applies one batch and checks the invariants. Throws a Refusal if either fails.
  void Edit(std::string_view text);
  /// "" if the batch was accepted, and otherwise "kind: message".
  std::string Try(std::string_view text);
  /// Replaces the engine by one restored from its snapshot.
  void Restart();

  /// "yes", "no", or the kind of error.
  std::string Ready(std::string_view target);
  /// The replacements of each phase, as "a:0 b:0 | c:0", or the kind of error.
  std::string Phases();
  /// The replacements that are replaced, and those that can run.
  std::string Replaced();
  std::string Runnable();
  std::string Fingerprint(std::string_view target);
  /// How many results were computed since the last call, once readiness is up to date.
  std::uint64_t Recomputed();

  Engine engine;

 private:
  std::uint64_t counted_ = 0;
};

}  // namespace phasor::testing
