#include "bench/shapes.h"

#include <algorithm>
#include <array>
#include <boost/json.hpp>
#include <format>
#include <random>
#include <stdexcept>

#include "engine/tensorflow/constant.h"
#include "engine/tensorflow/fields.h"
#include "engine/tensorflow/make_attr.h"
#include "engine/tensorflow/wire.h"

namespace phasor::bench {
namespace {

namespace json = boost::json;
using std::format;
using Names = std::vector<std::string>;

std::string Field(std::uint32_t number, std::string_view bytes) {
  std::string out;
  tf::wire::AppendBytesField(number, bytes, out);
  return out;
}

std::string Attr(std::string_view name, std::string_view value) {
  return Field(tf::NodeField::kAttr, Field(1, name) + Field(2, value));
}

class Builder {
 public:
  Builder(std::size_t size, std::uint32_t seed) : size_(size), random_(seed) {}

  void Wide() {
    for (std::size_t column = 0; !full(); ++column) {
      std::string x = Input(format("column_{}/values", column));
      for (std::size_t i = 2 + Below(6); i > 0; --i)
        x = Step(format("column_{}/op_{}", column, i), x);
      if (Below(10) != 0) Keep(x);
    }
  }

  void Deep() {
    std::string x = Input("values");
    while (!full()) x = Unary(format("stack/layer_{}", count()), x);
    Keep(x);
  }

  /// Residual blocks with variables, then a gradient and an update for each variable.
  void Layered() {
    std::string x = Input("tokens");
    const std::string rate = Constant("rate");
    std::vector<std::array<std::string, 3>> layers;
    for (std::size_t block = 0; count() * 2 < size_; ++block) {
      std::string y = x;
      for (std::size_t i = 2 + Below(4); i > 0; --i) {
        const std::string scope = format("encoder/block_{}/projection_{}", block, i);
        const std::string weights = Variable(scope + "/weights");
        const std::string read = Add(weights + "/value", "ReadVariableOp", {weights}, dtype_);
        layers.push_back({weights, read, y});
        const std::string product = Add(scope + "/product", "MatMul", {y, read});
        y = Unary(format("{}/activation", scope), product);
      }
      x = Add(format("encoder/block_{}/skip", block), "AddV2", {x, y});
    }
    Keep(x);
    Names updates;
    for (; !layers.empty(); layers.pop_back()) {
      const auto& [weights, read, input] = layers.back();
      const std::string scope = "backward/" + weights;
      const std::string slope = Add(scope + "/slope", "Mul", {x, input});
      const std::string gradient = Add(scope + "/outer", "MatMul", {input, slope});
      x = Add(scope + "/inner", "MatMul", {slope, read});
      updates.push_back(
          "^" + Add(scope + "/apply", "ResourceApplyGradientDescent", {weights, rate, gradient}));
    }
    Add("step", "NoOp", updates, "");
  }

  /// Mostly short edges, some long ones, and a few nodes that a twentieth of all edges leave.
  void Random() {
    Names made = {Input("a"), Input("b"), Input("c"), Input("d")};
    const auto pick = [&] {
      const std::size_t draw = Below(100);
      const std::size_t reach = draw < 3 ? made.size() : std::min<std::size_t>(made.size(), 40);
      return draw >= 95 ? made[Below(4)] : made[made.size() - 1 - Below(reach)];
    };
    while (!full()) {
      Names inputs(1 + Below(3));
      std::ranges::generate(inputs, pick);
      const std::size_t arity = inputs.size();
      if (Below(20) == 0) inputs.push_back("^" + pick());
      const std::string name = format("group_{}/node_{}", count() / 64, count());
      made.push_back(arity == 3 ? Add(name, "AddN", inputs, type_ + Attr("N", tf::IntAttr(3)))
                                : Add(name, arity == 1 ? UnaryOp() : "Maximum", inputs));
      if (Below(100) == 0) Keep(pick());
    }
  }

