#include "tests/engine/support/notation.h"

#include <algorithm>
#include <stdexcept>

#include "engine/tensorflow/fields.h"
#include "engine/tensorflow/make_attr.h"
#include "engine/tensorflow/wire.h"
#include "text/format.h"

namespace phasor::testing {
namespace {

using Words = std::vector<std::string>;

Words SplitAtAny(std::string_view text, std::string_view separators) {
  Words parts;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find_first_of(separators, start), text.size());
    if (end > start) parts.emplace_back(text.substr(start, end - start));
    start = end + 1;
  }
  return parts;
}

std::string Field(std::uint32_t number, std::string_view bytes) {
  std::string out;
  tf::wire::AppendBytesField(number, bytes, out);
  return out;
}

NodeSketch ParseNode(std::string_view text) {
  const std::size_t open = text.find('(');
  const std::size_t close = text.find(')');
  const bool has_inputs = open != std::string_view::npos;
  const Words head = SplitAtAny(text.substr(0, open), " ");
  NodeSketch node = {head.at(0), head.at(2)};
  if (has_inputs) node.inputs = SplitAtAny(text.substr(open + 1, close - open - 1), ", ");
  for (const std::string& attr :
       has_inputs ? SplitAtAny(text.substr(close + 1), " ") : Words(head.begin() + 3, head.end())) {
    node.attrs[attr.substr(0, attr.find('='))] = attr.substr(attr.find('=') + 1);
  }
  return node;
}

tf::DataType ParseType(const std::string& name) {
  static const std::map<std::string, tf::DataType> kTypes = {
      {"float", tf::DataType::kFloat},   {"int32", tf::DataType::kInt32},
      {"int64", tf::DataType::kInt64},   {"bool", tf::DataType::kBool},
      {"string", tf::DataType::kString}, {"resource", tf::DataType::kResource}};
  return kTypes.at(name);
}

std::string EncodeAttr(const std::string& value) {
  if (value.starts_with("@[")) {
    std::string list;
    for (const std::string& name : SplitAtAny(value, "@[,]")) {
      list += Field(tf::ListField::kFunction, Field(tf::NameAttrListField::kName, name));
    }
    return Field(tf::AttrValueField::kList, list);
  }
  if (value.starts_with('@')) {
    return Field(tf::AttrValueField::kFunction,
                 Field(tf::NameAttrListField::kName, value.substr(1)));
  }
  if (value.starts_with('[')) {
    std::vector<tf::DataType> types;
    for (const std::string& name : SplitAtAny(value, "[,]")) types.push_back(ParseType(name));
    return tf::TypeListAttr(types);
  }
  if (value.starts_with('"')) return tf::StringAttr(value.substr(1, value.size() - 2));
  if (value == "true" || value == "false") return tf::BoolAttr(value == "true");
  if (value.find_first_not_of("-0123456789") == std::string::npos) {
    return tf::IntAttr(std::stoll(value));
  }
  return tf::TypeAttr(ParseType(value));
}

std::string EncodeNode(const NodeSketch& node) {
  std::string bytes = Field(tf::NodeField::kName, node.name) + Field(tf::NodeField::kOp, node.op);
  for (const std::string& input : node.inputs) bytes += Field(tf::NodeField::kInput, input);
  for (const auto& [name, value] : node.attrs) {
    bytes += Field(tf::NodeField::kAttr, Field(1, name) + Field(2, EncodeAttr(value)));
  }
  return bytes;
}

std::string EncodeFunction(const Statement& def) {
  const auto arg = [](std::uint32_t number, const std::string& name) {
    std::string bytes = Field(tf::ArgField::kName, name);
    tf::wire::AppendVarintField(tf::ArgField::kType, 1, bytes);
    return Field(number, bytes);
  };
  const auto tensor = [](const std::string& name) {
    const bool as_is = name == "a" || name.find_first_of("^:") != std::string::npos;
    return as_is ? name : name + ":output:0";
  };
  std::string signature = Field(tf::OpField::kName, def.words[0]) + arg(tf::OpField::kInput, "a");
  std::string body;
  for (NodeSketch node : def.nodes) {
    std::ranges::transform(node.inputs, node.inputs.begin(), tensor);
    body += Field(tf::FunctionField::kNode, EncodeNode(node));
  }
  for (std::size_t i = 1; i < def.words.size(); ++i) {
    const std::string name = "result" + std::to_string(i);
    signature += arg(tf::OpField::kOutput, name);
    body += Field(tf::FunctionField::kReturn, Field(1, name) + Field(2, tensor(def.words[i])));
  }
  return Field(tf::FunctionField::kSignature, signature) + body;
}

