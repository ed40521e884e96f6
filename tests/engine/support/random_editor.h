// Seeded random batches in the notation of notation.h, with loops, tables, functions and
// replacements. Many are refused, on purpose.
#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "engine/engine.h"

namespace phasor::testing {

class RandomEditor {
 public:
  /// The graph stays below `names` nodes.
  RandomEditor(std::uint32_t seed, std::uint32_t names) : random_(seed), names_(names) {}

  /// It looks at the engine only to choose names that exist more often than not.
  std::string NextBatch(Engine& engine);

  /// True once in `n` times.
  bool OneIn(std::size_t n) { return Below(n) == 0; }

 private:
  std::size_t Below(std::size_t n) { return random_() % n; }
  template <typename List>
  auto Pick(const List& list) {
    return list[Below(std::size(list))];
  }

  std::string AnyName();
  std::string Node();
  std::string Tensor();
  std::string Function();
  std::string Inputs(std::size_t count);
  std::string Replacement();

  std::string PutNode();
  std::string PutLoop();
  std::string PutTable();
  std::string PutFunction();
  std::string Rewire(Engine& engine);
  std::string Declaration();
  std::string Retraction();
  std::string Progress();
  /// Removes a node and all that lies below it.
  std::string Cut(Engine& engine);

  std::mt19937 random_;
  std::uint32_t names_;
  std::vector<std::string> nodes_;
  Signature signature_;
};

}  // namespace phasor::testing
