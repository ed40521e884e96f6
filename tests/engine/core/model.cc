#include "tests/engine/core/model.h"

#include <algorithm>
#include <functional>

#include "engine/base/digest.h"
#include "tests/engine/support/scenario.h"
#include "text/format.h"

namespace phasor::testing {
namespace {

bool IsControl(const std::string& input) { return input.starts_with('^'); }

std::string AsTensor(const std::string& input) {
  return input.find(':') != std::string::npos ? input : NodeName(input) + ":0";
}

std::size_t DataCount(const NodeSketch& node) {
  return node.inputs.size() - std::ranges::count_if(node.inputs, IsControl);
}

std::string NodeText(const NodeSketch& node) {
  std::string text = std::format("{} = {}({})", node.name, node.op, Spaced(node.inputs));
  for (const auto& [name, value] : node.attrs) text += std::format(" {}={}", name, value);
  return text;
}

}  // namespace

std::string NodeName(const std::string& input) {
  const std::string name = input.substr(IsControl(input) ? 1 : 0);
  return name.substr(0, name.find(':'));
}

class Model::Walker {
 public:
  Walker(const Model& model, bool through_inputs)
      : model_(model), through_inputs_(through_inputs) {}

  void Tensor(const std::string& input, Rules rules, bool from_initializer = false) {
    const std::string tensor = AsTensor(input);
    if (model_.FindReplacement(tensor) != nullptr) return void(reached.replacements.insert(tensor));
    bool fed = false;
    for (const auto& [name, components] : model_.inputs_) {
      if (std::ranges::count(components, tensor) == 0) continue;
      fed = true;
      if (rules == Rules::kTarget) reached.inputs.insert(name);
    }
    if (fed && rules != Rules::kInitializer && !(through_inputs_ && in_initializer_)) return;
    bool is_table = false;
    for (const std::string& initializer : model_.initializers) {
      if (fed || from_initializer || rules == Rules::kInitializer) break;
      if (!Tables(initializer).contains(NodeName(input))) continue;
      is_table = true;
      Initializer(initializer, rules);
    }
    if (!is_table || rules == Rules::kKey) Node(model_.nodes.at(NodeName(input)), rules);
  }

  void Initializer(const std::string& name, Rules rules) {
    if (!seen_.insert("initializer " + name).second) return;
    if (Tables(name).empty() && !(IsCall(name) && name != NodeName(name))) {
      return void(reached.errors.insert(ErrorKind::kBadTableInitializer));
    }
    const bool outer = std::exchange(in_initializer_, true);
    AllButHandle(model_.nodes.at(NodeName(name)),
                 rules == Rules::kKey ? rules : Rules::kInitializer, true);
    in_initializer_ = outer;
  }

  Reached reached;

 private:
  bool IsCall(const std::string& name) const {
    return model_.nodes.at(NodeName(name)).op == "StatefulPartitionedCall";
  }
  // The random editor's calls take the handle second.
  std::size_t Handle(const NodeSketch& node) const { return IsCall(node.name) ? 1 : 0; }

  Names Tables(const std::string& initializer) const {
    const NodeSketch& node = model_.nodes.at(NodeName(initializer));
    const bool whole_op = initializer == node.name;
    Names tables;
    for (std::size_t slot = 0; slot < DataCount(node); ++slot) {
      const bool fills = IsCall(node.name) || node.op == "InitializeTableV2";
      if (whole_op ? fills && slot == Handle(node) : IsCall(node.name)) {
        tables.insert(NodeName(node.inputs[slot]));
      }
    }
    return tables;
  }

  void AllButHandle(const NodeSketch& node, Rules rules, bool from_initializer) {
    for (std::size_t slot = 0; slot < node.inputs.size(); ++slot) {
      if (slot == Handle(node) && !IsControl(node.inputs[slot])) continue;
      Tensor(node.inputs[slot], rules, from_initializer);
    }
  }

  void Stray(const NodeSketch& node, Rules rules, bool may_be_placeholder) {
    const bool initializing = rules == Rules::kInitializer;
    if (node.op == "Placeholder" && !may_be_placeholder) {
      reached.errors.insert(initializing ? ErrorKind::kInitializerNeedsPlaceholder
                                         : ErrorKind::kUnexpectedPlaceholder);
    }
    if (node.op == "HashTableV2") {
      reached.errors.insert(initializing ? ErrorKind::kInitializerNeedsTable
                                         : ErrorKind::kUnexpectedTable);
    }
  }

