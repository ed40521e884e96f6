#include "tests/engine/deadness/simulation.h"

#include <algorithm>
#include <format>
#include <functional>
#include <map>

#include "engine/graph/names.h"
#include "tests/engine/support/notation.h"

namespace phasor::testing {
namespace {

using Tensors = std::vector<std::string>;

class Generator {
 public:
  explicit Generator(std::mt19937& random) : random_(random) {}

  std::vector<std::string> Branches() && {
    Tensors tensors = {Add("Placeholder()"), Add("_Recv()")};
    Tensors selectors = {Add("Placeholder()"), Add("Placeholder()"), Add("Placeholder()")};
    const std::string index = Add("Placeholder()");
    while (lines_.size() < 36) {
      const std::string a = Pick(tensors);
      const std::string b = Pick(tensors);
      const std::string control = "^" + b.substr(0, b.find(':'));
      const std::size_t sort = Below(12);
      if (sort < 3) {
        const std::string node = Add(std::format("Switch({}, {})", a, Pick(selectors)));
        tensors.insert(tensors.end(), {node, node + ":1"});
      } else if (sort < 4) {
        const std::size_t outputs = 2 + Below(2);
        const std::string node =
            Add(std::format("_SwitchN({}, {}) num_outs={}", a, index, outputs));
        for (std::size_t i = 0; i < outputs; ++i) tensors.push_back(std::format("{}:{}", node, i));
      } else if (sort < 7) {
        tensors.push_back(Add(std::format("Merge({}, {})", a, b)));
      } else if (sort < 8) {
        selectors.push_back(Add(std::format("Identity({}, {})", Pick(selectors), control)));
      } else if (sort < 9) {
        tensors.push_back(
            Add(std::format("Neg({}, ^{})", a, Add("ControlTrigger(" + control + ")"))));
      } else {
        tensors.push_back(Add(std::format("Add({}, {})", a, OneIn(4) ? control : b)));
      }
    }
    return std::move(lines_);
  }

  std::vector<std::string> Loops() && {
    Block({Add("Placeholder()")}, 3, 4);
    return std::move(lines_);
  }

 private:
  std::size_t Below(std::size_t n) { return random_() % n; }
  bool OneIn(std::size_t n) { return Below(n) == 0; }
  std::string Pick(const Tensors& from) {
    return from[from.size() - 1 -
                Below(OneIn(2) ? from.size() : std::min<std::size_t>(from.size(), 3))];
  }
  std::string Add(const std::string& definition, std::string name = "") {
    if (name.empty()) name = std::format("n{}", lines_.size());
    lines_.push_back(name + " = " + definition);
    return name;
  }

  std::string Block(Tensors tensors, int depth, std::size_t length) {
    for (std::size_t i = 0; i < length; ++i) {
      const std::string x = Pick(tensors);
      if (depth == 0 || OneIn(3)) {
        tensors.push_back(Add(std::format("Add({}, {})", x, Pick(tensors))));
      } else if (OneIn(2)) {
        const std::string fork = Add(std::format("Switch({}, {})", x, Add("Less(" + x + ")")));
        const std::string no = Block({fork}, depth - 1, Below(2));
        const std::string yes = Block({fork + ":1"}, depth - 1, Below(2));
        if (OneIn(3)) tensors.push_back(yes);
        tensors.push_back(Add(std::format("Merge({}, {})", no, yes)));
      } else {
        Loop(tensors, x, depth);
      }
    }
    return tensors.back();
  }

  void Loop(Tensors& outer, const std::string& x, int depth) {
    const std::string frame = std::format("f{}", lines_.size());
    const auto enter = [&](bool constant) {
      return Add(std::format("Enter({}) frame_name=\"{}\" is_constant={}",
                             OneIn(4) ? Pick(outer) : x, frame, constant));
    };
    const auto next = [&](std::size_t i) { return std::format("{}_next{}", frame, i); };
    Tensors merges(1 + Below(3));
    for (std::size_t i = 0; i < merges.size(); ++i) {
      merges[i] = Add(std::format("Merge({}, {})", enter(false), next(i)));
    }
    const std::string constant = enter(true);
    const std::string test =
        Add(std::format("Less({}, {})", merges[0], OneIn(2) ? constant : Pick(merges)));
    const std::string condition = Add("LoopCond(" + test + ")");
    Tensors values;
    for (const std::string& merge : merges) {
      const std::string fork = Add(std::format("Switch({}, {})", merge, condition));
      values.push_back(Add("Identity(" + fork + ":1)"));
      outer.push_back(Add("Exit(" + fork + ")"));
    }
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::string pivot = Pick(values);
      const std::string value = Block({constant, Pick(values), values[i]}, depth - 1, Below(3));
      Add(std::format("NextIteration({}, ^{})", value, pivot), next(i));
    }
  }

  std::mt19937& random_;
  std::vector<std::string> lines_;
};

/// Runs a graph by the executor's rules, asking `choose(n)` for each unknown below n that it meets.
class Simulation {
 public:
  using Choose = std::function<int(int)>;

