#include "engine/rewrite/claims.h"

#include <algorithm>
#include <array>
#include <format>

#include "engine/edit/signature_editor.h"
#include "engine/graph/names.h"
#include "engine/tensorflow/model_edits.h"
#include "engine/tensorflow/signature_def.h"
#include "text/format.h"

namespace phasor::rewrite {
namespace {

using Role = tf::Mention::Role;
using Strength = Claim::Strength;

// What can be dropped by name besides signatures.
constexpr std::string_view kSaver = "saver";
constexpr std::string_view kInitOp = "init-op";
constexpr std::string_view kAssets = "assets";

VertexId NodeOfClaim(const Claim& claim) { return claim.tensor.vertex; }

/// False for the names that TensorFlow and its tools give to the Identities that they add.
bool IsAuthorsName(std::string_view name) {
  constexpr auto kAutomatic =
      std::to_array<std::string_view>({"Identity", "ReadVariableOp", "control_dependency", "Switch",
                                       "Merge", "PartitionedCall", "StatefulPartitionedCall"});
  constexpr auto kAutomaticInScope =
      std::to_array<std::string_view>({"read", "switch_t", "switch_f", "pred_id"});
  if (name.starts_with("Func/")) return false;
  std::string_view stem = name.substr(name.rfind('/') + 1);
  stem = stem.substr(0, stem.find_last_not_of("_0123456789") + 1);
  return !std::ranges::contains(kAutomatic, stem) &&
         !(name.contains('/') && std::ranges::contains(kAutomaticInScope, stem));
}

Reason ReasonFor(const tf::Mention& mention) {
  switch (mention.role) {
    case Role::kInput:
      return {"it is an input of the file's signature '{}'", mention.owner};
    case Role::kOutput:
      return {"it is an output of the file's signature '{}'", mention.owner};
    case Role::kSaver:
      return {"the saver names it"};
    case Role::kInitOp:
      return {"it is the init op"};
    case Role::kAsset:
      return {"it holds the path of an asset"};
    case Role::kConstant:
      return {"the object graph names it"};
    default:
      return {"the collection '{}' names it", mention.owner};
  }
}

}  // namespace

std::string Reason::Text() const { return std::format(std::dynamic_format(format), subject); }

Claims::Claims(const Graph& graph, const RewriteOptions& options, const Mode& mode)
    : graph_(graph),
      options_(options),
      mode_(mode),
      envelope_(graph.envelope()),
      own_signature_(FindOwnSignature(graph, envelope_.meta_graph_rest)),
      fed_(graph.capacity()) {
  std::vector<std::string> droppable = tf::SignatureKeys(envelope_.meta_graph_rest);
  if (envelope_.container != tf::Container::kGraphDef) {
    for (const std::string_view part : {kSaver, kInitOp, kAssets}) droppable.emplace_back(part);
  }
  for (const std::string& key : options.drop_signatures) {
    if (std::ranges::find(droppable, key) != droppable.end()) continue;
    std::erase_if(droppable, [](const std::string& each) { return each.starts_with("__"); });
    Refuse(ErrorKind::kUsage, "there is no signature '{}' to drop; {}", key,
           droppable.empty() ? "the graph came from a file without any"
                             : std::format("give one of: {}", Join(droppable, ", ")));
  }
  TrimEnvelope();
  ClaimSignature();
  tf::FilterMentions(envelope_.meta_graph_rest, [&](const tf::Mention& mention) {
    ClaimMention(mention);
    return true;
  });
  ClaimNamedIdentities();
  AddFirst(std::exchange(claims_, {}));
}

void Claims::AddFirst(std::span<const Claim> claims) {
  if (claims.empty()) return;
  claims_.insert_range(claims_.begin(), claims);
  std::ranges::stable_sort(claims_, {}, NodeOfClaim);
  named_.resize(std::max(named_.size(), Index(claims_.back().tensor.vertex) + 1));
  for (const Claim& claim : claims) named_[Index(claim.tensor.vertex)] = true;
}

std::span<const Claim> Claims::On(VertexId node) const {
  if (Index(node) >= named_.size() || !named_[Index(node)]) return {};
  return std::ranges::equal_range(claims_, node, {}, NodeOfClaim);
}

bool Claims::IsFetched(Endpoint tensor) const {
  return std::ranges::any_of(On(tensor.vertex), [&](const Claim& claim) {
    return claim.tensor == tensor && !claim.is_input;
  });
}

bool Claims::Drops(std::string_view name) const {
  return std::ranges::find(options_.drop_signatures, name) != options_.drop_signatures.end();
}

bool Claims::IsDropped(const tf::Mention& mention) const {
  if (mention.role == Role::kSaver) return Drops(kSaver);
  if (mention.role == Role::kInitOp) return Drops(kInitOp) || Drops(tf::kInitOpSignature);
  if (mention.role == Role::kAsset) return Drops(kAssets);
  return mention.role <= Role::kOutput && Drops(mention.owner);
}

std::vector<Endpoint> Claims::Resolve(const tf::Mention& mention) const {
  std::vector<Endpoint> tensors;
  for (const std::string_view text : mention.strings) {
    const auto name = Attempt([&] { return TensorName::Parse(text); });
    const VertexId node = name ? graph_.Find(VertexKind::kNode, name->node) : VertexId::kNone;
    if (node == VertexId::kNone) continue;
    tensors.push_back({node, name->port.value_or(mention.role == Role::kInput ? 0 : kControlPort)});
  }
  return tensors;
}

void Claims::TrimEnvelope() {
  std::string& meta_graph = envelope_.meta_graph_rest;
  const bool changes_model =
      mode_.serving || Reshapes(options_) || !options_.drop_signatures.empty();
  if (changes_model && tf::HasObjectGraph(meta_graph) && tf::HasServingSignature(meta_graph)) {
    meta_graph = tf::WithoutObjectGraph(meta_graph);
    envelope_.saved_nodes = 0;
    given_up_.emplace_back("the object graph: Python attributes other than signatures");
  }
  if (!mode_.serving) return;
  for (const std::string& tags : tf::DropWhatOnlyTrains(envelope_)) {
    given_up_.push_back(std::format("the meta graph tagged '{}'", tags));
  }
  for (const std::string& key : mode_.equal_signatures) {
    meta_graph = tf::WithoutSignature(meta_graph, key);
  }
  for (const std::string& key : tf::SignatureKeys(meta_graph)) {
    // A plain model's loader would offer a train op as a signature.
    const bool goes = key.starts_with("__") ? key != tf::kInitOpSignature : mode_.freezes;
    if (!goes || key == own_signature_) continue;
    meta_graph = tf::WithoutSignature(meta_graph, key);
    given_up_.push_back(std::format("the file's signature '{}'", key));
  }
}

void Claims::ClaimSignature() {
  const auto claim = [&](std::span<const Edge> edges, Reason reason) {
    for (const Edge& edge : edges) claims_.push_back({edge.endpoint(), reason});
  };
  // An entry with several tensors stays whole.
  const auto tie_components = [&](std::span<const Edge> edges, Reason reason) {
    for (std::size_t i = 0; i < edges.size() && edges.size() > 1; ++i) {
      ties_.push_back({edges[i].source, edges[(i + 1) % edges.size()].source, reason});
    }
  };
  const auto claim_fed = [&](std::span<const Edge> edges, Reason reason) {
    for (const Edge& edge : edges) {
      claims_.push_back({edge.endpoint(), reason, Strength::kNamed, true});
      fed_[Index(edge.source)] = true;
    }
  };
  const bool outputs_are_targets = options_.keep.empty() && !Drops(own_signature_);
  for (const VertexId id : graph_.All(VertexKind::kOutput)) {
    const bool is_guess = own_signature_.empty() && graph_.settings().signature_pinned == 0 &&
                          SourceOf(graph_[id]) != EntrySource::kDeclared;
    for (const Edge& edge : graph_.Edges(id)) {
      claims_.push_back({.tensor = edge.endpoint(),
                         .reason = {"it is the output '{}'", graph_.Name(id)},
                         .strength = outputs_are_targets ? Strength::kTarget : Strength::kNamed,
                         .is_guess = is_guess});
    }
  }
  for (const VertexId id : graph_.All(VertexKind::kInput)) {
    claim_fed(graph_.Edges(id), {"it is the input '{}'", graph_.Name(id)});
    tie_components(graph_.Edges(id), {"it is part of the input '{}'", graph_.Name(id)});
  }
  for (const VertexId id : graph_.All(VertexKind::kReplacement)) {
    const std::span<const Edge> edges = graph_.Edges(id);
    const Reason needed = {"the replacement of '{}' needs it", graph_.Name(edges[0].source)};
    claim_fed(edges.first(1), {"it is a replacement"});
    claim(edges.subspan(1), needed);
    for (const Edge& need : edges.subspan(1)) {
      ties_.push_back({edges[0].source, need.source, needed});
    }
  }
  for (const VertexId id : graph_.All(VertexKind::kInitializer)) {
    claim(graph_.Edges(id).first(1), {"it is a table initializer"});
  }
  for (const VertexId id : graph_.All(VertexKind::kCapture)) {
    claim_fed(graph_.Edges(id).first(1), {"it is a capture"});
  }
  for (const VertexId id : graph_.All(VertexKind::kDigest)) {
    claim(graph_.Edges(id).first(1), {"it has a digest"});
  }
}

void Claims::ClaimNamedIdentities() {
  const bool wanted = options_.passes.empty() || options_.keep_named_identities;
  const bool ends_are_known = !options_.keep.empty() || graph_.settings().signature_pinned != 0 ||
                              tf::HasServingSignature(envelope_.meta_graph_rest);
  if (!wanted || !options_.protect || ends_are_known || mode_.freezes) return;
  for (const VertexId node : graph_.All(VertexKind::kNode)) {
    if (graph_[node].op_class != tf::OpClass::kIdentity || !IsAuthorsName(graph_.Name(node))) {
      continue;
    }
    claims_.push_back({{node, 0}, {"its author named it, so it may be fed or fetched"}});
    named_by_author_.resize(graph_.capacity());
    named_by_author_[Index(node)] = true;
  }
}

void Claims::ClaimMention(const tf::Mention& mention) {
  // An object graph finds its assets by their number, so none of them can go.
  const bool is_indexed =
      mention.role == Role::kAsset && tf::HasObjectGraph(envelope_.meta_graph_rest);
  if (IsDropped(mention) && !is_indexed) return;
  const bool reshapes = !options_.keep.empty() || !options_.cut.empty();
  // Loaders run only the meta graph's own saver, and none of those in a collection.
  const bool is_spare_saver = mention.role == Role::kSaver && !mention.owner.empty();
  const bool may_not_serve = mode_.serving && (mention.role == Role::kAsset || is_spare_saver);
  const bool is_reshaped =
      reshapes && mention.role <= Role::kOutput && mention.owner == own_signature_;
  Strength strength = Strength::kRunsAlone;
  if (mention.role >= Role::kVariable) {
    const bool may_go = reshapes || mode_.serving || !options_.drop_signatures.empty();
    strength = may_go ? Strength::kNamed : Strength::kKept;
  } else if (may_not_serve || is_reshaped) {
    strength = Strength::kNamed;
  } else if (mention.role == Role::kInput) {
    strength = Strength::kKept;
  }
  const std::vector<Endpoint> tensors = Resolve(mention);
  for (const Endpoint tensor : tensors) {
    claims_.push_back({.tensor = tensor,
                       .reason = ReasonFor(mention),
                       .strength = strength,
                       .is_input = mention.role == Role::kInput,
                       .role = mention.role});
    if (mention.role == Role::kInput || mention.role == Role::kAsset) {
      fed_[Index(tensor.vertex)] = true;
    }
    if (mention.role == Role::kVariable) {
      const VertexId variable = tensors.front().vertex;
      ties_.push_back({variable,
                       tensor.vertex,
                       {"it initializes or reads the variable '{}'", graph_.Name(variable)}});
    }
  }
}

}  // namespace phasor::rewrite
