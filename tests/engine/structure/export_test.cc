#include "engine/load/load.h"
#include "engine/questions/canonical_export.h"
#include "engine/structure/listing.h"
#include "tests/engine/structure/model.h"
#include "tests/engine/support/random_editor.h"
#include "tests/support/catch.h"

namespace phasor::testing {
namespace {

std::string Canonical(const Engine& engine, bool pretty = false) {
  std::string graph_def;
  ExportCanonical(engine, pretty, [&](std::string_view piece) { graph_def += piece; });
  return graph_def;
}

Engine Loaded(std::string_view file) { return LoadNew(file, {}).engine; }

TEST_CASE("a canonical export numbers as import does, and takes the last input first") {
  const Scenario s(
      "sum = AddN(b, a:0, s:1, ^c, ^c); a = Const(); b = Neg(a); s = Split(); c = NoOp()");
  CHECK(ToListing(Canonical(s.engine)) ==
        "n5 = NoOp()\nn4 = Split()\nn2 = Const()\nn3 = Neg(n2)\nn6 = AddN(n3, n2, n4:1, ^n5)\n");
  CHECK(ToListing(Canonical(s.engine, true))
            .ends_with("AddN6 = AddN(Neg3, Const2, Split4:1, ^NoOp5)\n"));
}

TEST_CASE("a canonical export takes control inputs in the order of their old names") {
  const Scenario s("b = NoOp(); a = NoOp(); both = NoOp(^b, ^a)");
  CHECK(ToListing(Canonical(s.engine)) == "n2 = NoOp()\nn3 = NoOp()\nn4 = NoOp(^n3, ^n2)\n");
}

TEST_CASE("a canonical export keeps an endless loop and the library") {
  const Scenario s(
      "def f {n = Neg(a) | return n}\n"
      "x = Const(); enter = Enter(x); merge = Merge(enter, next); next = NextIteration(merge)");
  const std::string listing = ToListing(Canonical(s.engine));
  CHECK(listing.starts_with(
      "n2 = Const()\nn3 = Enter(n2)\nn4 = Merge(n3, n5)\nn5 = NextIteration(n4)\n\nfunction f("));
}

TEST_CASE("a canonical export renames colocations, and keeps no old name") {
  const Engine engine = Loaded(R"(
    node { name: "weights" op: "VariableV2" device: "/cpu:0"
           experimental_debug_info { original_node_names: "weights" } }
    node { name: "read" op: "Identity" input: "weights"
           attr { key: "_class" value { list { s: "loc:@weights" s: "loc:@gone" } } } }
    versions { producer: 27 })");
  const std::string graph_def = Canonical(engine);
  CHECK(ToListing(graph_def) ==
        "n2 = VariableV2() @/cpu:0\nn3 = Identity[_class={\"loc:@n2\", \"loc:@gone\"}](n2)\n");
  CHECK(graph_def.find("weights") == std::string::npos);
  CHECK(GetEnvelope(Loaded(graph_def)) == GetEnvelope(engine));
}

TEST_CASE("pretty names stay distinct when an op ends in a digit") {
  std::string text = "first = Relu6()";
  for (int i = 3; i <= 62; ++i) text += "; x" + std::to_string(i) + " = Relu()";
  const Names names = WiringModel(Canonical(Scenario(text).engine, true)).nodes;
  CHECK(names.front() == "Relu62");
  CHECK(names.back() == "Relu62_");
}

TEST_CASE("canonical exports equal the model's under random edits") {
  for (std::uint32_t seed = 0; seed < 10; ++seed) {
    Engine engine;
    RandomEditor editor(seed, 24);
    for (int step = 0; step < 120; ++step) {
      const bool applied = engine.Apply(ToBatch(editor.NextBatch(engine)).bytes()).has_value();
      if (!applied || step % 4 != 0 || engine.node_count() == 0) continue;
      CAPTURE(seed, ToListing(Exported(engine)));
      const WiringModel before(Exported(engine));
      const WiringModel after(Canonical(engine));
      const auto renamed = before.Canonical();
      const std::map<std::string, std::string> new_name(renamed.begin(), renamed.end());
      REQUIRE(std::ranges::equal(after.nodes, renamed, {}, {},
                                 [](const auto& pair) { return pair.second; }));
      for (const auto& [old_name, name] : renamed) {
        std::set<std::string> inputs;
        for (const auto& input : before.Next(old_name, false, {}))
          inputs.insert(new_name.at(input));
        REQUIRE(after.Next(name, false, {}) == inputs);
        REQUIRE(after.ops.at(name) == before.ops.at(old_name));
      }
    }
  }
}

TEST_CASE("a listing shows each kind of value, and stays one line a node") {
  const Engine engine = Loaded(R"(
    node { name: "a\nb" op: "Const" attr { key: "value" value { tensor {
      dtype: DT_INT32 tensor_shape { dim { size: 2 } } tensor_content: "\1\0\0\0\377\377\377\377" } } } }
    node { name: "c" op: "Odd" input: "a\nb"
      attr { key: "b" value { b: false } }
      attr { key: "f" value { f: 0.5 } }
      attr { key: "fn" value { func { name: "g" attr { key: "T" value { type: DT_HALF } } } } }
      attr { key: "i" value { list { i: [-1, 2, 3, 4, 5, 6, 7, 8, 9, 10] } } }
      attr { key: "none" value { list {} } }
      attr { key: "s" value { s: "\033[2J\n" } }
      attr { key: "shape" value { shape { dim { size: -1 } dim { size: 3 } } } } }
    library { function {
      signature { name: "g" input_arg { name: "x" type_attr: "T" }
                  output_arg { name: "y" type: DT_FLOAT } }
      node_def { name: "n" op: "Cast" input: "x" attr { key: "SrcT" value { placeholder: "T" } } }
      ret { key: "y" value: "n:y:0" } } })");
  CHECK(ToListing(Exported(engine)) ==
        R"("a\nb" = Const[value=int32[2]{1, -1}]()
c = Odd[b=false, f=0.5, fn=g[T=half], i={-1, 2, 3, 4, 5, 6, 7, 8, ...}, none={}, )"
        R"(s="\u{1b}[2J\n", shape=[?,3]]("a\nb")

function g(x: $T) -> (y: float)
  n = Cast[SrcT=$T](x)
  return y = n:y:0
)");
}

}  // namespace
}  // namespace phasor::testing
