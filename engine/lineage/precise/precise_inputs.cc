#include "engine/lineage/precise/precise_inputs.h"

#include "engine/base/digest.h"
#include "engine/lineage/body_ports.h"

namespace phasor {
namespace {

constexpr std::uint32_t kVersion = 1;
constexpr Section kSection = {"memo/precise-inputs", kVersion};
constexpr Section kSets = {"memo/precise-inputs.sets", kVersion};
constexpr Section kLists = {"memo/precise-inputs.lists", kVersion};

/// False if an argument or result stands for a list of tensors, or something refers to nothing.
bool IsTransparent(const tf::Function& function) {
  const auto is_list = [](const tf::ArgFacts& arg) {
    return !arg.number_attr.empty() || !arg.type_list_attr.empty();
  };
  const auto dangles = [](const std::vector<tf::BodyRef>& refs) {
    return std::ranges::find(refs, tf::BodyRef::Kind::kDangling, &tf::BodyRef::kind) != refs.end();
  };
  return std::ranges::none_of(function.signature.inputs, is_list) &&
         std::ranges::none_of(function.signature.outputs, is_list) && !dangles(function.returns) &&
         !dangles(function.control_returns) &&
         std::ranges::none_of(function.nodes, dangles, &tf::BodyNode::inputs);
}

class BodyFlow {
 public:
  BodyFlow(const Graph& graph, const tf::Function& function, FlowStore& store, OpFlow& ops)
      : catalog_(graph.catalog()),
        function_(function),
        store_(store),
        sets_(store.sets()),
        ops_(ops),
        ports_(graph),
        flows_(function.nodes.size()) {}

  Flow Run() {
    GraphOf(function_).ForEachComponent(
        [&](std::span<const std::uint32_t> members, bool cyclic) { Solve(members, cyclic); });
    Flow result;
    // TensorFlow runs a stateful node though nothing returned depends on it.
    for (const Flow& flow : flows_) result.written = sets_.Union(result.written, flow.written);
    for (const tf::BodyRef& ref : function_.control_returns) {
      result.control = sets_.Union(result.control, At(ref));
    }
    result.whole = result.control;
    std::vector<SetId> outputs;
    for (const tf::BodyRef& ref : function_.returns) {
      result.whole = sets_.Union(result.whole, outputs.emplace_back(At(ref)));
    }
    result.outputs = store_.Intern(outputs);
    return result;
  }

 private:
  SetId At(const tf::BodyRef& ref) {
    if (ref.kind == tf::BodyRef::Kind::kArgument) return sets_.Single(ArgumentElement(ref.index));
    const std::optional<std::int32_t> port = ports_.PortOf(function_, ref);
    return port ? store_.At(flows_[ref.index], *port) : flows_[ref.index].whole;
  }

  void Solve(std::span<const std::uint32_t> members, bool cyclic) {
    Inflow in = {.state = sets_.Single(kStateAtCall)};
    std::vector<tf::Definition> definitions;
    for (const std::uint32_t member : members) {
      definitions.push_back(function_.nodes[member].definition);
      for (const tf::BodyRef& ref : function_.nodes[member].inputs) {
        if (ref.control) {
          in.control = sets_.Union(in.control, At(ref));
        } else {
          in.data.push_back(At(ref));
        }
        if (ref.kind != tf::BodyRef::Kind::kNode) continue;
        in.written = sets_.Union(in.written, flows_[ref.index].written);
      }
    }
    const Flow flow = cyclic ? ops_.ThroughLoop(definitions, catalog_, in)
                             : ops_.Through(definitions.front(), catalog_, in);
    for (const std::uint32_t member : members) flows_[member] = flow;
  }

  const tf::OpCatalog& catalog_;
  const tf::Function& function_;
  FlowStore& store_;
  SetStore& sets_;
  OpFlow& ops_;
  BodyPorts ports_;
  std::vector<Flow> flows_;
};

}  // namespace

PreciseInputs::PreciseInputs(AnalysisContext context)
    : Memo(context, Mode::kLazy, kSection), ops_(store_, [this](std::string_view name) {
        const VertexId id = graph_.Find(VertexKind::kFunction, name);
        const bool opaque = id == VertexId::kNone || Peek(id).signature == VertexFlow::kOpaque;
        return opaque ? nullptr : &Peek(id).flow;
      }) {}

std::vector<VertexId> PreciseInputs::Members(std::span<const Endpoint> targets) {
  SetId set = SetId::kEmpty;
  for (const Endpoint target : targets) {
    const Flow& flow = Get(graph_.Resolve(target)).flow;
    set = store_.sets().Union(
        set, target.port == kControlPort ? flow.whole : store_.At(flow, target.port));
  }
  std::vector<VertexId> members;
  for (const std::uint32_t element : store_.sets().Elements(set)) {
    members.push_back(VertexId{element});
  }
  return members;
}

// As for plain inputs, the walk stops at inputs, replacements and tables.
bool PreciseInputs::Reads(const Edge& edge) const {
  const VertexKind reader = graph_.Kind(edge.reader);
  return reader == VertexKind::kNode || reader == VertexKind::kFunction;
}

Flow PreciseInputs::OfNode(VertexId node) {
  SetStore& sets = store_.sets();
  inflow_.data.clear();
  inflow_.control = inflow_.written = SetId::kEmpty;
  for (const Edge& edge : graph_.Inputs(node)) {
    const Flow& parent = Peek(edge.parent).flow;
    if (edge.kind == EdgeKind::kControl) {
      inflow_.control = sets.Union(inflow_.control, parent.control);
    } else {
      inflow_.data.push_back(store_.At(parent, edge.port));
    }
    inflow_.written = sets.Union(inflow_.written, parent.written);
  }
  return ops_.Through(graph_.Definition(node), graph_.catalog(), inflow_);
}

VertexFlow PreciseInputs::OfFunction(VertexId id) {
  if (!graph_[id].defined()) return {.signature = VertexFlow::kOpaque};
  const tf::Function function = tf::ParseFunction(graph_.Text(id));
  if (!IsTransparent(function)) return {.signature = VertexFlow::kOpaque};
  return {BodyFlow(graph_, function, store_, ops_).Run(), Hash64(SignatureOf(graph_.Text(id)))};
}

VertexFlow PreciseInputs::Compute(VertexId id) {
  switch (graph_.Kind(id)) {
    case VertexKind::kNode:
      return {OfNode(id)};
    case VertexKind::kFunction:
      return OfFunction(id);
    case VertexKind::kFeed: {
      SetStore& sets = store_.sets();
      SetId inputs = SetId::kEmpty;
      for (const Edge& role : graph_.Edges(id).subspan(1)) {
        inputs = sets.Union(inputs, sets.Single(static_cast<std::uint32_t>(role.parent)));
      }
      return {{.whole = inputs, .control = inputs}};
    }
    default:
      return {};
  }
}

void PreciseInputs::Invalidate(const Changes& changes) {
  // Sets that edits have left behind are collected by starting again, which making them paid for.
  constexpr std::size_t kSlack = std::size_t{1} << 20;
  if (store_.bytes() > kSlack && store_.bytes() > 4 * graph_.bytes()) {
    store_.Clear();
    Forget();
  }
  Memo::Invalidate(changes);
}

void PreciseInputs::Save(SnapshotWriter& writer) const {
  Memo::Save(writer);
  store_.Save(writer, kSets, kLists);
}

void PreciseInputs::Restore(SnapshotReader& reader) {
  if (store_.Restore(reader, kSets, kLists)) Memo::Restore(reader);
}

}  // namespace phasor