  void Branchy() {
    Names lanes = {Input("a"), Input("b"), Input("c"), Input("d"), Input("e"), Input("f")};
    while (!full()) {
      const std::size_t lane = Below(lanes.size());
      const std::string scope = format("stage_{}", count());
      const std::string mixed =
          Add(scope + "/mix", "Sub", {lanes[lane], lanes[Below(lanes.size())]});
      lanes[lane] = Control(scope, mixed, 0);
    }
    for (const std::string& lane : lanes) Keep(lane);
  }

  void Fan() {
    const std::string hub = Input("hub");
    Names readers;
    while (!full()) readers.push_back("^" + Unary(format("reader_{}", count()), hub));
    Add("all", "NoOp", readers, "");
  }

  void OneLoop() {
    Keep(Loop("loop", Input("start"), [&](std::string x) {
      while (!full()) x = Unary(format("loop/body_{}", count()), x);
      return x;
    }));
  }

  /// Each function calls the one before.
  void Functions() {
    const std::string x = Input("values");
    std::string arg = Field(tf::ArgField::kName, "x");
    tf::wire::AppendVarintField(tf::ArgField::kType, 1, arg);
    const std::string call = Attr("Tin", types_) + Attr("Tout", types_);
    const auto callee = [](std::size_t i) {
      return Attr("f", Field(tf::AttrValueField::kFunction, Field(1, format("function_{}", i))));
    };
    for (std::size_t i = 0; !full(); ++i) {
      const std::string body = i == 0 ? Node("y", "Identity", {"x"}, type_)
                                      : Node("y", "PartitionedCall", {"x"}, call + callee(i - 1));
      const std::string signature = Field(tf::OpField::kName, format("function_{}", i)) +
                                    Field(tf::OpField::kInput, arg) +
                                    Field(tf::OpField::kOutput, arg + Field(1, "result"));
      result_.functions.push_back(
          Field(tf::FunctionField::kSignature, signature) + Field(tf::FunctionField::kNode, body) +
          Field(tf::FunctionField::kReturn, Field(1, "result") + Field(2, "y:output:0")));
      Add(format("call_{}", i), "PartitionedCall", {x}, call + callee(i));
    }
  }

  /// A megabyte of constants for every two nodes.
  void Weights() {
    std::string x = Input("values");
    std::vector<std::uint32_t> numbers(1 << 18);
    const std::int64_t size = std::ssize(numbers);
    while (!full()) {
      std::ranges::generate(numbers, std::ref(random_));
      std::string tensor;
      tf::wire::AppendVarintField(tf::TensorField::kType, 1, tensor);
      tensor += Field(tf::TensorField::kShape, tf::MakeShape({&size, 1}));
      tensor += Field(tf::TensorField::kContent,
                      {reinterpret_cast<const char*>(numbers.data()), numbers.size() * 4});
      const std::string weights = Add(format("weights_{}", count()), "Const", {},
                                      dtype_ + Attr("value", tf::TensorAttr(tensor)));
      x = Add(format("scaled_{}", count()), "Mul", {x, weights});
    }
  }

  void Pipeline() { Features(false); }
  void SharedPipeline() { Features(true); }

  /// The analyzers of each phase read the sum of the results of the phase before.
  void Phases() {
    constexpr int kAnalyzers = 50;
    std::string sum = Input("values");
    json::array replacements;
    for (std::size_t phase = 0; !full(); ++phase) {
      Names results;
      for (int i = 0; i < kAnalyzers; ++i) {
        results.push_back(Input(format("phase_{}/result_{}", phase, i)));
        replacements.push_back(json::object{{"tensor", results.back() + ":0"},
                                            {"needs", json::array{sum + ":0"}},
                                            {"analyzer", format("analyzer_{}", i)}});
      }
      sum = Add(format("phase_{}/sum", phase), "AddN", results,
                type_ + Attr("N", tf::IntAttr(kAnalyzers)));
    }
    result_.signature["inputs"].emplace_object()["values"] = json::array{"values:0"};
    result_.signature["outputs"].emplace_object()["result"] = json::array{sum + ":0"};
    result_.signature["replacements"] = std::move(replacements);
  }

