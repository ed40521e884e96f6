// Nodes, their canonical form, functions and op facts.
#include "engine/tensorflow/node_def.h"

#include "engine/base/limits.h"
#include "engine/tensorflow/canonical.h"
#include "engine/tensorflow/function_def.h"
#include "engine/tensorflow/op_facts.h"
#include "tests/engine/tensorflow/fixtures.h"

namespace phasor::tf {
namespace {

using namespace std::string_literals;

std::string Canonicalized(std::string_view details) {
  std::string scratch;
  std::string canonical(CanonicalDetails(details, scratch));
  CHECK(CanonicalDetails(canonical, scratch).data() == canonical.data());
  return canonical;
}

void CheckValueBecomes(std::string_view value, std::string_view expected) {
  CHECK(Canonicalized(AttrEntry("a", value)) == AttrEntry("a", expected));
}

std::string Details(std::string_view text) {
  return Canonicalized(Binary(Message::kNodeDef, text));
}

TEST_CASE("a node splits without copying, and joins to the same bytes") {
  const std::string details = Bytes(4, "/cpu:0") + AttrEntry("T", Varint(6, 1));
  const std::string node =
      Bytes(1, "n") + Bytes(2, "Add") + Bytes(3, "a") + Bytes(3, "^b") + details;
  NodeParts parts;
  SplitNode(node, parts);
  CHECK(parts.name == "n");
  CHECK(parts.inputs == std::vector<std::string_view>{"a", "^b"});
  CHECK(parts.definition.details.data() == node.data() + node.size() - details.size());
  CHECK(parts.definition.Device() == "/cpu:0");
  CHECK(parts.definition.Find("T").value_or(AttrValue()).Type() == DataType::kFloat);
  CHECK_FALSE(parts.definition.Find("U"));
  std::string joined;
  JoinNode(parts.name, parts.definition, parts.inputs, joined);
  CHECK(joined == node);

  const std::string scattered =
      Bytes(4, "/cpu:0") + Bytes(1, "old") + AttrEntry("T", Varint(6, 1)) + Bytes(1, "new");
  SplitNode(scattered, parts);
  CHECK(parts.name == "new");
  CHECK(parts.inputs.empty());
  CHECK(parts.definition.details == details);
}

TEST_CASE("attributes are sorted, and the last of one name wins") {
  const std::string one = Varint(3, 1);
  const std::string two = Varint(3, 2);
  CHECK(Canonicalized(AttrEntry("b", one) + AttrEntry("Tidx", one) + AttrEntry("T", one) +
                      AttrEntry("b", two)) ==
        AttrEntry("T", one) + AttrEntry("Tidx", one) + AttrEntry("b", two));
  CHECK(Canonicalized(Bytes(5, Bytes(2, one) + Bytes(1, "a"))) == AttrEntry("a", one));
  CHECK(Canonicalized(Bytes(5, Bytes(1, "a") + Varint(9, 1))) == AttrEntry("a", ""));
  CHECK(MakeDetails("", {{{"b", AttrValue(two)}, {"a", AttrValue(one)}}}) ==
        AttrEntry("a", one) + AttrEntry("b", two));
}

TEST_CASE("each value has one encoding") {
  SECTION("lists are packed") {
    CheckValueBecomes(Bytes(1, Varint(3, 1) + Bytes(3, "\2\3") + Varint(3, 4)),
                      Bytes(1, Bytes(3, "\1\2\3\4")));
    CheckValueBecomes(Bytes(1, "\x25one!\x25two!"), Bytes(1, Bytes(4, "one!two!")));
    CheckValueBecomes(Bytes(1, Bytes(3, "")), Bytes(1, ""));
  }
  SECTION("varints are as short and as narrow as their type") {
    CheckValueBecomes("\x18\x81\x00"s, Varint(3, 1));
    CheckValueBecomes(Varint(5, 7), Varint(5, 1));
    CheckValueBecomes(Varint(6, 0xFFFFFFFF), Varint(6, UINT64_MAX));
  }
  SECTION("a zero is written only where its presence means something") {
    CheckValueBecomes(Varint(3, 0), Varint(3, 0));
    CheckValueBecomes(Bytes(7, Bytes(2, Varint(1, 0))), Bytes(7, Bytes(2, "")));
    CHECK(Canonicalized(Bytes(4, "")).empty());
  }
  SECTION("the last member of a oneof wins, and a message merges with itself") {
    CheckValueBecomes(Varint(3, 1) + Varint(5, 1), Varint(5, 1));
    const std::string dim = Bytes(2, Varint(1, 3));
    CheckValueBecomes(Bytes(7, dim) + Bytes(7, dim), Bytes(7, dim + dim));
    CheckValueBecomes(Bytes(7, dim) + Varint(3, 1) + Bytes(7, dim), Bytes(7, dim));
  }
  SECTION("unknown fields go last, in their order") {
    CheckValueBecomes(Varint(99, 1) + Bytes(3, "not an int") + Varint(5, 1),
                      Varint(5, 1) + Varint(99, 1) + Bytes(3, "not an int"));
  }
}

TEST_CASE("damage deep in a node is refused") {
  const std::string value = GENERATE(Bytes(8, Bytes(2, "\x12\x05")), Bytes(8, Bytes(5, "odd")),
                                     Bytes(1, Bytes(3, "\x80")), Bytes(9, "\xC3"), "\x00\x00"s);
  const std::string sound = AttrEntry("m", "");
  for (const std::string& details :
       {AttrEntry("a", value) + sound, sound + AttrEntry("a", value)}) {
    CheckRefused(Attempt([&] { Canonicalized(details); }), ErrorKind::kBadFile, "damaged");
  }
  NodeParts parts;
  CheckRefused(Attempt([&] { SplitNode(Bytes(1, "a long name \xE9"), parts); }),
               ErrorKind::kBadFile, "UTF-8");
}

TEST_CASE("nesting is limited") {
  const auto nested = [](int depth) {
    std::string type = Bytes(7, "");
    for (std::string inner; --depth > 0; type = Bytes(7, inner)) inner = Bytes(2, inner);
    return type;
  };
  CHECK(Canonicalized(nested(kMaxMessageNesting)) == nested(kMaxMessageNesting));
  for (const std::string& before : {""s, Bytes(4, "")}) {
    CheckRefused(Attempt([&] { Canonicalized(before + nested(kMaxMessageNesting + 1)); }),
                 ErrorKind::kTooLarge, "nested");
  }
}

TEST_CASE("op facts size and type a node's outputs") {
  const OpFacts* parse = FindBuiltinOp("ParseExample");
  REQUIRE(parse != nullptr);
  const std::string details = Details(R"(
      attr { key: "Nsparse" value { i: 2 } }
      attr { key: "sparse_types" value { list { type: [DT_STRING, DT_FLOAT] } } }
      attr { key: "Tdense" value { list { type: [DT_INT32] } } })");
  const Definition node{"ParseExample", details};
  CHECK(parse->OutputCount(node) == 7);
  CHECK(parse->OutputType(node, 1) == DataType::kInt64);
  CHECK(parse->OutputType(node, 3) == DataType::kFloat);
  CHECK_FALSE(parse->OutputType(node, 7));
  CHECK(parse->OutputPort(node, "dense_values", 0) == 6);
  CHECK_FALSE(parse->OutputPort(node, "dense_values", 1));
  CHECK_FALSE(parse->OutputPort(node, "missing", 0));
  CHECK_FALSE(parse->OutputCount({"ParseExample", ""}));

  CHECK(FindBuiltinOp("Shape")->OutputType({"Shape", ""}, 0) == DataType::kInt32);
  CHECK(FindBuiltinOp("VariableV2")->IsRefOutput({"VariableV2", ""}, 0));
  CHECK(FindBuiltinOp("RandomUniform")->stateful);
  CHECK_FALSE(FindBuiltinOp("AddV2")->stateful);
  for (const char* hidden : {"_SwitchN", "_Recv", "_Arg", "_ListToArray"}) {
    CHECK(FindBuiltinOp(hidden) != nullptr);
  }
  CHECK(ClassOf("_SwitchN") == OpClass::kSwitch);
  CHECK(ClassOf("PlaceholderWithDefault") == OpClass::kOther);
}

TEST_CASE("a file describes ops of its own, but not built-in ones") {
  const OpCatalog catalog(Bytes(1, Bytes(1, "Custom") + Varint(17, 1)) +
                          Bytes(1, Bytes(1, "AddV2") + Varint(17, 1)));
  CHECK(catalog.Find("Custom")->stateful);
  CHECK_FALSE(catalog.Find("AddV2")->stateful);
  CHECK(catalog.Find("Other") == nullptr);
  CHECK(OpCatalog().Find("Custom") == nullptr);
}

TEST_CASE("a function's references resolve") {
  const std::string bytes = CanonicalFunction(Binary(Message::kFunctionDef, R"(
      signature { name: "f" input_arg [{ name: "x" }, { name: "split" }]
                  output_arg [{ name: "z" }, { name: "a" }, { name: "lost" }] }
      node_def { name: "add" op: "AddN" input: ["split:output:1", "split", "x:2", "no:y:0", "^split"] }
      node_def { name: "split" op: "Split" attr { key: "num_split" value { i: 2 } } }
      ret { key: "a" value: "x" } ret { key: "z" value: "add:sum:0" }
      control_ret { key: "effect" value: "split" }
      arg_attr { key: 1 value { attr { key: "_note" value { s: "hi" } } } })"));
  const Function function = ParseFunction(bytes);
  const auto describe = [](const std::vector<BodyRef>& refs) {
    std::string text;
    for (const BodyRef& ref : refs) {
      text += ref.kind == BodyRef::Kind::kDangling
                  ? "? "
                  : std::format("{}{}{}:{}:{} ", ref.control ? "^" : "",
                                ref.kind == BodyRef::Kind::kNode ? "node" : "arg", ref.index,
                                ref.output_arg, ref.output_index);
    }
    return text;
  };
  CHECK(FunctionName(bytes) == "f");
  CHECK(describe(function.nodes[0].inputs) == "node1:output:1 arg1::0 arg0::2 ? ^node1::0 ");
  CHECK(describe(function.returns) == "node0:sum:0 arg0::0 ? ");
  CHECK(describe(function.control_returns) == "^node1::0 ");
  CHECK(function.nodes[1].definition.Attrs().at(0).value.Int() == 2);
  CHECK(function.argument_attrs[0].empty());
  CHECK(function.argument_attrs[1].at(0).value.String() == "hi");
  CheckRefused(Attempt([] { return CanonicalFunction(""); }), ErrorKind::kBadFile, "no name");
}

}  // namespace
}  // namespace phasor::tf
