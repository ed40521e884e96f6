// Attribute values and constants: making them, reading them, and their text and JSON forms.
#include "engine/tensorflow/canonical.h"
#include "engine/tensorflow/constant.h"
#include "engine/tensorflow/make_attr.h"
#include "engine/tensorflow/text_forms.h"
#include "tests/engine/tensorflow/fixtures.h"

namespace phasor::tf {
namespace {

std::string Value(std::string_view text) {
  return Canonical(Message::kAttrValue, Binary(Message::kAttrValue, text));
}

void CheckTensor(DataType type, std::string_view json, std::string_view fields) {
  INFO(json);
  CHECK(TensorAttr(OrRefuse(TensorFromJson(type, json))) ==
        Value(std::format("tensor {{ dtype: {} {} }}", DataTypeName(type), fields)));
}

std::string Const(std::string_view tensor) {
  return AttrEntry("value", Value(std::format("tensor {{ {} }}", tensor)));
}

TEST_CASE("made attributes are canonical, and read back") {
  const std::vector<std::int64_t> dims = {-1, 0, 3};
  CHECK(TypeAttr(DataType::kBool) == Value("type: DT_BOOL"));
  CHECK(IntAttr(-2) == Value("i: -2"));
  CHECK(BoolAttr(false) == Value("b: false"));
  CHECK(StringAttr("") == Value("s: ''"));
  CHECK(ShapeAttr(dims) == Value("shape { dim [{ size: -1 }, {}, { size: 3 }] }"));
  CHECK(TypeListAttr({}) == Value("list {}"));
  CHECK(AttrValue(ShapeAttr(dims)).Shape() == dims);
  CHECK_FALSE(AttrValue(UnknownShapeAttr()).Shape());
  CHECK(AttrValue(StringListAttr({{"a", ""}})).Strings() == std::vector<std::string_view>{"a", ""});
  CHECK_FALSE(AttrValue(IntAttr(1)).Bool());

  const std::string branches =
      Value("list { func [{ name: 'f' attr { key: 'N' } }, { name: 'g' }] }");
  const std::vector<FunctionRef> functions = AttrValue(branches).Functions();
  REQUIRE(functions.size() == 2);
  CHECK(functions[0].attrs.at(0).name == "N");
  CHECK(functions[1].name == "g");
}

TEST_CASE("scalars are read from a Const however it stores them") {
  CHECK(ConstantBool({"Const", Const("dtype: DT_BOOL bool_val: true")}) == true);
  CHECK(ConstantBool({"Const", Const("dtype: DT_BOOL tensor_shape {}")}) == false);
  CHECK(ConstantBool({"Const", Const(R"(dtype: DT_BOOL tensor_content: "\1")")}) == true);
  CHECK(ConstantInt({"Const", Const("dtype: DT_INT32 int_val: -7")}) == -7);
  CHECK(ConstantInt({"Const", Const(R"(dtype: DT_INT16 tensor_content: "\376\377")")}) == -2);
  CHECK(ConstantInt({"Const", Const(R"(dtype: DT_UINT8 tensor_content: "\376")")}) == 254);

  CHECK_FALSE(ConstantBool({"Const", Const("dtype: DT_INT32 int_val: 1")}));
  CHECK_FALSE(ConstantBool({"Const", Const("dtype: DT_BOOL tensor_shape { dim { size: 2 } }")}));
  CHECK_FALSE(ConstantBool({"Other", Const("dtype: DT_BOOL bool_val: true")}));
  CHECK_FALSE(ConstantInt({"Const", Const(R"(dtype: DT_INT32 tensor_content: "\1")")}));
  CHECK_FALSE(ConstantInt({"Const", Const("dtype: DT_UINT64 uint64_val: 9223372036854775808")}));
  CHECK_FALSE(ConstantInt({"Const", ""}));

  const std::string details = ConstDetails("", OrRefuse(TensorFromJson(DataType::kInt64, "5")));
  CHECK(ConstantInt({"Const", details}) == 5);
  CHECK(Definition{"Const", details}.Attrs().at(0).value.Type() == DataType::kInt64);
}

TEST_CASE("tensors are made from JSON exactly") {
  const std::string pair = "tensor_shape { dim { size: 2 } } ";
  CheckTensor(DataType::kFloat, "0.1", "tensor_shape {} float_val: 0.1");
  CheckTensor(DataType::kFloat, "[3.4028235e38, 1e-45]", pair + "float_val: [3.4028234e38, 1e-45]");
  CheckTensor(DataType::kFloat, R"(["NaN", "-Infinity"])", pair + "float_val: [nan, -inf]");
  CheckTensor(DataType::kDouble, "[0.30000000000000004, -0.0]",
              pair + "double_val: [0.30000000000000004, -0.0]");
  CheckTensor(DataType::kDouble, "[5e-324, 7]", pair + "double_val: [5e-324, 7]");
  CheckTensor(DataType::kHalf, "[65504, 2049]", pair + "half_val: [0x7BFF, 0x6800]");
  CheckTensor(DataType::kBfloat16, "[1, -2]", pair + "half_val: [0x3F80, 0xC000]");
  CheckTensor(DataType::kInt64, "[9007199254740993, -3.0]",
              pair + "int64_val: [9007199254740993, -3]");
  CheckTensor(DataType::kBool, "[true, 0]", pair + "bool_val: [true, false]");
  CheckTensor(DataType::kString, R"(["é", ""])", pair + "string_val: ['é', '']");
  CheckTensor(DataType::kInt32, "[[1, 2], [3, -4]]",
              "tensor_shape { dim [{ size: 2 }, { size: 2 }] } int_val: [1, 2, 3, -4]");
  CheckTensor(DataType::kFloat, "[[], []]", "tensor_shape { dim [{ size: 2 }, {}] }");
}

TEST_CASE("a value that makes no tensor is refused") {
  const auto check = [](DataType type, std::string_view json, std::string_view words) {
    CheckRefused(TensorFromJson(type, json), ErrorKind::kBadEdit, words);
  };
  check(DataType::kInt32, "[[1, 2], [3]]", "ragged");
  check(DataType::kInt32, "[1, [2]]", "ragged");
  check(DataType::kInt8, "128", "128 does not fit DT_INT8; give a whole number from -128 to 127");
  check(DataType::kUint64, "-1", "does not fit");
  check(DataType::kInt64, "1.5", "whole number");
  check(DataType::kFloat, "1e39", "smaller");
  check(DataType::kHalf, "65520", "smaller");
  check(DataType::kFloat, R"("1")", "give a number");
  check(DataType::kString, "1", "give a string");
  check(DataType::kBool, "2", "true, false");
  check(DataType::kResource, "1", "DT_RESOURCE");
  check(DataType::kFloat, "[1", "not JSON");
  CheckRefused(TensorFromJson(DataType::kFloat, std::string(300, '[') + std::string(300, ']')),
               ErrorKind::kTooLarge, "dimensions");
}

TEST_CASE("text and JSON lose no value") {
  const std::string value = Value(GENERATE(
      "f: -0.0", "f: 0", "f: nan", "f: -inf", "f: 3.4028234e38", "f: -3.4028234e38", "f: 1e-45",
      "f: 16777216", "f: 1e15", "i: -9223372036854775808", R"(s: "\377\0-0,")", "s: ''", "type: 77",
      "type: DT_INVALID", "list {}", "", "shape {}", R"(placeholder: "é\"-0,\\ <\1")",
      "list { f: [-0.0, 1e-10, -0.0] type: [DT_HALF, 99] }",
      "func { name: 'f' attr { key: '' } attr { key: 'a' value { f: -0.0 } } }",
      "tensor { double_val: [-0.0, 5e-324, 0.30000000000000004, 1.7976931348623157e308] }",
      "tensor { double_val: [9007199254740994, 1e19, 123456789012345680] }",
      "tensor { uint64_val: 18446744073709551615 }"));
  const std::string text = OrRefuse(ToText(Message::kAttrValue, value));
  const std::string json = OrRefuse(ToJson(Message::kAttrValue, value));
  INFO(text << json);
  CHECK(Value(text) == value);
  CHECK(OrRefuse(FromJson(Message::kAttrValue, json)) == value);
}

TEST_CASE("JSON is read as people and other libraries write it") {
  const auto read = [](std::string_view json) {
    return OrRefuse(FromJson(Message::kAttrValue, json));
  };
  CHECK(read(R"({"f": -0})") == Value("f: -0.0"));
  CHECK(read(R"({"f": 1e-0})") == Value("f: 1"));
  CHECK(read(R"({"i": -0})") == Value("i: 0"));
  CHECK(read(R"({"f": 3.4028235e+38})") == Value("f: 3.4028234e38"));
  CHECK(read(R"({"i": 9007199254740993})") == Value("i: 9007199254740993"));
  CHECK(read(R"({"tensor": {"intVal": [1], "tensor_shape": {}}})") ==
        Value("tensor { int_val: 1 tensor_shape {} }"));
  for (const auto& [json, words] : {std::pair{R"({"type": "DT_NOPE"})", "DT_NOPE"},
                                    {R"({"colour": 1})", "colour"},
                                    {R"({"i": 1, "b": true})", "oneof"},
                                    {R"({"i": 1.5})", "1.5"},
                                    {R"({"i": )", "JSON"},
                                    {"[]", "JSON"},
                                    {"", "JSON"}}) {
    INFO(json);
    CheckRefused(FromJson(Message::kAttrValue, json), ErrorKind::kBadEdit, words);
  }
}

TEST_CASE("a field without a name is refused by text and JSON, not dropped") {
  const std::string node = AttrEntry("a", Varint(77, 1));
  CheckRefused(ToText(Message::kNodeDef, node), ErrorKind::kBadFile, "field number 77");
  CheckRefused(ToJson(Message::kNodeDef, node), ErrorKind::kBadFile, "field number 77");
}

}  // namespace
}  // namespace phasor::tf
