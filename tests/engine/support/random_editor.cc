#include "tests/engine/support/random_editor.h"

#include <algorithm>
#include <array>

#include "engine/questions/describe.h"
#include "engine/questions/structure.h"

namespace phasor::testing {

using std::format;

std::string RandomEditor::AnyName() { return format("n{}", Below(names_)); }

std::string RandomEditor::Node() { return nodes_.empty() || OneIn(40) ? AnyName() : Pick(nodes_); }

std::string RandomEditor::Tensor() {
  const std::string node = Node();
  return format("{}:{}", node, OneIn(6) ? 1 : 0);
}

std::string RandomEditor::Function() { return format("f{}", Below(4)); }

std::string RandomEditor::Inputs(std::size_t count) {
  std::string inputs;
  for (std::size_t i = 0; i < count; ++i) inputs += Tensor() + ",";
  return OneIn(6) ? inputs + "^" + Node() : inputs;
}

std::string RandomEditor::Replacement() {
  return signature_.replacements.empty() || OneIn(30) ? Tensor()
                                                      : Pick(signature_.replacements).tensor;
}

std::string RandomEditor::PutNode() {
  const std::string name = AnyName();
  const std::string inputs = Inputs(1 + Below(3));
  switch (Below(nodes_.size() < 3 ? 3 : 14)) {
    case 0:
      return format("{} = Const n={}", name, Below(3));
    case 1:
      return format("{0} = Placeholder; input in{1} {0}:0", name, Below(names_));
    case 2:
      return format("{0} = Placeholder; replacement {0}:0 {1}", name, Tensor());
    case 3:
      return OneIn(3) ? name + " = Placeholder" : format("{} = {}({})", name, Function(), inputs);
    case 4:
      return format("{} = PartitionedCall({}) f=@{}", name, inputs, Function());
    case 5:
      return format("{} = {}({})", name, OneIn(2) ? "Merge" : "NextIteration", inputs);
    default:
      return format("{} = {}({})", name, Pick(std::array{"AddN", "Mul", "Switch"}), inputs);
  }
}

std::string RandomEditor::PutLoop() {
  const std::array names = {AnyName(), AnyName(), AnyName()};
  const std::array inputs = {Tensor(), Inputs(1)};
  return format("{0} = Merge({3}, {2}); {1} = Mul({0}, {4}); {2} = NextIteration({1})", names[0],
                names[1], names[2], inputs[0], inputs[1]);
}

std::string RandomEditor::PutTable() {
  const std::array names = {AnyName(), AnyName()};
  const std::string source = OneIn(2) ? Replacement() : Tensor();
  const std::string control = OneIn(4) ? "^" + Node() : "";
  const std::string function = Function();
  const std::string initializer =
      OneIn(3) ? format(
                     "{1} = StatefulPartitionedCall({2}, {0}, {3}) Tin=[string,resource] f=@{4};"
                     "initializer {1}{5}",
                     names[0], names[1], source, control, function, OneIn(2) ? ":0" : "")
               : format("{1} = InitializeTableV2({0}, {2}, {3}); initializer {1}", names[0],
                        names[1], source, control);
  return format("{} = HashTableV2; {}", names[0], initializer);
}

std::string RandomEditor::PutFunction() {
  const std::string name = Function();
  if (OneIn(6)) return "undef " + name;
  const std::array<std::string, 6> ops = {"Neg(a)",      "Abs(a)",
                                          "Neg(a)",      "PartitionedCall(a) f=@" + Function(),
                                          "Placeholder", OneIn(3) ? "HashTableV2" : "Exp(a)"};
  const std::array body = {Pick(ops), Pick(ops)};
  return format("def {} {{p = {} | q = {} | return p}}", name, body[0], body[1]);
}

std::string RandomEditor::Rewire(Engine& engine) {
  const std::string to = Node();
  const Result<NodeDescription> described = Attempt([&] { return DescribeNode(engine, to); });
  tf::NodeParts parts;
  if (described) tf::SplitNode(described->node_def, parts);
  const std::string from = OneIn(5) ? "^" + Node() : Tensor();
  switch (Below(4)) {
    case 0:
      return format("connect {} {}", from, to);
    case 1:
      return format("connect {} {} {}", from, to, Below(2));
    default:
      return format("disconnect {} {}", parts.inputs.empty() ? from : Pick(parts.inputs), to);
  }
}

std::string RandomEditor::Declaration() {
  const std::array tensors = {Tensor(), Tensor(), Tensor()};
  const std::string second = OneIn(3) ? tensors[2] : "";
  switch (Below(10)) {
    case 0:
      return format("input in{} {} {}", Below(names_), tensors[0], second);
    case 1:
      return format("output out{} {} {}", Below(3), tensors[0], second);
    case 2:
      return OneIn(4) ? "initializer " + Node() : "capture " + tensors[0];
    case 3:
      return format("digest {} {}", tensors[0], Below(2));
    case 4:
      return OneIn(2) ? "function_graph" : "retract function_graph";
    default:
      return format("replacement {} {} {} {}", tensors[0], tensors[1], second,
                    OneIn(3) ? "as mean" : "");
  }
}

std::string RandomEditor::Retraction() {
  std::vector<std::string> entries = {"input missing"};
  for (const auto& entry : signature_.inputs) entries.push_back("input " + entry.name);
  for (const auto& entry : signature_.outputs) entries.push_back("output " + entry.name);
  for (const auto& entry : signature_.replacements)
    entries.push_back("replacement " + entry.tensor);
  for (const auto& name : signature_.table_initializers) entries.push_back("initializer " + name);
  for (const auto& tensor : signature_.captures) entries.push_back("capture " + tensor);
  for (const auto& entry : signature_.digests) entries.push_back("digest " + entry.tensor);
  return "retract " + Pick(entries);
}

std::string RandomEditor::Progress() {
  if (OneIn(8)) return OneIn(5) ? "reset all" : "reset " + Replacement();
  std::string text = "replace " + Replacement();
  if (OneIn(4)) text += " " + Replacement();
  if (OneIn(2)) text += format(" = {}", Below(2));
  return OneIn(3) ? text + " force" : text;
}

std::string RandomEditor::Cut(Engine& engine) {
  const TopologyView view = TopologyView::Make(engine, {});
  std::vector<std::string> cut = {Node()};
  for (std::size_t i = 0; i < cut.size(); ++i) {
    for (const std::string_view reader : view.NeighborsOf(cut[i]).value_or(Neighbors{}).fanout) {
      if (std::ranges::count(cut, reader) == 0) cut.emplace_back(reader);
    }
  }
  std::string batch;
  for (const std::string& node : cut) batch += format("remove {}; ", node);
  while (OneIn(2)) batch += (OneIn(5) ? "undef " + Function() : Retraction()) + "; ";
  return batch;
}

std::string RandomEditor::NextBatch(Engine& engine) {
  const std::vector<std::string_view> order = GetOrder(engine);
  nodes_.assign(order.begin(), order.end());
  std::ranges::sort(nodes_);
  signature_ = GetSignature(engine);
  if (OneIn(20)) return Cut(engine);
  std::string batch;
  do {
    const std::size_t choice = Below(100);
    batch += choice < 22   ? PutNode()
             : choice < 26 ? PutLoop()
             : choice < 29 ? PutTable()
             : choice < 34 ? PutFunction()
             : choice < 52 ? Rewire(engine)
             : choice < 62 ? "remove " + Node()
             : choice < 69 ? Declaration()
             : choice < 82 ? Retraction()
                           : Progress();
    batch += "; ";
  } while (OneIn(3));
  return batch;
}

}  // namespace phasor::testing