  Generated Take() { return std::move(result_); }

 private:
  std::size_t count() const { return result_.nodes.size(); }
  bool full() const { return count() >= size_; }
  std::size_t Below(std::size_t n) { return random_() % n; }
  std::string_view UnaryOp() {
    return std::array{"Abs", "Exp", "Identity", "Neg", "Relu", "Sqrt"}[Below(6)];
  }

  static std::string Node(std::string_view name, std::string_view op, const Names& inputs,
                          std::string_view attrs) {
    const std::vector<std::string_view> views(inputs.begin(), inputs.end());
    std::string node;
    tf::JoinNode(name, {op, attrs}, views, node);
    return node;
  }
  std::string Add(const std::string& name, std::string_view op, const Names& inputs,
                  std::optional<std::string_view> attrs = {}) {
    result_.nodes.push_back(Node(name, op, inputs, attrs.value_or(type_)));
    return name;
  }
  std::string Input(const std::string& name) { return Add(name, "Placeholder", {}, dtype_); }
  std::string Constant(const std::string& name, const Names& after = {}) {
    return Add(name, "Const", after, half_);
  }
  std::string Variable(const std::string& name) {
    return Add(
        name, "VarHandleOp", {},
        dtype_ + Attr("shape", tf::ShapeAttr({})) + Attr("shared_name", tf::StringAttr(name)));
  }
  std::string Unary(const std::string& name, const std::string& x) {
    return Add(name, UnaryOp(), {x});
  }
  std::string Step(const std::string& name, const std::string& x) {
    return Below(5) < 2 ? Add(name, "Mul", {x, Constant(name + "/factor")}) : Unary(name, x);
  }
  /// A stateful reader, without which TensorFlow's dead-node pass would take everything.
  void Keep(const std::string& x) {
    const std::int64_t index = kept_++;
    Add(format("fetch_{}", index), "_Retval", {x}, type_ + Attr("index", tf::IntAttr(index)));
  }

  std::string Test(const std::string& scope, const std::string& x) {
    return Add(scope + "/test", "Greater", {x, Constant(scope + "/bound", {"^" + x})});
  }
  std::string Merge(const std::string& name, const Names& pair) {
    return Add(name, "Merge", pair, type_ + Attr("N", tf::IntAttr(2)));
  }
  template <typename Body>
  std::string Loop(const std::string& scope, const std::string& x, const Body& body) {
    const std::string enter =
        Add(scope + "/enter", "Enter", {x}, type_ + Attr("frame_name", tf::StringAttr(scope)));
    const std::string merge = Merge(scope + "/merge", {enter, scope + "/again"});
    const std::string cond = Add(scope + "/cond", "LoopCond", {Test(scope, merge)}, "");
    const std::string fork = Add(scope + "/fork", "Switch", {merge, cond});
    Add(scope + "/again", "NextIteration", {body(fork + ":1")});
    return Add(scope + "/exit", "Exit", {fork});
  }
  std::string Arm(const std::string& scope, const std::string& from, int depth) {
    const std::string x = Add(scope + "/entry", "Identity", {from});
    const std::string y = Add(scope + "/scale", "Mul", {x, Constant(scope + "/factor", {"^" + x})});
    return depth < 2 && Below(3) == 0 ? Control(scope + "/nested", y, depth + 1) : y;
  }
  std::string Control(const std::string& scope, const std::string& x, int depth) {
    if (Below(10) < 3) {
      return Loop(scope, x, [&](const std::string& y) { return Arm(scope + "/body", y, depth); });
    }
    const std::string fork = Add(scope + "/fork", "Switch", {x, Test(scope, x)});
    const Names arms = {Arm(scope + "/no", fork, depth), Arm(scope + "/yes", fork + ":1", depth)};
    if (depth == 0 && Below(10) == 0) Add(scope + "/uneven", "AddV2", {arms[0], x});
    return Merge(scope + "/join", arms);
  }

