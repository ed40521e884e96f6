// `--assume`: a predicate becomes a constant.
#include <algorithm>
#include <map>

#include "engine/rewrite/constants.h"
#include "engine/rewrite/passes.h"
#include "engine/tensorflow/constant.h"

namespace phasor::rewrite {
namespace {

/// A cond switches on both its predicate and a copy of it, and either may be named.
Endpoint OriginalOf(Job& job, Endpoint tensor) {
  Draft& draft = job.draft;
  // The arguments of an inlined call also wait for its start.
  const auto only_copies = [&](VertexId node) {
    return (draft.IsAdded(node) ? draft.DataInputs(node) : draft.Inputs(node)).size() == 1;
  };
  while (draft.Definition(tensor.vertex).op == "Identity" && !job.claims.IsFed(tensor.vertex) &&
         only_copies(tensor.vertex)) {
    const Endpoint input = draft.Inputs(tensor.vertex).front().endpoint();
    if (input.port == kControlPort || draft.IsRef(input)) break;
    tensor = input;
  }
  return tensor;
}

void CheckAssumable(Job& job, Endpoint tensor, std::string_view typed) {
  Draft& draft = job.draft;
  const std::optional<tf::DataType> type = draft.TypeOf(tensor);
  if (type && *type != tf::DataType::kBool) {
    Refuse(ErrorKind::kUsage, "cannot assume '{}': it is {}; name a bool", typed,
           tf::DataTypeName(*type));
  }
  if (const auto shape = draft.ShapeOf(tensor); shape && !shape->empty()) {
    Refuse(ErrorKind::kUsage, "cannot assume '{}': it has rank {}; name a scalar", typed,
           shape->size());
  }
  if (draft.IsRef(tensor)) {
    Refuse(ErrorKind::kUsage, "cannot assume '{}': it is a variable; name the tensor that reads it",
           typed);
  }
  if (std::ranges::any_of(job.cuts, [&](const Job::Cut& cut) {
        return cut.tensor == tensor || cut.placeholder == tensor.vertex;
      })) {
    Refuse(ErrorKind::kUsage, "'{}' is both cut and assumed; choose one", typed);
  }
}

void RefuseLoopConditions(Job& job, const std::map<std::string, Endpoint>& assumed) {
  Draft& draft = job.draft;
  draft.ForEachNode([&](VertexId node) {
    if (draft.Definition(node).op != "LoopCond" || draft.DataInputs(node).empty()) return;
    const Endpoint condition = OriginalOf(job, draft.DataInputs(node).front().endpoint());
    for (const auto& [name, tensor] : assumed) {
      if (tensor.vertex != node && tensor != condition) continue;
      Refuse(
          ErrorKind::kBadControlFlow,
          "cannot assume '{}': it decides when the loop of '{}' ends; name the predicate of a cond",
          name, draft.Name(node));
    }
  });
}

}  // namespace

void FixAssumptions(Job& job, std::span<const AssumedTensor> assumptions) {
  if (assumptions.empty()) return;
  Draft& draft = job.draft;
  std::map<std::string, Endpoint> assumed;
  boost::unordered_flat_map<Endpoint, bool, EndpointHash> values;
  for (const auto& [named, typed, value] : assumptions) {
    const Endpoint tensor = OriginalOf(job, {named.vertex, std::max(named.port, 0)});
    CheckAssumable(job, tensor, typed);
    const auto earlier = job.overridden.contains(tensor)
                             ? tf::ConstantBool(draft.Definition(tensor.vertex))
                             : std::nullopt;
    if (values.emplace(tensor, earlier.value_or(value)).first->second != value) {
      Refuse(ErrorKind::kUsage, "'{}' is assumed to be both true and false; choose one",
             draft.Name(tensor));
    }
    assumed.emplace(draft.Name(tensor), tensor);
  }
  RefuseLoopConditions(job, assumed);

  std::vector<Substitution> constants;
  for (const auto& [name, tensor] : assumed) {
    constants.push_back({tensor, Constant(tf::DataType::kBool, values[tensor] ? "true" : "false")});
    job.overridden.insert(tensor);
    job.lost_reader.push_back(tensor.vertex);
    for (const Edge& input : draft.Inputs(tensor.vertex)) job.lost_reader.push_back(input.source);
  }
  WriteConstants(draft, constants, job.claims);
}

}  // namespace phasor::rewrite
