// order: the nodes, each after its inputs.
#include "cli/context.h"

namespace phasor::cli {
namespace {

Exit Order(Context& context) {
  const json::object answer = context.Graph().Ask("order");
  return context.Show(answer, [&](Console& out) { out.List(Strings(answer, "nodes")); });
}

}  // namespace

extern constexpr Command kOrder{
    .name = "order",
    .operands = "G",
    .summary = "List the nodes in topological order",
    .details = "Each comes after its inputs, the back edges of loops aside.",
    .examples = "phasor order census | head",
    .paths = Paths::kAsGraph,
    .run = Order,
};

}  // namespace phasor::cli