Statement ParseFunction(std::string_view text) {
  const std::size_t open = text.find('{');
  Statement def = {"def", {SplitAtAny(text.substr(0, open), " ").at(1)}};
  for (const std::string& line : SplitAtAny(text.substr(open), "{|}")) {
    const Words words = SplitAtAny(line, " ");
    if (words.empty()) continue;
    if (words[0] == "return") {
      def.words.insert(def.words.end(), words.begin() + 1, words.end());
    } else {
      def.nodes.push_back(ParseNode(line));
    }
  }
  return def;
}

void AddDeclaration(const Statement& statement, Batch& batch) {
  const auto& [verb, words, nodes] = statement;
  Signature signature;
  if (verb == "input" || verb == "output") {
    const NamedTensors entry = {words.at(0), Words(words.begin() + 1, words.end())};
    (verb == "input" ? signature.inputs : signature.outputs).push_back(entry);
  } else if (verb == "replacement") {
    signature.replacements.push_back(ParseReplacement(statement));
  } else if (verb == "initializer") {
    signature.table_initializers = words;
  } else if (verb == "capture") {
    signature.captures = words;
  } else if (verb == "digest") {
    signature.digests.push_back({words.at(0), Join(std::span(words).subspan(1), " ")});
  } else if (verb == "function_graph") {
    signature.function_graph = true;
  } else {
    throw std::invalid_argument("no such statement: " + verb);
  }
  batch.Declare(signature, EntrySource::kDeclared);
}

void AddRetraction(const Words& words, Batch& batch) {
  Retraction retraction = {.function_graph = words.at(0) == "function_graph"};
  const std::map<std::string, Words*> lists = {
      {"input", &retraction.inputs},     {"output", &retraction.outputs},
      {"capture", &retraction.captures}, {"replacement", &retraction.replacements},
      {"digest", &retraction.digests},   {"initializer", &retraction.table_initializers}};
  if (!retraction.function_graph) lists.at(words[0])->push_back(words.at(1));
  batch.Retract(retraction, EntrySource::kDeclared);
}

void Add(const Statement& statement, Batch& batch) {
  const auto& [verb, words, nodes] = statement;
  if (verb == "put") return batch.Put(EncodeNode(nodes.front()));
  if (verb == "remove") return batch.Remove(words.at(0));
  if (verb == "connect" && words.size() == 2) return batch.Connect(words[0], words[1]);
  if (verb == "connect") return batch.Connect(words.at(0), words.at(1), std::stoul(words.at(2)));
  if (verb == "disconnect") return batch.Disconnect(words.at(0), words.at(1));
  if (verb == "def") return batch.PutFunction(EncodeFunction(statement));
  if (verb == "undef") return batch.RemoveFunction(words.at(0));
  if (verb == "retract") return AddRetraction(words, batch);
  if (verb == "replace") return batch.MarkReplaced(ParseReplace(statement));
  if (verb == "reset") return words.at(0) == "all" ? batch.ResetAll() : batch.Reset(words[0]);
  if (verb == "expect") return batch.ExpectRevision(std::stoull(words.at(0)));
  AddDeclaration(statement, batch);
}

}  // namespace

std::vector<Statement> ParseStatements(std::string_view text) {
  std::vector<Statement> statements;
  for (const std::string& line : SplitAtAny(text, ";\n")) {
    const Words words = SplitAtAny(line, " ");
    if (words.empty()) continue;
    if (words.size() > 1 && words[1] == "=") {
      statements.push_back({"put", {}, {ParseNode(line)}});
    } else if (words[0] == "def") {
      statements.push_back(ParseFunction(line));
    } else {
      statements.push_back({words[0], Words(words.begin() + 1, words.end())});
    }
  }
  return statements;
}

Replace ParseReplace(const Statement& statement) {
  Replace replace;
  for (auto word = statement.words.begin(); word != statement.words.end(); ++word) {
    if (*word == "force") {
      replace.force = true;
    } else if (*word == "=") {
      replace.value = *++word;
    } else if (*word == "key") {
      replace.key = *++word;
    } else {
      replace.targets.push_back(*word);
    }
  }
  return replace;
}

ReplacementEntry ParseReplacement(const Statement& statement) {
  const Words& words = statement.words;
  const auto as = std::ranges::find(words, std::string_view("as"));
  return {words.at(0), Words(words.begin() + 1, as), as == words.end() ? "" : words.back()};
}

Batch ToBatch(std::string_view text) {
  Batch batch;
  for (const Statement& statement : ParseStatements(text)) Add(statement, batch);
  return batch;
}

std::string ToGraphDef(std::string_view text) {
  std::string nodes;
  std::string library;
  for (const Statement& statement : ParseStatements(text)) {
    if (statement.verb == "def") {
      library += Field(tf::LibraryField::kFunction, EncodeFunction(statement));
    } else {
      nodes += Field(tf::GraphField::kNode, EncodeNode(statement.nodes.at(0)));
    }
  }
  return library.empty() ? nodes : nodes + Field(tf::GraphField::kLibrary, library);
}

}  // namespace phasor::testing
