#include "tests/engine/lineage/program.h"

#include <algorithm>
#include <array>
#include <format>
#include <sstream>

#include "engine/tensorflow/fields.h"
#include "engine/tensorflow/wire.h"
#include "text/format.h"

namespace phasor::testing {
namespace {

using std::format;

std::string Field(std::uint32_t number, std::string_view bytes) {
  std::string out;
  tf::wire::AppendBytesField(number, bytes, out);
  return out;
}

std::string Entry(std::uint32_t number, std::string_view key, std::string_view value) {
  return Field(number, Field(tf::wire::kMapKey, key) + Field(tf::wire::kMapValue, value));
}

std::string FloatArg(std::uint32_t number, std::string_view name) {
  std::string bytes = Field(tf::ArgField::kName, name);
  tf::wire::AppendVarintField(tf::ArgField::kType, 1, bytes);
  return Field(number, bytes);
}

std::string Attrs(const Op& op, const Spelling& spelling) {
  std::vector<std::string> names;
  names.reserve(op.functions.size());
  for (const int function : op.functions) names.push_back(spelling.Function(function));
  const bool defaults = spelling.with_defaults;
  if (op.type == "PartitionedCall") {
    return format("f=@{} {}", names[0], defaults ? "executor_type=\"\"" : "");
  }
  if (op.type == "If") return format("then_branch=@{} else_branch=@{}", names[0], names[1]);
  if (op.type == "Case") return format("branches=@[{}]", Join(names, ","));
  if (op.type == "While") {
    return format("cond=@{} body=@{} {}", names[0], names[1],
                  defaults ? "parallel_iterations=10" : "");
  }
  return op.type == "MatMul" && defaults ? "transpose_a=false" : "";
}

}  // namespace

void Define(Engine& engine, std::string_view text, std::string_view prefix) {
  std::string head(text.substr(0, text.find('{')));
  std::ranges::replace_if(head, [](char c) { return c == '(' || c == ')' || c == ','; }, ' ');
  std::istringstream words(head);
  std::string word;
  words >> word;
  std::string signature = Field(tf::OpField::kName, word);
  while (words >> word) signature += FloatArg(tf::OpField::kInput, word);

  std::string body;
  std::istringstream lines(
      std::string(text.substr(head.size() + 1, text.size() - head.size() - 2)));
  for (std::string line; std::getline(lines, line, '|');) {
    std::istringstream parts(line);
    parts >> word;
    if (word == "return") {
      for (int i = 0; parts >> word; ++i) {
        signature += FloatArg(tf::OpField::kOutput, format("{}{}", prefix, i));
        body += Entry(tf::FunctionField::kReturn, format("{}{}", prefix, i), word);
      }
    } else if (word == "control") {
      while (parts >> word) body += Entry(tf::FunctionField::kControlReturn, word, word);
    } else {
      const std::string graph = ToGraphDef(line);
      body += Field(tf::FunctionField::kNode, tf::wire::BytesOf(graph, tf::GraphField::kNode));
    }
  }
  Batch batch;
  batch.PutFunction(Field(tf::FunctionField::kSignature, signature) + body);
  OrRefuse(engine.Apply(batch.bytes()));
}

std::string Spelling::Tensor(Ref ref) const {
  return ref.port < 0 ? "^" + Node(ref.op) : format("{}:{}", Node(ref.op), ref.port);
}

Program::Program(std::uint32_t seed) : random(seed), bodies(kFunctions + 1) {
  for (int i = 0; i <= kFunctions; ++i) {
    Body& body = bodies[i];
    body.ops.assign(kWidth, {"Placeholder"});
    const int size = kWidth + (i == kFunctions ? 10 : 4);
    for (int place = kWidth; place < size; ++place) body.ops.push_back(AnyOp(i, place));
    for (int k = 0; k < kWidth; ++k) body.returns.push_back(AnyTensor(size));
    if (Below(2) == 0) body.control_returns.push_back(kWidth + Below(size - kWidth));
  }
}

Ref Program::AnyTensor(int below) {
  const int op = Below(below);
  return {op, op < kWidth ? 0 : Below(kWidth)};
}

Op Program::AnyOp(int body, int place) {
  static constexpr std::array kTypes = {"Const",           "Neg",  "Neg", "MatMul", "IdentityN",
                                        "PartitionedCall", "Call", "If",  "Case",   "While"};
  constexpr std::array kInputs = {0,      1,      1,          2,          kWidth,
                                  kWidth, kWidth, kWidth + 1, kWidth + 1, kWidth};
  constexpr std::array kNamed = {0, 0, 0, 0, 0, 1, 1, 2, 2, 2};
  const int type = Below(body == 0 ? 5 : kTypes.size());
  Op op = {.type = kTypes[type], .n = Below(2)};
  for (int i = 0; i < kInputs[type]; ++i) op.inputs.push_back(AnyTensor(place));
  for (int i = 0; i < kNamed[type]; ++i) op.functions.push_back(Below(body));
  while (place > kWidth && Below(6) == 0) op.inputs.push_back({kWidth + Below(place - kWidth), -1});
  return op;
}

std::vector<Ref> Program::Tensors() const {
  std::vector<Ref> tensors;
  for (int op = 0; op < std::ssize(graph().ops); ++op) {
    const bool several = !graph().ops[op].functions.empty() || graph().ops[op].type == "IdentityN";
    for (int port = 0; port < (several ? kWidth : 1); ++port) tensors.push_back({op, port});
  }
  return tensors;
}

int Program::Redraw(int body) {
  const int place = kWidth + Below(bodies[body].ops.size() - kWidth);
  bodies[body].ops[place] = AnyOp(body, place);
  return place;
}

void Program::Write(Engine& engine, int index, const Spelling& spelling) const {
  const Body& body = bodies[index];
  const bool is_graph = index == kFunctions;
  const auto prefix = format("r{}_", spelling.shift);
  const auto tensor = [&](Ref ref) {
    const bool by_name = !is_graph && ref.port >= 0 && body.ops[ref.op].type == "Call";
    return by_name ? format("{}:{}{}:0", spelling.Node(ref.op), prefix, ref.port)
                   : spelling.Tensor(ref);
  };
  std::vector<std::string> lines;
  std::vector<std::string> arguments;
  for (int place = 0; place < std::ssize(body.ops); ++place) {
    const Op& op = body.ops[place];
    const std::string name = spelling.Node(place);
    if (place < kWidth) {
      arguments.push_back(name);
      if (is_graph) lines.push_back(format("{0} = Placeholder; input in{1} {0}:0", name, place));
      continue;
    }
    std::vector<std::string> inputs(op.inputs.size());
    std::ranges::transform(op.inputs, inputs.begin(), tensor);
    const auto controls = std::ranges::find(op.inputs, -1, &Ref::port) - op.inputs.begin();
    if (spelling.reversed) std::reverse(inputs.begin() + controls, inputs.end());
    lines.push_back(format("{} = {}({}) n={} {} {}", name,
                           op.type == "Call" ? spelling.Function(op.functions[0]) : op.type,
                           Join(inputs, ","), op.n, Attrs(op, spelling),
                           spelling.with_defaults ? "_class=\"loc:@" + name + "\"" : ""));
  }
  if (spelling.reversed) std::ranges::reverse(lines);
  if (is_graph) {
    for (int k = 0; k < kWidth; ++k) {
      lines.push_back(format("output out{} {}", k, tensor(body.returns[k])));
    }
    OrRefuse(engine.Apply(ToBatch(format("{}", Join(lines, ";"))).bytes()));
    return;
  }
  lines.emplace_back("return");
  for (const Ref ref : body.returns) lines.back() += " " + tensor(ref);
  for (const int op : body.control_returns) lines.push_back("control " + spelling.Node(op));
  Define(engine,
         format("{}({}) {{{}}}", spelling.Function(index), Join(arguments, ","), Join(lines, "|")),
         prefix);
}

Engine Program::Build(const Spelling& spelling) const {
  Engine engine;
  for (int i = 0; i <= kFunctions; ++i)
    Write(engine, spelling.reversed ? kFunctions - i : i, spelling);
  return engine;
}

}  // namespace phasor::testing
