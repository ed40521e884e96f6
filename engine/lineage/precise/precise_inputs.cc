#include "engine/lineage/precise/precise_inputs.h"

#include <map>

#include "engine/base/digest.h"
#include "engine/base/sorted.h"
#include "engine/lineage/alternatives.h"
#include "engine/lineage/body_ports.h"
#include "engine/lineage/op_digest.h"
#include "engine/lineage/precise/state_use.h"

namespace phasor {
namespace {

constexpr std::uint32_t kVersion = 3;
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
    Flow result = {.writes = GatherWrites()};
    for (const tf::BodyRef& ref : function_.control_returns) {
      if (ref.kind != tf::BodyRef::Kind::kNode) continue;
      result.whole = sets_.Union(result.whole, flows_[ref.index].whole);
    }
    std::vector<SetId> outputs;
    for (const tf::BodyRef& ref : function_.returns) {
      result.whole = sets_.Union(result.whole, outputs.emplace_back(At(ref)));
    }
    result.outputs = store_.Intern(outputs);
    return result;
  }

  /// For a function in whose place TensorFlow may run another, which may use any argument.
  Flow WithAnyBody(const Flow& own) {
    SetId all = own.whole;
    SetId handles = SetId::kEmpty;
    for (std::uint32_t index = 0; const tf::ArgFacts& input : function_.signature.inputs) {
      const SetId argument = sets_.Single(ArgumentElement(index++));
      all = sets_.Union(all, argument);
      if (input.type == tf::DataType::kResource) handles = sets_.Union(handles, argument);
    }
    std::vector<SetId> writes(std::from_range, store_[own.writes]);
    if (handles != SetId::kEmpty) writes.insert(writes.end(), {handles, all});
    return {.whole = all,
            .writes = store_.Intern(writes),
            .outputs = store_.Intern(std::vector(function_.returns.size(), all))};
  }

 private:
  /// Merges the writes into one for each argument, so that recursion reaches a fixed point. Every
  /// node counts, since TensorFlow runs a stateful node though nothing returned depends on it.
  ListId GatherWrites() {
    std::map<std::uint32_t, SetId> by_element;
    for (const Flow& flow : flows_) {
      for (auto rest = store_[flow.writes]; !rest.empty(); rest = rest.subspan(2)) {
        for (const std::uint32_t element : sets_.Elements(rest[0])) {
          by_element[element] = sets_.Union(by_element[element], rest[1]);
        }
      }
    }
    std::vector<SetId> writes;
    for (const auto& [element, written] : by_element) {
      writes.insert(writes.end(), {sets_.Single(element), written});
    }
    return store_.Intern(writes);
  }

  SetId At(const tf::BodyRef& ref) {
    if (ref.kind == tf::BodyRef::Kind::kArgument) return sets_.Single(ArgumentElement(ref.index));
    const std::optional<std::int32_t> port = ports_.PortOf(function_, ref);
    return port ? store_.At(flows_[ref.index], *port) : flows_[ref.index].whole;
  }

