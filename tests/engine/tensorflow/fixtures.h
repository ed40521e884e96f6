// Small messages for the tests, written as text or put together field by field.
#pragma once

#include <string>
#include <string_view>

#include "engine/tensorflow/reflection.h"
#include "engine/tensorflow/wire.h"
#include "tests/support/catch.h"

namespace phasor::tf {

/// Encoded by libprotobuf, so map entries are in no particular order.
inline std::string Binary(Message type, std::string_view text) {
  std::string bytes;
  const auto error = reflection::ParseText(TypeOf(type), text, bytes);
  if (error) FAIL(error->message);
  return bytes;
}

inline std::string Bytes(std::uint32_t number, std::string_view bytes) {
  std::string field;
  wire::AppendBytesField(number, bytes, field);
  return field;
}

inline std::string Varint(std::uint32_t number, std::uint64_t value) {
  std::string field;
  wire::AppendVarintField(number, value, field);
  return field;
}

/// An entry of a NodeDef's attributes.
inline std::string AttrEntry(std::string_view name, std::string_view value) {
  return Bytes(5, Bytes(1, name) + Bytes(2, value));
}

template <typename T>
void CheckRefused(const Result<T>& result, ErrorKind kind, std::string_view words) {
  REQUIRE_FALSE(result.has_value());
  INFO(result.error().message);
  INFO("should mention: " << words);
  CHECK(result.error().kind == kind);
  CHECK(result.error().message.find(words) != std::string::npos);
}

inline constexpr std::string_view kGraphText = R"(# A comment with a { brace.
node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
node {
  name: "café" op: "PartitionedCall" input: "x" device: "/cpu:0"
  attr { key: "f" value { func { name: "twice" attr { key: "T" value { type: DT_FLOAT } } } } }
  attr { key: "Tin" value { list { type: [DT_FLOAT] } } }
  attr { key: "config" value { s: "}#\"\377" } }
  experimental_type { type_id: TFT_PRODUCT args { type_id: TFT_TENSOR } }
}
library {
  function {
    signature { name: "twice" input_arg { name: "a" type: DT_FLOAT }
                output_arg { name: "b" type: DT_FLOAT } }
    node_def { name: "sum" op: "AddV2" input: ["a", "a"] }
    ret { key: "b" value: "sum:z:0" }
  }
  gradient { function_name: "twice" gradient_func: "twice" }
}
versions { producer: 1882 }
debug_info {
  files: "model.py"
  frames_by_id { key: 18446744073709551615 value { file_index: 0 line: 3 } }
  frames_by_id { key: 2 value { line: 4 } }
}
)";

inline std::string MetaGraphText(std::string_view tags = R"("serve")") {
  return std::format(
      "meta_info_def {{ tags: [{}] tensorflow_version: '2.9.0' {} }}\n"
      "graph_def {{\n{}}}\n{}",
      tags, "stripped_op_list { op { name: 'Custom' is_stateful: true } }", kGraphText,
      R"(
saver_def { max_to_keep: 5 version: V2 }
signature_def { key: "serving_default" value {
  inputs { key: "in" value { name: "x" } } outputs { key: "out" value { name: "café:0" } } } }
signature_def { key: "other" value { outputs { key: "same" value { name: "x:0" } } } }
signature_def { key: "__saved_model_init_op" value {} }
object_graph_def {
  nodes { children { node_id: 1 local_name: "f" } user_object { identifier: "root" } }
  concrete_functions { key: "twice" value { output_signature { int64_value: -3 } } }
}
)");
}

inline std::string SavedModelText() {
  return "saved_model_schema_version: 1\nmeta_graphs {\n" + MetaGraphText() + "}\n";
}

}  // namespace phasor::tf
