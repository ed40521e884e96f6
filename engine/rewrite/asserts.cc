// `asserts`: removes checks and prints, and the conditionals that hold nothing else.
#include <algorithm>
#include <set>

#include "engine/rewrite/flow.h"
#include "engine/rewrite/nodes.h"
#include "engine/rewrite/passes.h"
#include "engine/tensorflow/function_edits.h"

namespace phasor::rewrite {
namespace {

using tf::OpClass;

/// True for a check that hands on its first input. Its result has the same name as an Identity's.
bool IsPassingCheck(std::string_view op) {
  return op == "Print" || op.starts_with("CheckNumerics");
}

NewNode IdentityInPlaceOf(tf::Definition check) {
  const auto type = check.Find("T");
  std::vector<tf::Attr> attrs;
  if (type) attrs.push_back({"T", *type});
  return InheritPlacement(check, {"Identity", tf::MakeDetails("", attrs)});
}

/// True for an If or a Case that has checks, and no other side effect.
bool IsGuard(Library& library, tf::Definition node) {
  if (!IsIf(node.op) && !IsCase(node.op)) return false;
  return library.EffectOf(node, library.FactsOf(node.op)) == Effect::kWrites &&
         library.WritesOnlyWith(node, IsCheck);
}

class BodyCleaner {
 public:
  BodyCleaner(Library& library, const tf::Function& function)
      : library_(library), function_(function), body_(function), gone_(function.nodes.size()) {}

  /// Nothing if the body has no checks.
  std::optional<tf::EditableBody> Run() && {
    const std::vector<bool> has_use = FindUsedValues();
    bool changed = false;
    for (std::uint32_t i = 0; i < function_.nodes.size(); ++i) {
      const tf::Definition node = function_.nodes[i].definition;
      if (IsPassingCheck(node.op)) {
        Replace(i, IdentityInPlaceOf(node), 1);
      } else if (IsCheck(node.op) || (!has_use[i] && IsGuard(library_, node))) {
        Silence(i);
      } else {
        continue;
      }
      changed = true;
    }
    if (!changed) return std::nullopt;
    SilenceCopies();
    RemoveUnneeded();
    return std::move(body_);
  }

 private:
  static bool IsNode(const tf::BodyRef& ref) { return ref.kind == tf::BodyRef::Kind::kNode; }

  /// By node: true if a result is returned, or read by more than Identities that lead nowhere.
  std::vector<bool> FindUsedValues() const {
    Walk<std::uint32_t> used(function_.nodes.size());
    const auto use = [&](const std::vector<tf::BodyRef>& refs) {
      for (const tf::BodyRef& ref : refs) {
        if (IsNode(ref) && !ref.control) used.AddOnce(ref.index);
      }
    };
    use(function_.returns);
    for (const tf::BodyNode& node : function_.nodes) {
      if (node.definition.op != "Identity") use(node.inputs);
    }
    used.Run([&](std::uint32_t node) { use(function_.nodes[node].inputs); });
    return used.TakeReached();
  }

  /// Keeps the first `data_inputs`, and the control inputs. TensorFlow 2 orders side effects with
  /// control edges of their own, so the other inputs matter only where they may be dead.
  void Replace(std::uint32_t index, const NewNode& successor, std::size_t data_inputs) {
    tf::EditableBody::Node& node = body_.nodes[index];
    node.op = successor.op;
    node.details = successor.details;
    node.inputs.clear();
    for (const tf::BodyRef& ref : function_.nodes[index].inputs) {
      if (ref.control || node.inputs.size() < data_inputs) {
        node.inputs.push_back(tf::SpellInput(ref));
      } else if (IsNode(ref) && (has_switch_ || gone_[ref.index])) {
        node.inputs.push_back(std::format("^{}", function_.nodes[ref.index].name));
      }
    }
  }

  void Silence(std::uint32_t index) {
    gone_[index] = true;
    Replace(index, NoOp(""), 0);
  }

  /// A NoOp has no result for an Identity to read.
  void SilenceCopies() {
    std::multimap<std::uint32_t, std::uint32_t> copies;
    Walk<std::uint32_t> walk;
    for (std::uint32_t i = 0; i < function_.nodes.size(); ++i) {
      if (gone_[i]) walk.Add(i);
      const tf::BodyNode& node = function_.nodes[i];
      if (node.definition.op != "Identity" || node.inputs.empty()) continue;
      if (IsNode(node.inputs[0]) && !node.inputs[0].control)
        copies.emplace(node.inputs[0].index, i);
    }
    walk.Run([&](std::uint32_t node) {
      for (auto [copy, end] = copies.equal_range(node); copy != end; ++copy) {
        Silence(copy->second);
        walk.Add(copy->second);
      }
    });
  }

