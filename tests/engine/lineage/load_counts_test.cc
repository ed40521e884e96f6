#include <format>

#include "engine/diff/diff.h"
#include "engine/load/load.h"
#include "engine/state.h"
#include "tests/engine/support/scenario.h"
#include "tests/support/catch.h"

namespace phasor::testing {
namespace {

TEST_CASE("a load counts nodes as a diff does, and fills no memo to do so") {
  // Past a megabyte, some loads are spared the diff.
  const int padding = GENERATE(0, 1 << 21);
  const std::string common =
      std::format("x = Placeholder; large = Const s=\"{}\";", std::string(padding, 'a'));
  const std::string first = common + "a = Const n=1; b = Const n=2; y = Add(a, b); z = Neg(x)";
  const std::string second = GENERATE(
      "a = Const n=3; b = Const n=2; y = Add(a, b); z = Abs(x)",
      "a = Const n=2; b = Const n=1; y = Add(b, a); z = Neg(x)",
      "a = Const n=1 _class=\"b\"; b = Const n=2; y = Add(a, b); z = Neg(x)",
      "c = Const n=1; b = Const n=2; y = Add(c, b); z = Neg(x)",
      "a = Const n=1; b = Const n=2; y = Add(a, b); z = Neg(x); w = Exp(z)",
      "a = Const n=1; b = Const n=2; y = Add(a, b); z = Neg(x:0)", "a = Const n=1; z = Neg(x)");
  CAPTURE(padding, second);
  Engine engine = LoadNew(ToGraphDef(first), {}).engine;
  Engine before = LoadNew(ToGraphDef(first), {}).engine;
  Engine after = LoadNew(ToGraphDef(common + second), {}).engine;
  const GraphDiff diff = Diff(before, after);
  const LoadReport report = Load(engine, ToGraphDef(common + second), {});
  CHECK(report.added == diff.added.size());
  CHECK(report.changed == diff.changed.size());
  CHECK(report.removed == diff.removed.size());
  CHECK(report.renamed == diff.renamed.size());
  CHECK(engine.revision() == 2);
  CHECK(engine.state().fingerprints.IsUnused());
}

}  // namespace
}  // namespace phasor::testing
