#include "engine/lineage/fingerprints.h"

#include <set>

#include "engine/graph/names.h"
#include "engine/lineage/alternatives.h"
#include "engine/lineage/body_ports.h"
#include "engine/lineage/function_digest.h"
#include "engine/lineage/load_effects.h"
#include "engine/order/loops.h"

namespace phasor {
namespace {

constexpr Section kSection = {"memo/fingerprints", 5};

/// A feed or a replacement is one tensor; a node or a table has several.
std::int32_t PortIn(const Graph& graph, VertexId parent, std::int32_t port) {
  const VertexKind kind = graph.Kind(parent);
  return kind == VertexKind::kFeed || kind == VertexKind::kReplacement ? 0 : port;
}

/// Adds what the signature says of the contents behind the node's tensors, or behind one of them.
void AddDigests(const Graph& graph, VertexId node, std::optional<std::int32_t> port,
                Hasher& hasher) {
  if (!graph[node].Has(kDigested)) return;
  std::vector<std::pair<std::int32_t, std::string_view>> digests;
  if (port) {
    const VertexId entry = graph.Find(VertexKind::kDigest, Endpoint{node, *port});
    if (entry != VertexId::kNone) digests.emplace_back(0, graph.Text(entry));
  } else {
    graph.ForEachChild(node, [&](const Edge& edge) {
      if (graph.Kind(edge.reader) != VertexKind::kDigest) return;
      digests.emplace_back(std::int32_t{edge.port}, graph.Text(edge.reader));
    });
  }
  std::ranges::sort(digests);
  for (const auto& [output, digest] : digests) hasher.Number(output).Text(digest);
}

}  // namespace

std::int32_t PortOf(const Graph& graph, const Edge& edge) {
  return edge.parent == edge.source ? edge.port : PortIn(graph, edge.parent, edge.port);
}

Fingerprints::Fingerprints(AnalysisContext context, Ledger& ledger)
    : Memo(context, Mode::kLazy, kSection),
      ledger_(ledger),
      alternatives_(std::make_unique<Alternatives>(graph_, order_)) {}

Fingerprints::~Fingerprints() = default;

Digest Fingerprints::Of(Endpoint endpoint) {
  const VertexId id = graph_.Resolve(endpoint);
  return Hasher().Add(Get(id).fingerprint).Number(PortIn(graph_, id, endpoint.port)).Finish();
}

Digest Fingerprints::Of(std::span<const Endpoint> components) {
  if (components.size() == 1) return Of(components.front());
  Hasher hasher("components");
  for (const Endpoint component : components) hasher.Add(Of(component));
  return hasher.Finish();
}

Digest Fingerprints::KeyOf(VertexId replacement) {
  return Key(replacement, Get(replacement).fingerprint);
}

Digest Fingerprints::Key(VertexId replacement, const Digest& fingerprint) {
  const std::array parts = {fingerprint, Inherit({&replacement, 1}).upstream};
  return Digest::Of(BytesOf(parts), 1);
}

std::uint32_t Fingerprints::InheritedTraits(VertexId replacement) {
  Demand(replacement);
  return Inherit({&replacement, 1}).traits;
}

void Fingerprints::DropKey(VertexId replacement) {
  ledger_.Release(replacement);
  ledger_.SetReplaced(replacement, false);
  // Only Compute() tells the ledger of a key.
  MarkDirty(replacement);
}

OpDigest Fingerprints::OpOf(VertexId node) {
  const DefinitionId id = graph_[node].definition;
  ops_.GrowTo(graph_.definitions().capacity());
  const std::uint64_t stamp = graph_.definitions().Stamp(id);
  if (ops_[id].stamp != stamp) {
    OpDigest op = DigestOp(graph_.Definition(node), graph_.catalog());
    if (unknown_fields_ != Digest{})
      op.digest = Hasher().Add(op.digest).Add(unknown_fields_).Finish();
    ops_.Edit(id) = {stamp, op};
  }
  return ops_[id].op;
}

Digest Fingerprints::OwnOfNode(VertexId node, Names names, bool nameless) {
  const Vertex& vertex = graph_[node];
  const OpDigest op = OpOf(node);
  // An initialized table is identified by its initializers, and not by its name.
  const bool filled = vertex.Has(kFilled) && (vertex.op_class == tf::OpClass::kTable ||
                                              graph_.Definition(node).op == "AnonymousHashTable");
  const bool unknown_contents =
      vertex.Has(kCaptured) || vertex.op_class == tf::OpClass::kPlaceholder;
  bool named =
      (op.has_identity && !filled && !nameless) || (unknown_contents && !vertex.Has(kDigested));
  for (const Edge& edge : graph_.Edges(node).subspan(graph_.Inputs(node).size())) {
    named |= (Peek(edge.parent).traits & Lineage::kHasIdentity) != 0;
  }
  std::string_view identity = named ? SharedName(graph_.Definition(node)) : "";
  if (named && identity.empty() && names == Names::kCount) identity = graph_.Name(node);
  if (identity.empty() && !vertex.Has(kDigested)) return op.digest;
  Hasher hasher("node");
  hasher.Add(op.digest).Text(identity);
  AddDigests(graph_, node, std::nullopt, hasher);
  return hasher.Finish();
}

Digest Fingerprints::OwnOfFeed(VertexId feed) {
  const auto [node, port] = graph_.Anchor(feed);
  Hasher hasher("feed");
  hasher.Add(OpOf(node).digest);
  AddDigests(graph_, node, port, hasher);
  return hasher.Finish();
}

// Of its node, only the type and shape count: a traced stand-in may hold a temporary file's name.
Digest Fingerprints::OwnOfReplacement(VertexId replacement, Names names) const {
  const auto [node, port] = graph_.Anchor(replacement);
  const std::string_view analyzer = graph_.Text(replacement);
  Hasher hasher("replacement");
  hasher.Text(analyzer.empty() && names == Names::kCount ? NameOf(graph_, replacement) : analyzer);
  const tf::Definition definition = graph_.Definition(node);
  const tf::OpFacts* facts = tf::FindBuiltinOp(definition.op);
  for (const std::string_view attr : {"dtype", "shape"}) {
    const auto value = facts != nullptr ? facts->ValueOf(definition, attr) : definition.Find(attr);
    hasher.Text(value.value_or(tf::AttrValue()).bytes());
  }
  AddDigests(graph_, node, port, hasher);
  return hasher.Finish();
}

Lineage Fingerprints::FunctionLineage(VertexId function, Names names) {
  if (!graph_[function].defined()) {
    // An op that is not built in, or a function that is missing.
    const tf::OpFacts* facts = graph_.catalog().Find(graph_.Name(function));
    return {.fingerprint = Hasher("undefined").Text(graph_.Name(function)).Finish(),
            .traits = facts == nullptr || facts->stateful ? std::uint32_t{Lineage::kStateful} : 0};
  }
  const auto of_callee = [&](std::string_view name) {
    const Lineage& callee = Peek(graph_.Find(VertexKind::kFunction, name));
    return FunctionDigest{callee.fingerprint, (callee.traits & Lineage::kHasIdentity) != 0,
                          (callee.traits & Lineage::kStateful) != 0};
  };
  FunctionDigest digest = DigestFunction(graph_.Text(function), graph_, of_callee, names);
  if (const std::optional<FunctionDigest> others = alternatives_->Of(function)) {
    digest = {Hasher("alternatives").Add(digest.digest).Add(others->digest).Finish(),
              digest.has_identity || others->has_identity, digest.stateful || others->stateful};
  }
  return {.fingerprint = digest.digest,
          .traits = (digest.has_identity ? std::uint32_t{Lineage::kHasIdentity} : 0) |
                    (digest.stateful ? std::uint32_t{Lineage::kStateful} : 0),
          .signature = static_cast<std::uint32_t>(Hash64(SignatureOf(graph_.Text(function))))};
}

Digest Fingerprints::OfFunction(VertexId function, Names names) {
  const Digest fingerprint = Get(function).fingerprint;
  return names == Names::kCount ? fingerprint : FunctionLineage(function, names).fingerprint;
}

bool Fingerprints::IsStateful(VertexId node) {
  const std::span<const Edge> functions = graph_.Edges(node).subspan(graph_.Inputs(node).size());
  return OpOf(node).stateful || std::ranges::any_of(functions, [&](const Edge& edge) {
           return (Get(edge.parent).traits & Lineage::kStateful) != 0;
         });
}

bool Fingerprints::MayBeAffectedByLoading(VertexId id) {
  if (!graph_.IsNode(id)) return graph_.Kind(id) == VertexKind::kFeed;
  return OpOf(id).stateful || graph_.definitions().NamesFunctions(graph_[id].definition) ||
         graph_[id].op_class == tf::OpClass::kPlaceholder;
}

const LoadEffects& Fingerprints::Effects() {
  if (effects_ == nullptr) {
    // LoadEffects asks for the values of functions, perhaps while a loop's members are half
    // computed, so it must not be cancelled.
    const Uncancellable uncancellable(meter_);
    effects_ = std::make_unique<LoadEffects>(graph_, *this);
  }
  return *effects_;
}

Digest Fingerprints::OwnDigest(VertexId id, Names names) {
  if (!MayBeAffectedByLoading(id)) return DigestAsWritten(id, names, false);
  const LoadEffects& effects = Effects();
  const Digest written = DigestAsWritten(id, names, effects.ReplacesName(id));
  const Digest loaded = names == Names::kCount ? effects.Of(id) : Digest{};
  return loaded == Digest{} ? written : Hasher("loaded").Add(written).Add(loaded).Finish();
}

Digest Fingerprints::DigestAsWritten(VertexId id, Names names, bool nameless) {
  switch (graph_.Kind(id)) {
    case VertexKind::kNode:
      return OwnOfNode(id, names, nameless);
    case VertexKind::kInput:
      return Hasher("input").Text(graph_.Name(id)).Finish();
    case VertexKind::kFeed:
      return OwnOfFeed(id);
    case VertexKind::kReplacement:
      return OwnOfReplacement(id, names);
    case VertexKind::kInitializer:
      return Hasher("initializer").Add(OpOf(graph_.Anchor(id).vertex).digest).Finish();
    default:
      return Hasher("table").Finish();
  }
}

void Fingerprints::Describe(VertexId id, MerkleNode& merkle_node) {
  merkle_node.own = OwnDigest(id, Names::kCount);
  merkle_node.merkle_inputs.clear();
  for (const Edge& edge : graph_.Edges(id)) {
    if (!Reads(edge)) continue;
    merkle_node.merkle_inputs.push_back({.digest = Peek(edge.parent).fingerprint,
                                         .port = PortOf(graph_, edge),
                                         .ordered = IsOrdered(edge)});
  }
}

Lineage Fingerprints::Inherit(std::span<const VertexId> ids) {
  Lineage inherited;
  upstreams_.clear();
  for (const VertexId id : ids) {
    for (const Edge& edge : graph_.Edges(id)) {
      if (!Reads(edge)) continue;
      inherited.traits |= Peek(edge.parent).traits & (Lineage::kWaits | Lineage::kFeedHasInputs);
      if (Peek(edge.parent).upstream != Digest{}) upstreams_.push_back(Peek(edge.parent).upstream);
    }
  }
  if (upstreams_.empty()) return inherited;
  std::ranges::sort(upstreams_);
  const std::size_t count = std::ranges::unique(upstreams_).begin() - upstreams_.begin();
  inherited.upstream = count == 1
                           ? upstreams_.front()
                           : Digest::Of(BytesOfAll<Digest>(std::span(upstreams_).first(count)), 2);
  return inherited;
}

Lineage Fingerprints::Compute(VertexId id) {
  const VertexKind kind = graph_.Kind(id);
  if (kind == VertexKind::kFunction) return FunctionLineage(id);
  Describe(id, merkle_node_);
  const Digest fingerprint = hasher_.Hash(merkle_node_);
  if (kind != VertexKind::kReplacement) {
    Lineage lineage = Inherit({&id, 1});
    lineage.fingerprint = fingerprint;
    // An initializer's walk goes on through an input, to whatever may lie above that.
    if (kind == VertexKind::kFeed && !graph_.Inputs(NodeOf(graph_, id)).empty()) {
      lineage.traits |= Lineage::kFeedHasInputs;
    }
    return lineage;
  }
  const Digest key = Key(id, fingerprint);
  const Ledger::Outcome* outcome = ledger_.Hold(id, key);
  const std::array parts = {key, outcome != nullptr ? outcome->token : Digest{}};
  return {fingerprint, Digest::Of(BytesOf(parts), 3),
          outcome != nullptr ? 0 : std::uint32_t{Lineage::kWaits}};
}

// Each round hashes the bodies with the last round's hashes for their recursive calls, until that
// tells no more functions apart. As in HashTogether(), the last step then describes them all.
void Fingerprints::ComputeRecursion(std::span<const VertexId> functions) {
  std::uint32_t traits = Lineage::kStateful;
  for (const VertexId id : functions) traits |= FunctionLineage(id).traits;
  for (const VertexId id : functions) Set(id, {.traits = traits});
  std::vector<Lineage> next(functions.size());
  std::set<std::pair<Digest, Digest>> classes;
  for (int round = 0;; ++round) {
    const std::size_t count_before = classes.size();
    classes.clear();
    for (std::size_t i = 0; i < functions.size(); ++i) {
      next[i] = FunctionLineage(functions[i]);
      next[i].traits = traits;
      classes.emplace(Peek(functions[i]).fingerprint, next[i].fingerprint);
    }
    if (classes.size() == count_before || round > kMostRounds) break;
    for (std::size_t i = 0; i < functions.size(); ++i) {
      const std::string_view name = round < kMostRounds ? "" : graph_.Name(functions[i]);
      next[i].fingerprint = Hasher().Add(next[i].fingerprint).Text(name).Finish();
      Set(functions[i], next[i]);
    }
  }
  Hasher hasher("recursion");
  for (const auto& [before, after] : classes) hasher.Add(before).Add(after);
  const Digest whole = hasher.Finish();
  for (std::size_t i = 0; i < functions.size(); ++i) {
    next[i].fingerprint = hasher.Add(whole).Add(next[i].fingerprint).Finish();
    Set(functions[i], next[i]);
  }
}

// No replacement is among the members: one that needs itself is refused.
void Fingerprints::ComputeLoop(std::span<const VertexId> members) {
  for (const VertexId id : members) Set(id, {});
  if (graph_.Kind(members.front()) == VertexKind::kFunction) return ComputeRecursion(members);
  const Lineage shared = Inherit(members);
  const Numbering numbering(members);
  std::vector<MerkleNode> merkle_nodes(members.size());
  for (std::size_t i = 0; i < members.size(); ++i) {
    MerkleNode& merkle_node = merkle_nodes[i];
    Describe(members[i], merkle_node);
    merkle_node.name = graph_.Name(NodeOf(graph_, members[i]));
    auto merkle_input = merkle_node.merkle_inputs.begin();
    for (const Edge& edge : graph_.Edges(members[i])) {
      if (!Reads(edge)) continue;
      merkle_input->member = numbering[edge.parent];
      merkle_input++->closes_loop = ClosesLoops(graph_, edge);
    }
  }
  const std::vector<Digest> digests = HashTogether(merkle_nodes);
  for (std::size_t i = 0; i < members.size(); ++i) {
    Set(members[i], {digests[i], shared.upstream, shared.traits});
  }
}

void Fingerprints::FollowEnvelope() {
  const std::uint64_t stamp = graph_.definitions().Stamp(graph_.settings().envelope);
  if (std::exchange(envelope_stamp_, stamp) == stamp) return;
  ForgetEffects();
  const Digest unknown = DigestUnknownFields(graph_.envelope());
  if (std::exchange(unknown_fields_, unknown) == unknown) return;
  ops_.Clear();
  for (std::uint32_t i = 1; i < graph_.capacity(); ++i) Invalidate(VertexId{i});
}

void Fingerprints::ForgetEffects() {
  const bool used =
      std::exchange(restored_, Restored::kNothing) != Restored::kNothing || effects_ != nullptr;
  effects_.reset();
  for (std::uint32_t i = 1; used && i < graph_.capacity(); ++i) {
    const VertexId id{i};
    if (graph_[id].defined() && MayBeAffectedByLoading(id)) Invalidate(id);
  }
}

void Fingerprints::Invalidate(const Changes& changes) {
  if (changes.catalog) ops_.Clear();
  FollowEnvelope();
  const bool outdated =
      effects_ != nullptr
          ? std::ranges::any_of(changes.touched,
                                [&](VertexId id) { return effects_->DependsOn(id); })
          : restored_ == Restored::kWithEffects && !changes.touched.empty();
  const std::vector<VertexId> labelled = alternatives_->Update(changes.touched);
  if (outdated || !labelled.empty()) ForgetEffects();
  for (const VertexId function : labelled) Invalidate(function);
  Memo::Invalidate(changes);
}

void Fingerprints::OnInvalidated(VertexId id) {
  if (graph_.Exists(id) && graph_.Kind(id) == VertexKind::kReplacement) ledger_.Unsettle(id);
}

void Fingerprints::Restore(SnapshotReader& reader) {
  alternatives_ = std::make_unique<Alternatives>(graph_, order_);
  FollowEnvelope();
  Memo::Restore(reader);
  if (!IsUnused()) {
    restored_ =
        MayHaveLoadEffects(graph_.envelope()) ? Restored::kWithEffects : Restored::kWithoutEffects;
  }
  for (const VertexId id : graph_.All(VertexKind::kReplacement)) {
    if (IsClean(id)) {
      ledger_.Hold(id, Key(id, Peek(id).fingerprint));
    } else {
      Invalidate(id);
    }
  }
}

void Fingerprints::CheckInvariants() {
  alternatives_ = std::make_unique<Alternatives>(graph_, order_);
  if (effects_ != nullptr) {
    effects_.reset();
    Effects();
  }
  Memo::CheckInvariants();
}

}  // namespace phasor
