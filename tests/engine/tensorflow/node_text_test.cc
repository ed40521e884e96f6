// The short cuts for nodes in the text and JSON forms, against libprotobuf alone.
#include <format>
#include <random>

#include "engine/tensorflow/canonical.h"
#include "engine/tensorflow/reflection.h"
#include "engine/tensorflow/text_reader.h"
#include "tests/engine/tensorflow/fixtures.h"

namespace phasor::tf {
namespace {

constexpr std::string_view kFields[] = {
    R"(name: "a/b")",
    R"(name: "")",
    R"(name: "é")",
    R"(name: "a" "b")",
    R"(name: 'q"')",
    R"(op: "Add")",
    R"(op:"it's")",
    R"(op: "Add";)",
    R"(input: "^a")",
    R"(input: "a:1")",
    R"(input: "")",
    R"(input: "}\\")",
    R"(input: "\"{")",
    R"(input: ["x", "y"])",
    R"(device: "# ?")",
    R"(device: "")",
    "# op: \"no\" }\n",
    R"(attr { key: "T" value { type: DT_FLOAT } })",
    R"(attr { key: "T" value { i: 1 } })",
    R"(attr { key: "N" value { s: "}\377\"" } })",
    R"(attr: { key: "_a" value {} })",
    R"(attr { key: "é" value { func { name: "f" attr { key: "k" value { f: -0.0 } } } } })",
    R"(attr < key: "a" >)",
    R"(experimental_debug_info { original_node_names: "o" })",
    "experimental_type {}"};

std::string RandomNode(std::mt19937& random) {
  std::string text = "node {";
  for (auto count = random() % 5; count > 0; --count) {
    text.append(random() % 2 == 0 ? "\n  " : "").append(kFields[random() % std::size(kFields)]);
  }
  return text + std::array{"}", "\n}\n", "},", "} # {\n"}[random() % 4];
}

/// Binary, with nodes of every kind that kFields can make, and enough for several batches.
std::string RandomGraph() {
  std::mt19937 random(1);
  std::string graph;
  for (int i = 0; i < 5000; ++i) {
    std::string node;
    if (!reflection::ParseText(TypeOf(Message::kGraphDef), RandomNode(random), node)) graph += node;
  }
  return Canonical(Message::kGraphDef, graph + Binary(Message::kGraphDef, kGraphText));
}

TEST_CASE("nodes in text are read, or refused, as libprotobuf does") {
  std::mt19937 random(1);
  int read = 0;
  for (int i = 0; i < 5000; ++i) {
    std::string text = RandomNode(random);
    text += RandomNode(random);
    if (i % 4 == 0) text[5 + random() % (text.size() - 5)] = "{}<>\"'\\:# \n,x"[random() % 13];
    INFO(text);
    std::string expected;
    const bool valid = !reflection::ParseText(TypeOf(Message::kGraphDef), text, expected);
    const auto canonical = [](const std::string& bytes) {
      return Canonical(Message::kGraphDef, bytes);
    };
    const auto theirs = Attempt([&] { return canonical(expected); });
    const auto ours = Attempt([&] { return canonical(ConvertText(text).bytes); });
    REQUIRE(ours.has_value() == (valid && theirs.has_value()));
    if (!ours) continue;
    REQUIRE(*ours == *theirs);
    ++read;
  }
  CHECK(read > 1000);
}

TEST_CASE("nodes are printed as libprotobuf prints them") {
  const std::string graph = RandomGraph();
  std::string expected;
  reflection::PrintText(TypeOf(Message::kGraphDef), graph, 0, expected);
  CHECK(OrRefuse(ToText(Message::kGraphDef, graph)).compare(expected) == 0);
}

TEST_CASE("long bytes have the JSON that libprotobuf would print") {
  std::string node;
  for (const std::size_t size : {70'000, 70'001, 70'002, 10}) {
    std::string bytes;
    for (std::size_t i = 0; i < size; ++i) bytes += static_cast<char>(i * size % 251);
    node += AttrEntry(std::format("text{}", size), Bytes(2, bytes));
    node += AttrEntry(std::format("tensor{}", size), Bytes(8, Bytes(4, bytes)));
  }
  node = Canonical(Message::kNodeDef, node);
  const bool same = OrRefuse(ToJson(Message::kNodeDef, node)) ==
                    reflection::PrintJson(TypeOf(Message::kNodeDef), node).value();
  CHECK(same);
}

TEST_CASE("many nodes get the JSON that each gets alone, beside one that has none") {
  const std::string graph = RandomGraph();
  std::vector<std::string_view> nodes;
  for (const wire::Field& field : wire::Fields(graph)) {
    if (field.IsBytes(1)) nodes.push_back(field.bytes);
  }
  const std::string odd = AttrEntry("a", Varint(77, 1));
  nodes.push_back(odd);
  const auto converted = NodesToJson(nodes);
  REQUIRE(converted.size() == nodes.size());
  for (std::size_t i = 0; i + 1 < nodes.size(); ++i) {
    REQUIRE(OrRefuse(converted[i]) == OrRefuse(NodesToJson({&nodes[i], 1}).front()));
    REQUIRE(OrRefuse(FromJson(Message::kNodeDef, *converted[i])) ==
            OrRefuse(FromJson(Message::kNodeDef, OrRefuse(ToJson(Message::kNodeDef, nodes[i])))));
  }
  CheckRefused(converted.back(), ErrorKind::kBadFile, "field number 77");
}

}  // namespace
}  // namespace phasor::tf
