// What can affect each output of one op, given what can affect its inputs.
#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "engine/lineage/precise/flow.h"
#include "engine/tensorflow/op_facts.h"

namespace phasor {

/// What reaches an op along its edges.
struct Inflow {
  std::vector<SetId> data;
  /// What decides whether any of its inputs, data or control, is dead.
  SetId liveness = SetId::kEmpty;
  /// What can affect the ops that it waits for.
  SetId awaited = SetId::kEmpty;
  /// The element that stands for a handle that it makes.
  std::uint32_t own = kOutside;
};

/// Sees through calls, If, Case, While and IdentityN. Every input of any other op affects all that
/// it does. The rule is monotone in the inflow and in the functions' flows.
class OpFlow {
 public:
  /// Null for a function that is missing, or cannot be seen through.
  using Functions = std::function<const Flow*(std::string_view name)>;

  OpFlow(FlowStore& store, Functions functions)
      : store_(store), sets_(store.sets()), functions_(std::move(functions)) {}

  Flow Through(tf::Definition op, const tf::OpCatalog& catalog, const Inflow& in);
  /// The one flow that the ops of a cycle share. `in` describes the edges that enter the cycle.
  Flow ThroughLoop(std::span<const tf::Definition> ops, const tf::OpCatalog& catalog,
                   const Inflow& in);

 private:
  /// The flows of the functions that these attributes name. Empty if any cannot be seen through.
  std::vector<Flow> Named(tf::Definition op, std::initializer_list<std::string_view> attrs) const;

  Flow Opaque(tf::Definition op, const tf::OpCatalog& catalog, const Inflow& in);
  /// The first `selectors` data inputs choose a branch, and the others are its arguments.
  Flow Call(std::span<const Flow> branches, std::size_t selectors, const Inflow& in);
  Flow While(const Flow& condition, const Flow& body, const Inflow& in);
  /// `whole` is what can affect the op besides its outputs.
  Flow Gather(std::span<const SetId> outputs, SetId whole, std::span<const SetId> writes,
              const Inflow& in);
  SetId UnionOfInputs(const Inflow& in);

  FlowStore& store_;
  SetStore& sets_;
  Functions functions_;
};

}  // namespace phasor