  void Node(const NodeSketch& node, Rules rules) {
    if (!seen_.insert(std::format("node {} {}", node.name, in_initializer_)).second) return;
    const auto names_it = [&](const std::string& name) { return NodeName(name) == node.name; };
    bool allowed = std::ranges::any_of(model_.captures_, names_it);
    for (const auto& [name, components] : model_.inputs_) {
      allowed |= model_.function_graph_ && std::ranges::any_of(components, names_it);
    }
    Stray(node, rules, allowed);
    if (rules == Rules::kInitializer && std::ranges::any_of(model_.initializers, names_it)) {
      return AllButHandle(node, rules, false);
    }
    for (const std::string& input : node.inputs) Tensor(input, rules);
    Call(node, rules);
  }

  // The random editor's functions return their first node, which reads only the argument.
  void Call(const NodeSketch& node, Rules rules) {
    if (!node.attrs.contains("f")) return;
    const std::string name = node.attrs.at("f").substr(1);
    if (!seen_.insert(std::format("function {} {}", name, in_initializer_)).second) return;
    const auto function = model_.functions_.find(name);
    if (function == model_.functions_.end()) {
      return void(reached.errors.insert(ErrorKind::kMissingFunction));
    }
    Stray(function->second.nodes.front(), rules, false);
    Call(function->second.nodes.front(), rules);
  }

