// What can affect each output of one op, given what can affect its inputs.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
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
  SetId control = SetId::kEmpty;
  /// What the ops above may have written.
  SetId written = SetId::kEmpty;
  /// What resources held before any op here ran.
  SetId state = SetId::kEmpty;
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
  /// What an op may do with resources, in rising order.
  enum class Access : std::uint8_t { kNone, kReads, kWrites };
  enum class Form : std::uint8_t { kOpaque, kIdentityN, kCall, kIf, kCase, kWhile };
  struct Traits {
    Form form;
    Access access;
  };

  static Traits Classify(const tf::OpFacts& facts);
  Traits TraitsOf(std::string_view op, const tf::OpCatalog& catalog);
  /// The flows of the functions that these attributes name. Empty if any cannot be seen through.
  std::vector<Flow> Named(tf::Definition op, std::initializer_list<std::string_view> attrs) const;

  Flow Opaque(Access access, const Inflow& in);
  /// The first `selectors` data inputs choose a branch, and the others are its arguments.
  Flow Call(std::span<const Flow> branches, std::size_t selectors, const Inflow& in);
  Flow While(const Flow& condition, const Flow& body, const Inflow& in);
  Flow Gather(std::span<const SetId> outputs, SetId control, SetId written);

  FlowStore& store_;
  SetStore& sets_;
  Functions functions_;
  boost::unordered_flat_map<const tf::OpFacts*, Traits> builtin_traits_;
};

}  // namespace phasor
