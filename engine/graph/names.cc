#include "engine/graph/names.h"

#include <boost/endian/conversion.hpp>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <charconv>
#include <format>
#include <utility>

#include "engine/base/limits.h"
#include "engine/base/sorted.h"
#include "engine/base/wording.h"
#include "engine/graph/columns.h"
#include "text/format.h"

namespace phasor {
namespace {

thread_local const std::atomic<bool>* hint_cancel_flag = nullptr;

/// A graph may be edited into using outputs that its op does not have; those can be asked about.
void CheckPort(const Graph& graph, Endpoint tensor) {
  if (tensor.port == kControlPort) return;
  const tf::Definition definition = graph.Definition(tensor.vertex);
  const tf::OpFacts* facts = graph.catalog().Find(definition.op);
  const auto count = facts != nullptr ? facts->OutputCount(definition) : std::nullopt;
  if (!count || tensor.port < *count) return;
  bool used = graph.Resolve(tensor) != tensor.vertex;
  graph.ForEachReader(tensor.vertex, [&](const Edge& edge) { used |= edge.port == tensor.port; });
  if (used) return;
  Refuse(ErrorKind::kUnknownNode, "there is no tensor '{}': its {} has {} output{}; {}",
         NameOf(graph, tensor), definition.op, *count, *count == 1 ? "" : "s",
         *count == 0 ? "name the node itself" : "they are numbered from 0");
}

/// Compares the first bytes in which names differ as one number, which mostly settles it.
template <typename Name>
void SortByTellingBytes(std::vector<Name>& names) {
  if (std::ranges::is_sorted(names)) return;
  std::string_view common = names.front();
  for (const std::string_view name : names) {
    common = {common.begin(), std::ranges::mismatch(common, name).in1};
  }
  using Keyed = std::pair<std::uint64_t, Name*>;
  std::vector<Keyed> keyed;
  keyed.reserve(names.size());
  for (Name& name : names) {
    std::array<unsigned char, sizeof(std::uint64_t)> bytes{};
    name.copy(reinterpret_cast<char*>(bytes.data()), bytes.size(), common.size());
    keyed.emplace_back(boost::endian::load_big_u64(bytes.data()), &name);
  }
  boost::sort::pdqsort(keyed.begin(), keyed.end(), [](const Keyed& a, const Keyed& b) {
    return a.first != b.first ? a.first < b.first : *a.second < *b.second;
  });
  std::vector<Name> sorted;
  sorted.reserve(names.size());
  for (const auto& [key, name] : keyed) sorted.push_back(std::move(*name));
  names = std::move(sorted);
}

}  // namespace

TensorName TensorName::Parse(std::string_view text) {
  if (text.starts_with('^')) return {text.substr(1), kControlPort};
  std::size_t digits = text.size();
  while (digits > 0 && text[digits - 1] >= '0' && text[digits - 1] <= '9') --digits;
  if (digits == 0 || digits == text.size() || text[digits - 1] != ':') return {text, std::nullopt};
  std::int32_t port = 0;
  const auto parsed = std::from_chars(text.data() + digits, text.data() + text.size(), port);
  if (parsed.ec != std::errc() || port > kMaxPort) {
    Refuse(ErrorKind::kTooLarge, "the output number in '{}' is above {}", text, kMaxPort);
  }
  return {text.substr(0, digits - 1), port};
}

std::string NameOf(const Graph& graph, Endpoint endpoint) {
  std::string name(graph.Name(endpoint.vertex));
  if (endpoint.port != kControlPort) name.append(":").append(std::to_string(endpoint.port));
  return name;
}

std::string NameOf(const Graph& graph, VertexId id) {
  return IsAnchored(graph.Kind(id)) ? NameOf(graph, graph.Anchor(id)) : std::string(graph.Name(id));
}

VertexId NodeOf(const Graph& graph, VertexId id) {
  return IsAnchored(graph.Kind(id)) ? graph.Anchor(id).vertex : id;
}

void AppendInput(const Graph& graph, const Link& input, std::string& out) {
  if (input.port == kControlPort) out += '^';
  out += graph.Name(input.source);
  if (input.port > 0 || input.spelled_out != 0) out.append(":").append(std::to_string(input.port));
}

std::vector<std::string> NamesOf(const Graph& graph, std::span<const Edge> edges) {
  std::vector<std::string> names;
  names.reserve(edges.size());
  for (const Edge& edge : edges) names.push_back(NameOf(graph, edge.endpoint()));
  return names;
}

std::vector<std::string> SortedNames(const Graph& graph, std::span<const VertexId> ids) {
  std::vector<std::string> names;
  names.reserve(ids.size());
  for (const VertexId id : ids) names.push_back(NameOf(graph, id));
  SortByTellingBytes(names);
  return names;
}

std::vector<std::string_view> SortedNameViews(const Graph& graph, std::span<const VertexId> ids) {
  std::vector<std::string_view> names;
  names.reserve(ids.size());
  for (const VertexId id : ids) names.push_back(graph.Name(id));
  SortByTellingBytes(names);
  return names;
}

ReplacementEntry DescribeReplacement(const Graph& graph, VertexId replacement) {
  const std::string tensor = NameOf(graph, replacement);
  const std::string_view analyzer = graph.Text(replacement);
  return {tensor, NamesOf(graph, graph.Edges(replacement).subspan(1)),
          analyzer.empty() ? tensor : std::string(analyzer)};
}

CancellableHints::CancellableHints(const std::atomic<bool>* flag)
    : outer_(std::exchange(hint_cancel_flag, flag)) {}

CancellableHints::~CancellableHints() { hint_cancel_flag = outer_; }

std::string HintFor(const Graph& graph, VertexKind kind, std::string_view typed,
                    std::string_view otherwise) {
  if (hint_cancel_flag != nullptr && *hint_cancel_flag) throw Cancelled();
  constexpr std::uint32_t kComparedAtEachEnd = 1024;
  Suggester suggester(typed);
  if (graph.Count(kind) <= 2 * kComparedAtEachEnd) {
    for (const VertexId id : graph.All(kind)) suggester.Consider(graph.Name(id));
    return suggester.Hint(otherwise);
  }
  const auto name_of = [&](VertexId id) {
    const bool wanted = id != VertexId::kNone && graph.Kind(id) == kind && graph[id].defined();
    return wanted ? graph.Name(id) : std::string_view();
  };
  suggester.ConsiderTypos([&](std::string_view name) { return name_of(graph.Find(kind, name)); });
  if (suggester.found()) return suggester.Hint(otherwise);
  // Only comparing finds a name with more mistakes. People mostly name a model's inputs and
  // outputs, which are among its first and last nodes.
  std::uint32_t compared = 0;
  for (const VertexId id : graph.All(kind)) {
    if (++compared > kComparedAtEachEnd) break;
    suggester.Consider(graph.Name(id));
    suggester.Consider(name_of(VertexId{graph.capacity() - compared}));
  }
  return suggester.Hint(otherwise);
}

VertexId FindEntry(const Graph& graph, std::string_view name) {
  const VertexId output = graph.Find(VertexKind::kOutput, name);
  return output != VertexId::kNone ? output : graph.Find(VertexKind::kInput, name);
}

VertexId FindNode(const Graph& graph, std::string_view typed) {
  const std::string_view name = TensorName::Parse(typed).node;
  const VertexId node = graph.Find(VertexKind::kNode, name);
  if (node != VertexId::kNone) return node;
  if (typed.starts_with('@')) {
    std::vector<VertexId> nodes;
    for (const Endpoint component : FindTarget(graph, typed)) nodes.push_back(component.vertex);
    SortUnique(nodes);
    if (nodes.size() == 1) return nodes.front();
    Refuse(ErrorKind::kUnknownNode, "'{}' lies on {} nodes; name one of them: {}", typed,
           nodes.size(), Join(SortedNames(graph, nodes), ", "));
  }
  const bool in_signature = FindEntry(graph, name) != VertexId::kNone;
  Refuse(ErrorKind::kUnknownNode, "there is no node '{}'{}", name,
         in_signature ? std::format("; did you mean '@{}'?", name)
                      : HintFor(graph, VertexKind::kNode, name, "; `phasor order` lists them"));
}

std::vector<VertexId> Resolve(const Graph& graph, std::span<const Endpoint> endpoints) {
  std::vector<VertexId> ids;
  ids.reserve(endpoints.size());
  for (const Endpoint endpoint : endpoints) ids.push_back(graph.Resolve(endpoint));
  return ids;
}

std::vector<Endpoint> FindTarget(const Graph& graph, std::string_view target) {
  if (!target.starts_with('@')) {
    const Endpoint endpoint = {FindNode(graph, target),
                               TensorName::Parse(target).port.value_or(kControlPort)};
    CheckPort(graph, endpoint);
    return {endpoint};
  }
  const std::string_view name = target.substr(1);
  const VertexId entry = FindEntry(graph, name);
  const std::vector<VertexId> entries =
      entry != VertexId::kNone ? std::vector{entry} : ColumnInputs(graph, name);
  if (entries.empty()) {
    Refuse(ErrorKind::kUnknownNode, "there is no output or input '{}'{}", name,
           HintFor(graph, VertexKind::kOutput, name,
                   HintFor(graph, VertexKind::kInput, name, "; `phasor signature` lists them")));
  }
  std::vector<Endpoint> components;
  for (const VertexId id : entries) {
    for (const Edge& edge : graph.Edges(id)) components.push_back(edge.endpoint());
  }
  return components;
}

}  // namespace phasor