  /// Removes what computed the conditions and messages.
  void RemoveUnneeded() {
    ByName<std::uint32_t> numbers;
    Walk<std::uint32_t> needed(body_.nodes.size());
    for (std::uint32_t i = 0; i < body_.nodes.size(); ++i) {
      numbers[function_.nodes[i].name] = i;
      const tf::Definition node = {body_.nodes[i].op, body_.nodes[i].details};
      if (library_.EffectOf(node, library_.FactsOf(node.op)) != Effect::kNone) needed.AddOnce(i);
    }
    for (const auto* refs : {&function_.returns, &function_.control_returns}) {
      for (const tf::BodyRef& ref : *refs) {
        if (IsNode(ref)) needed.AddOnce(ref.index);
      }
    }
    needed.Run([&](std::uint32_t node) {
      for (std::string_view input : body_.nodes[node].inputs) {
        if (input.starts_with('^')) input.remove_prefix(1);
        const auto source = numbers.find(input.substr(0, input.find(':')));
        if (source != numbers.end()) needed.AddOnce(source->second);
      }
    });
    for (std::uint32_t i = 0; i < body_.nodes.size(); ++i) {
      if (!needed.Reached(i)) body_.nodes[i].op.clear();
    }
  }

  Library& library_;
  const tf::Function& function_;
  tf::EditableBody body_;
  /// The nodes that have become NoOps.
  std::vector<bool> gone_;
  bool has_switch_ = std::ranges::any_of(function_.nodes, [](const tf::BodyNode& node) {
    return tf::ClassOf(node.definition.op) == OpClass::kSwitch;
  });
};

class TopLevelCleaner {
 public:
  explicit TopLevelCleaner(Job& job)
      : job_(job), draft_(job.draft), enclosures_(FindEnclosures(draft_)), readers_(draft_) {
    follows_write_ = Downstream(
        draft_, draft_.Select([&](VertexId node) { return ChangesState(draft_, node); }));
  }

  void Run() {
    const std::vector<bool> has_use = FindUsedValues();
    // All are judged before any is changed, since a guard is known by the checks in it.
    std::vector<std::pair<VertexId, std::vector<Endpoint>>> silenced;
    std::vector<VertexId> passing;
    draft_.ForEachNode([&](VertexId node) {
      const tf::Definition definition = draft_.Definition(node);
      if (IsPassingCheck(definition.op)) return passing.push_back(node);
      if (has_use[Index(node)]) return;
      if (IsCheck(definition.op) || IsGuard(draft_.library(), definition)) {
        silenced.emplace_back(node, draft_.CopyInputs(node));
      } else if (draft_.ClassOf(node) == OpClass::kMerge) {
        if (auto inputs = InputsOfGuardEndingAt(node)) silenced.emplace_back(node, *inputs);
      }
    });
    for (const VertexId node : passing) {
      Replace(node, IdentityInPlaceOf(draft_.Definition(node)), draft_.CopyInputs(node), 1);
    }
    for (const auto& [node, inputs] : silenced) Silence(node, inputs);
    Tidy();
  }

 private:
  /// By node: true if a result is fetched, or read by more than Identities that lead nowhere.
  std::vector<bool> FindUsedValues() {
    Walk<VertexId> used(draft_.capacity());
    const auto use_inputs = [&](VertexId node) {
      for (const Edge& input : draft_.DataInputs(node)) used.AddOnce(input.source);
    };
    for (const Claim& claim : job_.claims.all()) {
      const VertexId node = claim.tensor.vertex;
      if (draft_.Has(node) && draft_.OutputCount(node) != 0 && !claim.is_guess) used.AddOnce(node);
    }
    draft_.ForEachNode([&](VertexId node) {
      if (draft_.Definition(node).op != "Identity") use_inputs(node);
    });
    used.Run(use_inputs);
    return used.TakeReached();
  }

  Endpoint BehindIdentities(Endpoint tensor) {
    while (draft_.ClassOf(tensor.vertex) == OpClass::kIdentity &&
           !draft_.DataInputs(tensor.vertex).empty()) {
      tensor = draft_.DataInputs(tensor.vertex).front().endpoint();
    }
    return tensor;
  }