  json::value& Declare(std::string_view key) {
    const json::value empty = key == "replacements" ? json::value(json::array()) : json::object();
    return result_.signature.emplace(key, empty).first->value();
  }
  std::string Feature(const std::string& name) {
    Declare("inputs").as_object()[name] = json::array{name + ":0"};
    return Input(name);
  }
  std::string Analyzed(const std::string& scope, std::string x) {
    for (int i = 0; i < 6; ++i) x = Step(format("{}/op_{}", scope, i), x);
    const std::string mean = Input(scope + "/mean");
    Declare("replacements")
        .as_array()
        .push_back(json::object{
            {"tensor", mean + ":0"}, {"needs", json::array{x + ":0"}}, {"analyzer", "mean"}});
    return Add(scope + "/centred", "Sub", {x, mean});
  }
  /// If `shared`, every feature feeds one sum, which an analyzer and every output then read.
  void Features(bool shared) {
    Names results;
    while (!full()) {
      const std::string name = format("feature_{}", results.size());
      std::string x = Feature(name);
      for (std::size_t pass = 1 + Below(3); pass > 0; --pass) {
        x = Analyzed(format("{}/pass_{}", name, pass), x);
      }
      results.push_back(x);
    }
    const std::string total =
        shared ? Analyzed("total", Add("sum", "AddN", results,
                                       type_ + Attr("N", tf::IntAttr(std::ssize(results)))))
               : "";
    for (std::size_t i = 0; i < results.size(); ++i) {
      const std::string name = format("feature_{}_out", i);
      shared ? Add(name, "Div", {results[i], total}) : Unary(name, results[i]);
      Declare("outputs").as_object()[name] = json::array{name + ":0"};
    }
  }

  std::size_t size_;
  std::mt19937 random_;
  Generated result_;
  std::int64_t kept_ = 0;
  const std::string type_ = Attr("T", tf::TypeAttr(tf::DataType::kFloat));
  const std::string dtype_ = Attr("dtype", tf::TypeAttr(tf::DataType::kFloat));
  const std::string types_ = tf::TypeListAttr(std::array{tf::DataType::kFloat});
  const std::string half_ =
      dtype_ +
      Attr("value", tf::TensorAttr(OrRefuse(tf::TensorFromJson(tf::DataType::kFloat, "0.5"))));
};

struct Maker {
  Shape shape;
  void (Builder::*make)();
};

constexpr Maker kMakers[] = {
    {{"wide", "many short chains"}, &Builder::Wide},
    {{"deep", "one chain"}, &Builder::Deep},
    {{"layered", "a training graph with variables"}, &Builder::Layered},
    {{"random", "mostly local edges, and a few hubs"}, &Builder::Random},
    {{"branchy", "nested v1 conds and loops"}, &Builder::Branchy},
    {{"fan", "one node that all read, and one that waits for all"}, &Builder::Fan},
    {{"loop", "one v1 loop"}, &Builder::OneLoop},
    {{"functions", "a function for each node, each calling the last"}, &Builder::Functions},
    {{"weights", "half a megabyte of constants a node"}, &Builder::Weights},
    {{"pipeline", "features of 1 to 3 passes, 23 nodes each"}, &Builder::Pipeline},
    {{"shared", "the same, all feeding one node"}, &Builder::SharedPipeline},
    {{"phases", "a chain of phases, each of 50 analyzers and a sum"}, &Builder::Phases},
};

}  // namespace

std::vector<Shape> Shapes() {
  std::vector<Shape> shapes;
  for (const Maker& maker : kMakers) shapes.push_back(maker.shape);
  return shapes;
}

Generated Generate(std::string_view shape, std::size_t size, std::uint32_t seed) {
  for (const Maker& maker : kMakers) {
    if (maker.shape.name != shape) continue;
    Builder builder(size, seed);
    (builder.*maker.make)();
    return builder.Take();
  }
  throw std::invalid_argument(format("there is no shape '{}'", shape));
}

}  // namespace phasor::bench