  const Model& model_;
  bool through_inputs_;
  bool in_initializer_ = false;
  Names seen_;
};

Model::Reached Model::Walk(const std::string& target) const {
  Walker walker(*this, false);
  walker.Tensor(target, Rules::kTarget);
  return walker.reached;
}

Model::Reached Model::WalkNeeds(const ReplacementEntry& replacement) const {
  Walker walker(*this, false);
  for (const std::string& need : replacement.needs) walker.Tensor(need, Rules::kTarget);
  return walker.reached;
}

Model::Reached Model::WalkInitializer(const std::string& initializer) const {
  Walker walker(*this, false);
  walker.Initializer(initializer, Rules::kTarget);
  return walker.reached;
}

Model::Names Model::Upstream(const ReplacementEntry& replacement, bool through_inputs) const {
  Walker walker(*this, through_inputs);
  for (const std::string& need : replacement.needs) walker.Tensor(need, Rules::kKey);
  return walker.reached.replacements;
}

Model::Names Model::Sources(const std::string& node, bool data_only) const {
  Names seen = {node};
  Names sources;
  for (std::vector<std::string> stack = {node}; !stack.empty();) {
    const NodeSketch& at = nodes.at(stack.back());
    stack.pop_back();
    if (at.op == "Placeholder") sources.insert(at.name + ":0");
    for (const std::string& input : at.inputs) {
      if (data_only && IsControl(input)) continue;
      if (seen.insert(NodeName(input)).second) stack.push_back(NodeName(input));
    }
  }
  return sources;
}

std::string Model::Verdict(const Reached& reached, const Names& replaced) const {
  if (!reached.errors.empty()) return std::string(KindName(*reached.errors.begin()));
  return std::ranges::includes(replaced, reached.replacements) ? "yes" : "no";
}

const ReplacementEntry* Model::FindReplacement(const std::string& tensor) const {
  const auto found = std::ranges::find(replacements, tensor, &ReplacementEntry::tensor);
  return found == replacements.end() ? nullptr : &*found;
}

std::string Model::ValueOf(const std::string& replacement) const {
  return replaced_.contains(replacement) ? outcomes_.at(keys_.at(replacement)).value : "";
}

std::string Model::Text() const {
  std::string text = function_graph_ ? "function_graph\n" : "";
  for (const auto& [name, def] : functions_) {
    text += std::format("def {} {{{} | {} | return p}}\n", name, NodeText(def.nodes[0]),
                        NodeText(def.nodes[1]));
  }
  for (const auto& [name, node] : nodes) text += NodeText(node) + "\n";
  for (const auto& [name, parts] : inputs_)
    text += std::format("input {} {}\n", name, Spaced(parts));
  for (const auto& [name, parts] : outputs_)
    text += std::format("output {} {}\n", name, Spaced(parts));
  for (const auto& [tensor, needs, analyzer] : replacements) {
    text += std::format("replacement {} {} as {}\n", tensor, Spaced(needs),
                        analyzer.empty() ? tensor : analyzer);
  }
  for (const std::string& name : initializers) text += "initializer " + name + "\n";
  for (const std::string& tensor : captures_) text += "capture " + tensor + "\n";
  for (const auto& [tensor, digest] : digests_)
    text += std::format("digest {} {}\n", tensor, digest);
  return text;
}

void Model::ComputeKeys() {
  Scenario fresh;
  OrRefuse(fresh.engine.Apply(ToBatch(Text()).bytes()));
  keys_.clear();
  replaced_.clear();
  const std::function<std::string(const std::string&)> key_of = [&](const std::string& tensor) {
    if (keys_.contains(tensor)) return keys_[tensor];
    Names upstream;
    for (const std::string& above : Upstream(*FindReplacement(tensor), false)) {
      const std::string key = key_of(above);
      const Outcome outcome = outcomes_.contains(key) ? outcomes_[key] : Outcome{"unreplaced"};
      upstream.insert(
          key + (outcome.value.empty() ? std::format("@{}", outcome.revision) : outcome.value));
    }
    const std::string text = fresh.Fingerprint(tensor) + Spaced({upstream.begin(), upstream.end()});
    return keys_[tensor] = Digest::Of(text).Hex();
  };
  for (const ReplacementEntry& entry : replacements) {
    if (outcomes_.contains(key_of(entry.tensor))) replaced_.insert(entry.tensor);
  }
}

bool Model::HasCycle() const {
  // Peel off whatever waits for nothing that is left.
  const auto peel = [](std::map<std::string, Names> waits) {
    while (std::erase_if(waits, [&](const auto& entry) {
             return std::ranges::none_of(entry.second,
                                         [&](const auto& n) { return waits.contains(n); });
           }) != 0) {
    }
    return !waits.empty();
  };
  std::map<std::string, Names> reads;
  for (const auto& [name, node] : nodes) {
    for (const std::string& input : node.inputs) {
      const bool back = node.op == "Merge" && nodes.at(NodeName(input)).op == "NextIteration";
      if (!back) reads[name].insert(NodeName(input));
    }
  }
  std::map<std::string, Names> needs;
  for (const ReplacementEntry& entry : replacements) needs[entry.tensor] = Upstream(entry, true);
  return peel(reads) || peel(needs);
}

bool Model::IsWellFormed() const {
  std::vector<std::string> named(initializers);
  const auto add = [&](const auto& names) {
    named.insert(named.end(), names.begin(), names.end());
  };
  for (const auto& [name, node] : nodes) add(node.inputs);
  for (const auto& [name, components] : inputs_) add(components);
  for (const auto& [name, components] : outputs_) add(components);
  for (const auto& [tensor, digest] : digests_) named.push_back(tensor);
  for (const ReplacementEntry& entry : replacements) {
    named.push_back(entry.tensor);
    add(entry.needs);
  }
  add(captures_);
  return std::ranges::all_of(named, [&](const auto& n) { return nodes.contains(NodeName(n)); }) &&
         !HasCycle();
}

bool Model::Rewire(const Statement& statement) {
  const std::vector<std::string>& words = statement.words;
  if (!nodes.contains(words[1])) return false;
  NodeSketch& node = nodes[words[1]];
  const std::string& from = words[0];
  const auto same = [&](const std::string& input) {
    return IsControl(input) == IsControl(from) && AsTensor(input) == AsTensor(from);
  };
  if (statement.verb == "disconnect") return std::erase_if(node.inputs, same) != 0;
  if (IsControl(from)) {
    if (std::ranges::none_of(node.inputs, same)) node.inputs.push_back(from);
    return words.size() == 2;
  }
  const std::size_t count = DataCount(node);
  const std::size_t slot = words.size() == 2 ? count : std::stoul(words[2]);
  if (slot == count) node.inputs.insert(node.inputs.begin() + static_cast<int>(slot), from);
  if (slot < count) node.inputs[slot] = from;
  return slot <= count;
}

void Model::SetAsideDigests(const std::string& input) {
  if (!inputs_.contains(input)) return;
  std::vector<std::string> digests = inputs_.at(input);
  for (std::string& part : digests) part = digests_.contains(part) ? digests_.at(part) : "";
  if (!std::ranges::all_of(digests, &std::string::empty)) digests_set_aside_[input] = digests;
}

void Model::BringBackDigests() {
  for (const std::string& input : std::exchange(declared_inputs_, {})) {
    if (!inputs_.contains(input) || !digests_set_aside_.contains(input)) continue;
    const std::vector<std::string>& parts = inputs_.at(input);
    std::vector<std::string> digests = digests_set_aside_.extract(input).mapped();
    if (digests.size() != parts.size()) {
      Names distinct(digests.begin(), digests.end());
      distinct.erase("");
      digests.assign(parts.size(), Join(distinct, " "));
    }
    for (std::size_t i = 0; i < parts.size(); ++i) {
      if (!digests[i].empty()) digests_.emplace(parts[i], digests[i]);
    }
  }
}

bool Model::Retract(const std::string& kind, const std::string& name) {
  if (kind == "input") SetAsideDigests(name);
  if (kind == "input") return inputs_.erase(name) != 0;
  if (kind == "output") return outputs_.erase(name) != 0;
  if (kind == "capture") return captures_.erase(name) != 0;
  if (kind == "digest") return digests_.erase(name) != 0;
  if (kind == "initializer") return std::erase(initializers, name) != 0;
  return std::erase_if(replacements, [&](const auto& entry) { return entry.tensor == name; }) != 0;
}

bool Model::Edit(const Statement& statement) {
  const auto& [verb, words, sketches] = statement;
  if (verb == "remove") return nodes.erase(words[0]) != 0;
  if (verb == "undef") return functions_.erase(words[0]) != 0;
  if (verb.ends_with("connect")) return Rewire(statement);
  if (verb == "retract" && words.size() == 2) return Retract(words[0], words[1]);
  if (verb == "retract" || verb == "function_graph") function_graph_ = verb != "retract";
  if (verb == "put") nodes[sketches[0].name] = sketches[0];
  if (verb == "def") functions_[words[0]] = statement;
  if (verb == "input") {
    const std::vector<std::string> parts(words.begin() + 1, words.end());
    if (inputs_.contains(words[0]) && inputs_.at(words[0]) != parts) SetAsideDigests(words[0]);
    inputs_[words[0]] = parts;
    declared_inputs_.push_back(words[0]);
  }
  if (verb == "output") outputs_[words[0]] = {words.begin() + 1, words.end()};
  if (verb == "capture") captures_.insert(words[0]);
  if (verb == "digest") digests_[words[0]] = words[1];
  if (verb == "initializer" && std::ranges::count(initializers, words[0]) == 0) {
    initializers.push_back(words[0]);
  }
  if (verb == "replacement") {
    const auto old = std::ranges::find(replacements, words[0], &ReplacementEntry::tensor);
    (old == replacements.end() ? replacements.emplace_back() : *old) = ParseReplacement(statement);
  }
  return true;
}

bool Model::Progress(const Statement& statement, bool& changed) {
  const Replace replace = ParseReplace(statement);
  if (statement.verb == "reset" && replace.targets[0] == "all") {
    outcomes_.clear();
    return changed = true;
  }
  const auto is_news = [&](const std::string& tensor) {
    return !replaced_.contains(tensor) ||
           (!replace.value.empty() && replace.value != ValueOf(tensor));
  };
  for (const std::string& tensor : replace.targets) {
    if (FindReplacement(tensor) == nullptr) return false;
    if (statement.verb == "reset" || replace.force || !is_news(tensor)) continue;
    if (Verdict(WalkNeeds(*FindReplacement(tensor)), replaced_) != "yes") return false;
  }
  // Each replacement, with itself and all those above it.
  std::map<std::string, Names> above;
  for (std::size_t round = 0; round <= replacements.size(); ++round) {
    for (const ReplacementEntry& entry : replacements) {
      Names& names = above[entry.tensor];
      if (round == 0) (names = Upstream(entry, false)).insert(entry.tensor);
      for (const std::string& name : Names(names)) names.merge(Names(above[name]));
    }
  }
  if (statement.verb == "reset") {
    for (const auto& [tensor, names] : above) {
      if (!names.contains(replace.targets[0])) continue;
      std::erase_if(outcomes_, [&, &reset = tensor](const auto& entry) {
        const bool held =
            std::ranges::any_of(keys_, [&](auto& k) { return k.second == entry.first; });
        return held ? entry.first == keys_.at(reset) : entry.second.given_to == reset;
      });
    }
    return changed = true;
  }
  std::vector<std::string> targets = replace.targets;
  std::ranges::sort(targets, {}, [&](const std::string& tensor) { return above[tensor].size(); });
  for (const std::string& tensor : targets) {
    if (!is_news(tensor)) continue;
    outcomes_[keys_.at(tensor)] = {replace.value, revision + 1, tensor};
    changed = true;
    ComputeKeys();
  }
  return true;
}

bool Model::Apply(const std::string& batch) {
  Model next = *this;
  std::vector<Statement> deferred;
  std::vector<Statement> progress;
  bool changed = false;
  for (const Statement& statement : ParseStatements(batch)) {
    if (statement.verb == "replace" || statement.verb == "reset") {
      progress.push_back(statement);
      continue;
    }
    changed = true;
    if (statement.verb.ends_with("connect") && !next.nodes.contains(statement.words[1])) {
      deferred.push_back(statement);
    } else if (!next.Edit(statement)) {
      return false;
    }
    for (const Statement& wire : std::exchange(deferred, {})) {
      if (!next.nodes.contains(wire.words[1])) {
        deferred.push_back(wire);
      } else if (!next.Rewire(wire)) {
        return false;
      }
    }
  }
  next.BringBackDigests();
  if (!deferred.empty() || !next.IsWellFormed()) return false;
  next.ComputeKeys();
  for (const Statement& statement : progress) {
    if (!next.Progress(statement, changed)) return false;
    next.ComputeKeys();
  }
  next.revision += changed ? 1 : 0;
  *this = std::move(next);
  return true;
}

}  // namespace phasor::testing
