// Random programs with nested functions, kept as plain data so that tests can rename, reorder and
// change them, and work out the right answers the slow way.
#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "tests/engine/support/scenario.h"

namespace phasor::testing {

/// Adds a function written `f(x, y) {p = Neg(x) | q = Abs(p) | return q y | control p}`.
/// Its results are named `prefix` and a number.
void Define(Engine& engine, std::string_view text, std::string_view prefix = "result");

/// An earlier op's output, or with port -1 the op. The first `kWidth` ops are the arguments.
struct Ref {
  int op;
  int port;
};

struct Op {
  /// "Call" is written as an op that is named after its function.
  std::string type;
  std::vector<Ref> inputs;
  std::vector<int> functions;
  /// The value of an attribute.
  int n = 0;
};

struct Body {
  std::vector<Op> ops;
  std::vector<Ref> returns;
  std::vector<int> control_returns;
};

/// How a Program is written out. None of this changes what it computes.
struct Spelling {
  /// Added to the number in the name of every node and function.
  int shift = 0;
  bool reversed = false;
  bool with_defaults = false;

  std::string Node(int op) const { return "n" + std::to_string(op + shift); }
  std::string Function(int function) const { return "f" + std::to_string(function + shift); }
  std::string Tensor(Ref ref) const;
};

/// Every function takes and returns `kWidth` tensors, and calls only earlier ones. The last body is
/// the graph, whose arguments are the inputs in0, in1 and so on.
struct Program {
  static constexpr int kWidth = 3;
  static constexpr int kFunctions = 4;

  explicit Program(std::uint32_t seed);

  const Body& graph() const { return bodies.back(); }
  /// Every tensor of the graph.
  std::vector<Ref> Tensors() const;
  /// Replaces one op of a body by a random one, and returns its place.
  int Redraw(int body);
  /// Writes one body over what the engine has.
  void Write(Engine& engine, int index, const Spelling& spelling = {}) const;
  Engine Build(const Spelling& spelling = {}) const;

  int Below(std::size_t n) { return static_cast<int>(random() % n); }

  std::mt19937 random;
  std::vector<Body> bodies;

 private:
  Ref AnyTensor(int below);
  Op AnyOp(int body, int place);
};

}  // namespace phasor::testing