  /// What a v1 cond waits for, if its two sides hold checks and nothing else.
  std::optional<std::vector<Endpoint>> InputsOfGuardEndingAt(VertexId merge) {
    const std::vector<Endpoint> sides = draft_.CopyInputs(merge);
    if (sides.size() != 2 || sides[1].port == kControlPort) return std::nullopt;
    std::vector<Endpoint> inputs;
    TensorSet predicates;
    std::array<std::set<std::int32_t>, 2> ports;
    bool has_check = false;
    bool has_other = false;
    for (std::size_t side = 0; side < 2; ++side) {
      TensorSet seen;
      Walk<Endpoint> walk;
      walk.Add(sides[side]);
      walk.Run([&](Endpoint tensor) {
        if (has_other || !seen.insert(tensor).second) return;
        const std::string_view op = draft_.Definition(tensor.vertex).op;
        const std::vector<Endpoint> above = draft_.CopyInputs(tensor.vertex);
        if (op == "Switch" && above.size() >= 2) {
          ports[side].insert(tensor.port);
          predicates.insert(BehindIdentities(above[1]));
          inputs.append_range(above);
          return;
        }
        has_check |= IsCheck(op);
        has_other = !IsCheck(op) && op != "Identity" && op != "NoOp" && op != "Const" &&
                    op != "StringFormat";
        for (const Endpoint input : above) walk.Add(input);
      });
    }
    const bool are_opposite =
        ports[0].size() == 1 && ports[1].size() == 1 && *ports[0].begin() + *ports[1].begin() == 1;
    if (!has_check || has_other || predicates.size() != 1 || !are_opposite) return std::nullopt;
    return inputs;
  }

  /// Keeps the first `data_inputs`. Of the others, the node waits for those that may be dead or
  /// that follow a write.
  void Replace(VertexId node, const NewNode& successor, const std::vector<Endpoint>& inputs,
               std::size_t data_inputs) {
    for (const Edge& input : draft_.Inputs(node)) job_.lost_reader.push_back(input.source);
    std::vector<Endpoint> kept;
    for (const Endpoint input : inputs) {
      const std::size_t source = Index(input.vertex);
      if (kept.size() < data_inputs) {
        kept.push_back(input);
      } else if (input.port == kControlPort || enclosures_[source] != Enclosure::kNone ||
                 follows_write_[source]) {
        kept.push_back(ControlOn(draft_, input));
      }
    }
    draft_.Redefine(node, successor);
    draft_.SetInputs(node, kept);
    replaced_.push_back(node);
  }

  /// Makes NoOps of the node, and of the Identities that read it.
  void Silence(VertexId first, const std::vector<Endpoint>& inputs) {
    Replace(first, NoOp(""), inputs, 0);
    Walk<VertexId> walk;
    walk.Add(first);
    walk.Run([&](VertexId node) {
      for (const Readers::Use use : readers_.Of(node)) {
        if (use.port == kControlPort) continue;
        std::vector<Endpoint> awaited = draft_.CopyInputs(use.reader);
        awaited.front().port = kControlPort;
        Replace(use.reader, NoOp(""), awaited, 0);
        walk.Add(use.reader);
      }
    });
  }

  void Tidy() {
    if (replaced_.empty()) return;
    std::vector<bool> is_replaced(draft_.capacity());
    for (const VertexId node : replaced_) is_replaced[Index(node)] = true;
    // An unread check was taken for an output only because nothing read it.
    job_.claims.Erase([&](const Claim& claim) {
      const VertexId node = claim.tensor.vertex;
      return claim.is_guess && is_replaced[Index(node)] && IsNoOp(draft_, node);
    });
    const std::vector<bool> below = Downstream(draft_, replaced_);
    RemoveControlFrom(job_, [&](VertexId node) {
      return is_replaced[Index(node)] || (below[Index(node)] && IsNoOp(draft_, node));
    });
    RemoveIdentitiesAmong(job_, [&](VertexId node) -> bool { return is_replaced[Index(node)]; });
    job_.lost_reader.append_range(replaced_);
    RemoveOrphans(job_);
  }

  Job& job_;
  Draft& draft_;
  const std::vector<Enclosure> enclosures_;
  const Readers readers_;
  std::vector<bool> follows_write_;
  std::vector<VertexId> replaced_;
};

}  // namespace

void RemoveAsserts(Job& job) {
  Library& library = job.draft.library();
  TopLevelCleaner(job).Run();
  FunctionTexts edited;
  for (const VertexId id : job.draft.graph().All(VertexKind::kFunction)) {
    if (const auto body = BodyCleaner(library, library.Parsed(id)).Run()) {
      edited[id] = tf::WithBody(library.Text(id), *body);
    }
  }
  job.draft.EditFunctions(edited);
}

}  // namespace phasor::rewrite