  void Solve(std::span<const std::uint32_t> members, bool cyclic) {
    Inflow in;
    std::vector<tf::Definition> definitions;
    for (const std::uint32_t member : members) {
      definitions.push_back(function_.nodes[member].definition);
      for (const tf::BodyRef& ref : function_.nodes[member].inputs) {
        if (!ref.control) in.data.push_back(At(ref));
        if (ref.kind != tf::BodyRef::Kind::kNode) continue;
        in.liveness = sets_.Union(in.liveness, flows_[ref.index].liveness);
        if (ref.control) in.awaited = sets_.Union(in.awaited, flows_[ref.index].whole);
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
  SetStore& sets = store_.sets();
  SetId set = SetId::kEmpty;
  SetId writers = SetId::kEmpty;
  for (const Endpoint target : targets) {
    const Flow& flow = Get(graph_.Resolve(target)).flow;
    set = sets.Union(set, target.port == kControlPort ? flow.whole : store_.At(flow, target.port));
    writers = sets.Union(writers, flow.writers);
  }
  std::vector<VertexId> members;
  for (const std::uint32_t element : sets.Elements(WithWrites(set, writers))) {
    if (graph_.Kind(VertexId{element}) == VertexKind::kInput) members.push_back(VertexId{element});
  }
  return members;
}

std::vector<std::uint64_t> PreciseInputs::ResourcesIn(SetId set) {
  std::vector<std::uint64_t> resources;
  for (const std::uint32_t element : store_.sets().Elements(set)) {
    const VertexId id{element};
    if (graph_.Kind(id) == VertexKind::kInput) continue;
    const std::string_view shared = graph_.IsNode(id) ? SharedName(graph_.Definition(id)) : "";
    resources.push_back(shared.empty() ? element : Hash64(shared));
  }
  SortUnique(resources);
  return resources;
}

// A write after the read counts too: the next run sees it.
SetId PreciseInputs::WithWrites(SetId set, SetId writers) {
  struct Write {
    std::vector<std::uint64_t> resources;
    SetId written;
  };
  SetStore& sets = store_.sets();
  std::vector<Write> writes;
  for (const std::uint32_t writer : sets.Elements(writers)) {
    const ListId list = Peek(VertexId{writer}).flow.writes;
    for (auto rest = store_[list]; !rest.empty(); rest = rest.subspan(2)) {
      writes.push_back({ResourcesIn(rest[0]), rest[1]});
    }
  }
  for (SetId last = SetId::kEmpty; !writes.empty() && std::exchange(last, set) != set;) {
    meter_.Poll();
    const std::vector<std::uint64_t> read = ResourcesIn(set);
    if (read.empty()) break;
    const auto is_read = [&](std::uint64_t resource) {
      return resource == kOutside || read.front() == kOutside ||
             std::ranges::binary_search(read, resource);
    };
    std::erase_if(writes, [&](const Write& write) {
      const bool counts = std::ranges::any_of(write.resources, is_read);
      if (counts) set = sets.Union(set, write.written);
      return counts;
    });
  }
  return set;
}

// As for plain inputs, the walk stops at inputs, replacements and tables.
bool PreciseInputs::Reads(const Edge& edge) const {
  const VertexKind reader = graph_.Kind(edge.reader);
  return reader == VertexKind::kNode || reader == VertexKind::kFunction;
}

Flow PreciseInputs::OfNode(VertexId node) {
  SetStore& sets = store_.sets();
  inflow_.data.clear();
  inflow_.liveness = inflow_.awaited = SetId::kEmpty;
  inflow_.own = std::to_underlying(node);
  const tf::Definition definition = graph_.Definition(node);
  SetId writers = SetId::kEmpty;
  for (const Edge& edge : graph_.Inputs(node)) {
    const Flow& parent = Peek(edge.parent).flow;
    if (edge.kind == EdgeKind::kData) {
      inflow_.data.push_back(store_.At(parent, edge.port));
    } else {
      inflow_.awaited = sets.Union(inflow_.awaited, parent.whole);
    }
    inflow_.liveness = sets.Union(inflow_.liveness, parent.liveness);
    writers = sets.Union(writers, parent.writers);
  }
  Flow flow = ops_.Through(definition, graph_.catalog(), inflow_);
  flow.writers =
      flow.writes == ListId::kNone ? writers : sets.Union(writers, sets.Single(inflow_.own));
  return flow;
}

Flow PreciseInputs::OfFeed(VertexId feed) {
  SetStore& sets = store_.sets();
  const bool is_handle =
      UseOfState(graph_.Definition(graph_.Anchor(feed).vertex), graph_.catalog()).makes_handle;
  SetId whole = is_handle ? sets.Single(std::to_underlying(feed)) : SetId::kEmpty;
  for (const Edge& role : graph_.Edges(feed).subspan(1)) {
    whole = sets.Union(whole, sets.Single(std::to_underlying(role.parent)));
  }
  return {.whole = whole};
}

VertexFlow PreciseInputs::OfFunction(VertexId id) {
  if (!graph_[id].defined()) return {.signature = VertexFlow::kOpaque};
  const tf::Function function = tf::ParseFunction(graph_.Text(id));
  if (!IsTransparent(function)) return {.signature = VertexFlow::kOpaque};
  const auto signature = static_cast<std::uint32_t>(Hash64(SignatureOf(graph_.Text(id))));
  BodyFlow body(graph_, function, store_, ops_);
  const Flow flow = body.Run();
  return {HasInterfaceLabel(graph_.Text(id)) ? body.WithAnyBody(flow) : flow,
          signature | (VertexFlow::kOpaque << 1)};
}

VertexFlow PreciseInputs::Compute(VertexId id) {
  switch (graph_.Kind(id)) {
    case VertexKind::kNode:
      return {OfNode(id)};
    case VertexKind::kFunction:
      return OfFunction(id);
    case VertexKind::kFeed:
      return {OfFeed(id)};
    case VertexKind::kTable:
      return {{.whole = store_.sets().Single(std::to_underlying(id))}};
    default:
      return {};
  }
}

void PreciseInputs::Invalidate(const Changes& changes) {
  // Edits leave unused sets behind. They are freed by computing everything again, which is done so
  // seldom that it costs no more than making them did.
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
