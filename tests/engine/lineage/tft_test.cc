#include <openssl/sha.h>

#include <format>
#include <map>
#include <optional>

#include "engine/questions/lineage.h"
#include "engine/tensorflow/make_attr.h"
#include "tests/engine/lineage/program.h"
#include "tests/support/catch.h"
#include "text/format.h"

namespace phasor::testing {
namespace {

std::string Sha1(const std::string& bytes) {
  std::string key(SHA_DIGEST_LENGTH, '\0');
  SHA1(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
       reinterpret_cast<unsigned char*>(key.data()));
  return key;
}

std::string Hex(const std::string& key) {
  return HexText(std::vector<unsigned char>(key.begin(), key.end()));
}

std::string Key(Engine& engine, std::string_view target) {
  return GetFingerprint(engine, target, Scheme::kTft).value_or("null");
}

std::string Output0(const std::string& op) { return Sha1("0" + Sha1(op)); }

/// The key's definition, followed to the letter and without any memory.
std::optional<std::string> ModelKey(const Program& program, const Body& body, Ref ref) {
  if (ref.op < Program::kWidth) {
    return Sha1(&body == &program.graph() ? std::format("in{}$tensor", ref.op)
                                          : std::format("FuncGraphInput[{}]", ref.op));
  }
  const Op& op = body.ops[ref.op];
  if (op.type == "Case") return std::nullopt;
  const std::string n = "n" + tf::IntAttr(op.n);
  const std::map<std::string, std::string> attrs = {{"PartitionedCall", ""},
                                                    {"If", "else_branch" + n + "then_branch"},
                                                    {"While", "bodycond" + n}};
  std::string bytes = attrs.contains(op.type) ? attrs.at(op.type) : n;
  std::vector<std::pair<const Body*, Ref>> parts;
  parts.reserve(op.inputs.size());
  for (const Ref input : op.inputs) parts.emplace_back(&body, input);
  for (const int function : op.type == "Call" ? std::vector<int>() : op.functions) {
    const Body& callee = program.bodies[function];
    for (const Ref returned : callee.returns) parts.emplace_back(&callee, returned);
  }
  for (const auto& [where, part] : parts) {
    const std::optional<std::string> key = ModelKey(program, *where, part);
    if (!key) return std::nullopt;
    bytes += *key;
  }
  return ref.port < 0 ? Sha1(bytes) : Sha1(std::to_string(ref.port) + Sha1(bytes));
}

TEST_CASE("tft keys equal a brute-force model's under random edits") {
  std::map<bool, int> known;
  for (std::uint32_t seed = 0; seed < 20; ++seed) {
    Program program(seed);
    Scenario s;
    s.engine = program.Build();
    for (int step = 0; step < 10; ++step) {
      for (const Ref ref : program.Tensors()) {
        if (program.Below(4) != 0) continue;
        const std::optional<std::string> key = ModelKey(program, program.graph(), ref);
        CAPTURE(seed, step, ref.op, ref.port);
        REQUIRE(Key(s.engine, Spelling().Tensor(ref)) == (key ? Hex(*key) : "null"));
        ++known[key.has_value()];
      }
      const int body = program.Below(program.bodies.size());
      program.Redraw(body);
      program.Write(s.engine, body);
      if (step % 4 == 3) s.Restart();
    }
    REQUIRE(s.engine.CheckInvariants());
  }
  CHECK(known[true] > 300);
  CHECK(known[false] > 50);
}

TEST_CASE("an input's tft key is of its name and component") {
  Scenario s("p = Placeholder; q = Placeholder; input x p:0; input y q:0");
  CHECK(Key(s.engine, "p:0").starts_with("b1f8adcf"));
  s.Edit("retract input y; input x q:0 p:0");
  CHECK(Key(s.engine, "p:0") == Hex(Sha1("x$composite_tensor_1")));
}

TEST_CASE("tft has no key below a replacement, a v1 loop or recursion") {
  Scenario s(
      "x = Placeholder; input x x:0; r = Placeholder; replacement r:0 x:0; y = Add(x, r);"
      "m = Merge(x, next); next = NextIteration(m); out = Exit(m); replace r:0");
  Define(s.engine, "f(a) {again = PartitionedCall(a) f=@f | return again}");
  s.Edit("call = PartitionedCall(x) f=@f");
  for (const char* target : {"r:0", "y:0", "out:0", "call:0"})
    CHECK(Key(s.engine, target) == "null");
  Define(s.engine, "f(a) {again = PartitionedCall(a) f=@f | return a}");
  CHECK(Key(s.engine, "call:0") == Hex(Output0(Sha1("x$tensor") + Sha1("FuncGraphInput[0]"))));
}

TEST_CASE("an argument beyond the caller's parents is hashed as a placeholder") {
  Scenario s("x = Placeholder; input x x:0; k = NoOp");
  Define(s.engine, "f(a, b) {return b}");
  s.Edit("short = MapDataset(x) f=@f; long = MapDataset(x, ^k) f=@f");
  const std::string x = Sha1("x$tensor");
  const std::string placeholder =
      Output0("dtype" + tf::TypeAttr(tf::DataType::kFloat) + "shape" + tf::UnknownShapeAttr());
  CHECK(Key(s.engine, "short:0") == Hex(Output0(x + placeholder)));
  CHECK(Key(s.engine, "long:0") == Hex(Output0(x + Sha1("") + Sha1("FuncGraphInput[1]"))));
}

TEST_CASE("a table's tft key is of its last initializer") {
  Scenario s(
      "t = HashTableV2 n=1; p = Const n=2; q = Const n=3; first = InitializeTableV2(t, p);"
      "second = InitializeTableV2(t, q); initializer first");
  const auto table = [](int own, int file) {
    return Hex(Sha1("0" + Sha1(Sha1("n" + tf::IntAttr(own) + Output0("n" + tf::IntAttr(file))))));
  };
  CHECK(Key(s.engine, "t:0") == table(1, 2));
  s.Edit("initializer second");
  CHECK(Key(s.engine, "t:0") == table(1, 3));
  s.Edit("t = HashTableV2 n=4");
  CHECK(Key(s.engine, "t:0") == table(4, 3));

  SECTION("the last in the signature, whichever was declared last") {
    Batch reorder;
    reorder.Retract({.table_initializers = {"first"}});
    reorder.Declare({.table_initializers = {"first"}});
    REQUIRE(s.engine.Apply(reorder.bytes()));
    CHECK(Key(s.engine, "t:0") == table(4, 2));
  }
  SECTION("a call's result makes a table of each input, though one reads another") {
    Define(s.engine, "fill(a, b, c) {return b}");
    s.Edit(
        "same = Identity(p); call = StatefulPartitionedCall(t, p, same) f=@fill;"
        "initializer call:0");
    const std::string file = Output0("n" + tf::IntAttr(2));
    const std::string key =
        Hex(Sha1("0" + Sha1(Sha1("n" + tf::IntAttr(4) + file + Output0(file)))));
    for (const char* target : {"t:0", "p:0", "same:0"}) CHECK(Key(s.engine, target) == key);
  }
}

TEST_CASE("an initializer's walk goes through an input to its op") {
  Scenario s(
      "function_graph; x = Placeholder n=1; input x x:0; t = HashTableV2;"
      "init = InitializeTableV2(t, x); initializer init");
  CHECK(Key(s.engine, "t:0") == Hex(Sha1("0" + Sha1(Sha1(Output0("n" + tf::IntAttr(1)))))));
}

TEST_CASE("tft keys survive a restart") {
  Scenario s("x = Placeholder; input x x:0; def f {return a}; y = PartitionedCall(x) f=@f");
  const std::string key = Key(s.engine, "y:0");
  s.Restart();
  CHECK(Key(s.engine, "y:0") == key);
  CHECK(s.Recomputed() == 0);
}

}  // namespace
}  // namespace phasor::testing
