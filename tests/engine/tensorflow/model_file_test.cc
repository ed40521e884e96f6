#include "engine/tensorflow/model_file.h"

#include <boost/algorithm/string/replace.hpp>
#include <boost/locale/encoding_utf.hpp>
#include <random>

#include "engine/tensorflow/canonical.h"
#include "engine/tensorflow/function_def.h"
#include "tests/engine/tensorflow/fixtures.h"

namespace phasor::tf {
namespace {

using namespace std::string_literals;
using Names = std::vector<std::string>;

Message MessageOf(Container container) {
  if (container == Container::kGraphDef) return Message::kGraphDef;
  return container == Container::kMetaGraphDef ? Message::kMetaGraphDef : Message::kSavedModel;
}

std::string TextOf(Container container) {
  if (container == Container::kGraphDef) return std::string(kGraphText);
  return container == Container::kMetaGraphDef ? MetaGraphText() : SavedModelText();
}

/// Takes the file apart as loading does, and gives the canonical form of its export.
std::string Reassembled(std::string_view bytes, const ModelChoice& choice = {}) {
  const ModelFile file = OrRefuse(ReadModelFile(bytes, choice));
  const Envelope envelope = Envelope::Decode(file.envelope.Encode());
  std::string graph;
  std::string scratch;
  NodeParts parts;
  for (const std::string_view node : file.nodes) {
    SplitNode(node, parts);
    std::string joined;
    JoinNode(parts.name, {parts.definition.op, CanonicalDetails(parts.definition.details, scratch)},
             parts.inputs, joined);
    graph += Bytes(1, joined);
  }
  for (const std::string_view function : file.functions) {
    const std::string canonical = CanonicalFunction(function);
    ParseFunction(canonical);
    graph += Bytes(2, Bytes(1, canonical));
  }
  return Canonical(MessageOf(envelope.container),
                   Wrap(graph + envelope.graph_rest, envelope, envelope.container));
}

void CheckBadFile(std::string_view bytes, std::string_view words, const ModelChoice& choice = {}) {
  CheckRefused(ReadModelFile(bytes, choice), ErrorKind::kBadFile, words);
}

ServingSignature SignatureOf(std::string_view bytes, const ModelChoice& choice = {}) {
  return OrRefuse(ReadModelFile(bytes, choice)).signature.value_or(ServingSignature());
}

std::string ManyNodes(int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += std::format("node {{ name: 'n{}' op: 'NoOp' }};\n", i);
  return text;
}

TEST_CASE("every container loads the same however it was saved") {
  const auto container =
      GENERATE(Container::kGraphDef, Container::kMetaGraphDef, Container::kSavedModel);
  const std::string text = TextOf(container);
  const std::string binary = Binary(MessageOf(container), text);
  const std::string expected = Canonical(MessageOf(container), binary);

  const ModelFile file = OrRefuse(ReadModelFile(binary, {}));
  CHECK(file.envelope.container == container);
  CHECK(file.nodes.size() == 2);
  CHECK(file.functions.size() == 1);
  CHECK(Summarize(file.envelope).producer == 1882);

  std::string little = "\xFF\xFE";
  std::string big = "\xFE\xFF";
  for (const char16_t unit : boost::locale::conv::utf_to_utf<char16_t>(text)) {
    little += {static_cast<char>(unit), static_cast<char>(unit >> 8)};
    big += {static_cast<char>(unit >> 8), static_cast<char>(unit)};
  }
  for (const std::string& saved :
       {binary, text, "\xEF\xBB\xBF" + text, boost::replace_all_copy(text, "\n", "\r\n"),
        boost::replace_all_copy("# it's old\n" + text, "\n", "\r"), "# mixed\r" + text,
        "\n\n# caf\xE9 \x1B[0m\n" + text + "# the end", little, big,
        OrRefuse(ToText(MessageOf(container), binary))}) {
    CHECK(Reassembled(saved) == expected);
  }
}

TEST_CASE("a GraphDef loads from its JSON form") {
  const std::string binary = Binary(Message::kGraphDef, kGraphText);
  const std::string json = OrRefuse(ToJson(Message::kGraphDef, binary));
  CHECK(Reassembled(json) == Canonical(Message::kGraphDef, binary));
  CheckBadFile(json.substr(0, json.size() / 2), "truncated");
  CheckBadFile("{\"node\": [\n  {\"name\" 1}]}", "line 2, column 11");
  CheckBadFile(R"({"nodes": []})", "nodes");
  CheckBadFile(R"({"inputs": {}})", "--signature");
}

TEST_CASE("small and odd files are told apart") {
  for (const char* text :
       {"versions { producer: 1 }", "versions {}", "library {}", "node { name: 'a' }",
        "node { name: 'TFL3' op: 'NoOp' }", "library { function { signature { name: 'f' } } }"}) {
    INFO(text);
    const std::string binary = Binary(Message::kGraphDef, text);
    CHECK(OrRefuse(ReadModelFile(binary, {})).envelope.container == Container::kGraphDef);
    CHECK(Reassembled(binary) == binary);
  }
  const std::string meta =
      Binary(Message::kMetaGraphDef, "graph_def { node { name: 'a' op: 'B' } }");
  CHECK(OrRefuse(ReadModelFile(meta, {})).envelope.container == Container::kMetaGraphDef);
  CHECK(OrRefuse(ReadModelFile(Bytes(2, meta), {})).envelope.container == Container::kSavedModel);

  const std::string newer =
      Bytes(1, Bytes(1, "a") + Bytes(2, "NoOp") + Varint(50, 1)) + Bytes(60, "x") + Varint(61, 2);
  CHECK(Reassembled(newer) == newer);
  CHECK(Envelope().Encode().empty());
}

TEST_CASE("a carriage return in a string is not a line end") {
  CHECK(Reassembled("# \"\rnode { name: 'a#\r' } # '\rnode { name: 'b' }") ==
        Bytes(1, Bytes(1, "a#\r")) + Bytes(1, Bytes(1, "b")));
}

TEST_CASE("names may hold control characters") {
  const std::string node = Bytes(1, Bytes(1, "\1a") + Bytes(2, "\n\2\b\1") + Bytes(3, "\0"s));
  const std::string library = Bytes(2, Bytes(1, Bytes(1, Bytes(1, "\2f"))));
  for (const std::string& graph : {node, node + node, node + library, library}) {
    CHECK(OrRefuse(ReadModelFile(graph, {})).envelope.container == Container::kGraphDef);
    CHECK(Reassembled(graph) == graph);
  }
}

TEST_CASE("tags choose a meta graph, and the others are kept") {
  const std::string text = "meta_graphs {" + MetaGraphText("'train'") + "} meta_graphs {" +
                           MetaGraphText("'serve', 'gpu'") + "} meta_graphs {" + MetaGraphText() +
                           "}";
  const std::string binary = Binary(Message::kSavedModel, text);
  const auto tags = [&](const Names& wanted) {
    CHECK(Reassembled(binary, {wanted}) == Canonical(Message::kSavedModel, binary));
    return Summarize(OrRefuse(ReadModelFile(binary, {wanted})).envelope).tags;
  };
  CHECK(tags({}) == Names{"serve"});
  CHECK(tags({"train"}) == Names{"train"});
  CHECK(tags({"gpu", "serve"}) == Names{"serve", "gpu"});
  CHECK(tags({"gpu"}) == Names{"serve", "gpu"});
  CheckBadFile(binary, "'train', 'serve,gpu', 'serve'", {{"tpu"}});
  CheckBadFile(kGraphText, "no tags", {{"serve"}});
}

TEST_CASE("a signature is chosen, and its tensors are spelled out") {
  const ServingSignature serving = SignatureOf(SavedModelText());
  CHECK(serving.key == "serving_default");
  CHECK(serving.inputs.at(0).tensors == Names{"x:0"});
  CHECK(SignatureOf(SavedModelText(), {{}, "other"}).outputs.at(0).name == "same");
  CheckBadFile(SavedModelText(), "one of: other, serving_default", {{}, "nope"});
  CHECK_FALSE(
      OrRefuse(ReadModelFile("graph_def {} signature_def { key: '__init' }", {})).signature);

  const ServingSignature first = SignatureOf(R"(
      graph_def {}
      signature_def { key: "z" }
      signature_def { key: "b" value {
        inputs { key: "sparse" value { coo_sparse {
          values_tensor_name: "v" indices_tensor_name: "i:1" dense_shape_tensor_name: "s:0" } } }
        inputs { key: "ragged" value { composite_tensor {
          components [{ name: "values:0" }, { name: "splits:0" }] } } } } }
      asset_file_def { tensor_info { name: "new:0" } }
      collection_def { key: "saved_model_assets" value { any_list { value {
        [type.googleapis.com/tensorflow.AssetFileDef] { tensor_info { name: "old" } } } } } })");
  CHECK(first.key == "b");
  CHECK(first.inputs.at(0).tensors == Names{"values:0", "splits:0"});
  CHECK(first.inputs.at(1).tensors == Names{"i:1", "v:0", "s:0"});
  CHECK(first.asset_tensors == Names{"new:0", "old:0"});
}

TEST_CASE("other files are named for what they are") {
  CheckBadFile("", "empty");
  CheckBadFile("\xEF\xBB\xBF \r\n# nothing\n", "empty");
  CheckBadFile("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n", "LFS");
  CheckBadFile("model_checkpoint_path: \"model.ckpt-1\"\n", "checkpoint");
  CheckBadFile("\0\0\6\b\1\x1A\2\b\1\x57\xFB\x80\x8B\x24\x75\x47\xDB"s, "part of a checkpoint");
  CheckBadFile("\0\0\x80\x3F\0\0\0\x40"s, "checkpoint's data");
  CheckBadFile(Varint(1, 8) + Bytes(2, "pytorch") + Bytes(7, Bytes(2, "g")) + Bytes(8, ""), "ONNX");
  CheckBadFile(Varint(1, 8) + Bytes(7, Bytes(2, "g")), "ONNX");
  CheckBadFile("\x1C\0\0\0TFL3\0\0"s, "TFLite");
  CheckBadFile("\x89HDF\r\n\x1A\n\0\0"s, "Keras");
  CheckBadFile("PK\3\4\x14\0\0\0metadata.json"s, "Keras");
  CheckBadFile("\x1F\x8B\b\0\0\0"s, "gzip");
  CheckBadFile("\n<!DOCTYPE html>\n<html>", "HTML");
  CheckBadFile("Dear reader,", "not a GraphDef");
}

TEST_CASE("errors give their place") {
  CheckBadFile("node {\n\tname: \"é\" op: 3\n}\n", "line 2, column 16");
  CheckBadFile("node {\n  name: \"a\"\n", "truncated");
  CheckBadFile("node {\n  name: \"a", "truncated");
  CheckBadFile("node {\n  na", "truncated");
  CheckBadFile("meta_graphs { graph_def {\n" + ManyNodes(5000) + "}", "truncated");
  CheckBadFile("node { name: 'caf\xE9' }", "line 1, column 18: the text is not UTF-8");
  CheckBadFile("graph_def {\n" + ManyNodes(5000) + "node { op: 3 }\n}", "line 5002, column 12");
  const std::string node = Bytes(1, Bytes(1, "a") + Bytes(2, "NoOp"));
  CheckBadFile(node + node + "\7\7", "at byte 22");
}

TEST_CASE("long text, which is converted in batches, gives the same bytes as short text") {
  const std::string text =
      "saved_model_schema_version: 1 meta_graphs: { # not graph_def {\n"
      "meta_info_def < tags: '}' > graph_def {" +
      ManyNodes(5000) + std::string(kGraphText) + "}, saver_def {} }";
  const std::string expected = Canonical(Message::kSavedModel, Binary(Message::kSavedModel, text));
  CHECK((Reassembled(text) == expected));
  CHECK((Reassembled(OrRefuse(ToText(Message::kSavedModel, expected))) == expected));
}

TEST_CASE("deep nesting in text or JSON is too large") {
  std::string text = "node { experimental_type {";
  std::string json = R"({"node": [{"experimentalType": )";
  for (int i = 0; i < 10'000; ++i) {
    text += " args {";
    json += R"({"args": [)";
  }
  CheckRefused(ReadModelFile(text, {}), ErrorKind::kTooLarge, "nested");
  CheckRefused(ReadModelFile(json, {}), ErrorKind::kTooLarge, "nested");
}

TEST_CASE("a binary file cut inside any field is called truncated") {
  const auto container =
      GENERATE(Container::kGraphDef, Container::kMetaGraphDef, Container::kSavedModel);
  const std::string whole = Binary(MessageOf(container), TextOf(container));
  for (const wire::Field& field : wire::Fields(whole)) {
    const std::size_t start = field.raw.data() - whole.data();
    for (std::size_t size = start + 1; size < start + field.raw.size(); ++size) {
      INFO(size);
      CheckBadFile(whole.substr(0, size), "truncated");
    }
  }
}

TEST_CASE("a text file cut inside its outermost field is called truncated") {
  const std::string whole = SavedModelText();
  for (std::size_t size = whole.find('{'); size <= whole.rfind('}'); ++size) {
    INFO(size);
    CheckBadFile(whole.substr(0, size), "truncated");
  }
}

TEST_CASE("a corrupted file is refused in valid words, or loses nothing") {
  const std::string binary =
      Canonical(Message::kSavedModel, Binary(Message::kSavedModel, SavedModelText()));
  const std::string json =
      OrRefuse(ToJson(Message::kGraphDef, Binary(Message::kGraphDef, kGraphText)));
  std::mt19937 random(7);
  for (const std::string& whole : {binary, SavedModelText(), json}) {
    int refused = 0;
    for (int round = 0; round < 1000; ++round) {
      std::string bytes = whole;
      for (int i = 0; i <= round % 3; ++i)
        bytes[random() % bytes.size()] = static_cast<char>(random());
      INFO("round " << round);
      const Result<std::string> result = Attempt([&] { return Reassembled(bytes); });
      if (!result) {
        ++refused;
        REQUIRE(wire::IsUtf8(result.error().message));
        continue;
      }
      const ModelFile file = OrRefuse(ReadModelFile(bytes, {}));
      REQUIRE(*result == Canonical(MessageOf(file.envelope.container),
                                   file.converted ? *file.converted : bytes));
    }
    CHECK(refused > 0);
    CHECK(refused < 1000);
  }
}

}  // namespace
}  // namespace phasor::tf