  explicit Simulation(std::string_view graph) {
    std::map<std::string, int, std::less<>> numbers;
    for (const Statement& statement : ParseStatements(graph)) {
      numbers.emplace(statement.nodes[0].name, nodes_.size());
      nodes_.push_back({statement.nodes[0]});
    }
    for (Node& node : nodes_) {
      for (const std::string& input : node.inputs) {
        const TensorName name = TensorName::Parse(input);
        node.sources.emplace_back(numbers.find(name.node)->second, name.port.value_or(0));
      }
      if (!node.sources.empty()) {
        const Node& first = nodes_[node.sources[0].first];
        node.input_frames = first.frames;
      }
      node.frames = node.input_frames;
      if (node.op == "Enter") node.frames.push_back(node.attrs["frame_name"]);
      if (node.op == "Exit") node.frames.pop_back();
      if (node.op == "NextIteration") nexts_[node.frames.back()].push_back(&node - nodes_.data());
    }
  }

  void Run(const Choose& choose, Names& mismatched) {
    choose_ = choose;
    values_.clear();
    lives_.clear();
    for (const Node& node : nodes_) {
      if (node.op == "Merge" || node.sources.size() < 2) continue;
      for (const Time& time : Times(node.input_frames)) {
        const auto live = [&](Tensor source) { return Live(source, time); };
        if (std::ranges::any_of(node.sources, live) && !std::ranges::all_of(node.sources, live)) {
          mismatched.insert(node.name);
        }
      }
    }
  }

 private:
  using Tensor = std::pair<int, int>;
  /// The iteration of each enclosing loop, as digits.
  using Time = std::string;
  struct Node : NodeSketch {
    std::vector<Tensor> sources;
    std::vector<std::string> input_frames;
    std::vector<std::string> frames;
  };

  std::vector<Time> Iterations(const std::string& frame, const Time& outer) {
    std::vector<Time> times = {outer + '0'};
    while (std::ranges::any_of(nexts_[frame], [&](int n) { return Live({n, 0}, times.back()); })) {
      times.push_back(outer + std::to_string(times.size()));
    }
    return times;
  }

  std::vector<Time> Times(const std::vector<std::string>& frames) {
    std::vector<Time> times = {""};
    for (const std::string& frame : frames) {
      for (const Time& outer : std::exchange(times, {})) {
        std::ranges::copy(Iterations(frame, outer), std::back_inserter(times));
      }
    }
    return times;
  }

  int Value(Tensor tensor, const Time& time, int range) {
    const Node& node = nodes_[tensor.first];
    if (node.op == "Identity") return Value(node.sources[0], time, range);
    if (node.op == "LoopCond" && time.back() == '2') return 0;
    const auto [value, added] = values_.try_emplace({tensor, time});
    if (added) value->second = choose_(range);
    return value->second;
  }

  bool Live(Tensor tensor, const Time& time) {
    const auto [live, added] = lives_.try_emplace({tensor, time});
    if (added) live->second = Compute(tensor, time);
    return live->second;
  }

  bool Compute(Tensor tensor, const Time& time) {
    const Node& node = nodes_[tensor.first];
    const auto all_at = [&](const Time& at) {
      return std::ranges::all_of(node.sources, [&](Tensor source) { return Live(source, at); });
    };
    const Time outer = time.substr(0, time.size() - 1);
    if (node.op == "Merge") {
      return std::ranges::any_of(node.sources, [&](Tensor source) {
        if (nodes_[source.first].op != "NextIteration") return Live(source, time);
        return time.back() > '0' && Live(source, outer + static_cast<char>(time.back() - 1));
      });
    }
    if (node.op == "Enter") {
      return (time.back() == '0' || node.attrs.at("is_constant") == "true") && all_at(outer);
    }
    if (node.op == "Exit") {
      return std::ranges::any_of(Iterations(node.input_frames.back(), time), all_at);
    }
    if (node.op == "ControlTrigger") return true;
    if (!all_at(time)) return false;
    if (node.op == "_Recv") return Value({tensor.first, kControlPort}, time, 2) == 1;
    if (tensor.second == kControlPort) return true;
    if (node.op == "Switch") return Value(node.sources[1], time, 2) == tensor.second;
    if (node.op != "_SwitchN") return true;
    const int last = std::stoi(node.attrs.at("num_outs")) - 1;
    return std::min(Value(node.sources[1], time, 3), last) == tensor.second;
  }

  std::vector<Node> nodes_;
  std::map<std::string, std::vector<int>> nexts_;
  Choose choose_;
  std::map<std::pair<Tensor, Time>, int> values_;
  std::map<std::pair<Tensor, Time>, bool> lives_;
};

}  // namespace

std::vector<std::string> RandomBranches(std::mt19937& random) {
  return Generator(random).Branches();
}

std::vector<std::string> RandomLoops(std::mt19937& random) { return Generator(random).Loops(); }

Names MismatchesInEveryRun(std::string_view graph) {
  Simulation simulation(graph);
  Names mismatched;
  // The choices of one run, each with its range, are counted up like an odometer.
  std::vector<std::pair<int, int>> choices;
  do {
    std::size_t next = 0;
    simulation.Run(
        [&](int range) {
          if (next == choices.size()) choices.emplace_back(0, range);
          return choices[next++].first;
        },
        mismatched);
    while (!choices.empty() && ++choices.back().first == choices.back().second) choices.pop_back();
  } while (!choices.empty());
  return mismatched;
}

Names MismatchesInRandomRuns(std::string_view graph, std::uint32_t runs) {
  Simulation simulation(graph);
  Names mismatched;
  std::mt19937 random(runs);
  for (std::uint32_t run = 0; run < runs; ++run) {
    // Mostly true, so that inner loops are reached.
    simulation.Run([&](int) { return random() % 3 == 0 ? 0 : 1; }, mismatched);
  }
  return mismatched;
}

}  // namespace phasor::testing
