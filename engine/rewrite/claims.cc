#include "engine/rewrite/claims.h"

#include <algorithm>
#include <format>

#include "engine/graph/names.h"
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

Claims::Claims(const Graph& graph, const RewriteOptions& options)
    : graph_(graph),
      options_(options),
      envelope_(graph.envelope()),
      named_(graph.capacity()),
      fed_(graph.capacity()) {
  std::vector<std::string> droppable = tf::SignatureKeys(envelope_.meta_graph_rest);
  if (envelope_.container != tf::Container::kGraphDef) {
    for (const std::string_view part : {kSaver, kInitOp, kAssets}) droppable.emplace_back(part);
  }
  for (const std::string& key : options.drop_signatures) {
    if (std::ranges::find(droppable, key) != droppable.end()) continue;
    Refuse(ErrorKind::kUsage, "there is no signature '{}' to drop; {}", key,
           droppable.empty() ? "the graph came from a file without any"
                             : std::format("give one of: {}", Join(droppable, ", ")));
  }
  for (const std::string& target : options.keep) {
    for (const Endpoint tensor : FindTarget(graph, target)) {
      claims_.push_back({tensor, {"--keep names it"}, Strength::kTarget});
    }
  }
  FindOwnSignature();
  ClaimSignature();
  tf::FilterMentions(envelope_.meta_graph_rest, [&](const tf::Mention& mention) {
    ClaimMention(mention);
    return true;
  });
  std::ranges::stable_sort(claims_, {}, NodeOfClaim);
  for (const Claim& claim : claims_) named_[Index(claim.tensor.vertex)] = true;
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
  if (mention.role == Role::kInitOp) return Drops(kInitOp) || Drops(mention.owner);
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

void Claims::FindOwnSignature() {
  const auto is_output = [&](const NamedTensors& entry) {
    const VertexId output = graph_.Find(VertexKind::kOutput, entry.name);
    return output != VertexId::kNone && NamesOf(graph_, graph_.Edges(output)) == entry.tensors;
  };
  for (const std::string& key : tf::SignatureKeys(envelope_.meta_graph_rest)) {
    if (key.empty() || (!own_signature_.empty() && key != "serving_default")) continue;
    const auto signature = tf::ChooseSignature(envelope_.meta_graph_rest, key);
    if (signature && signature->outputs.size() == graph_.Count(VertexKind::kOutput) &&
        std::ranges::all_of(signature->outputs, is_output)) {
      own_signature_ = key;
    }
  }
}

void Claims::ClaimSignature() {
  const auto claim = [&](std::span<const Edge> edges, Reason reason,
                         Strength strength = Strength::kNamed) {
    for (const Edge& edge : edges) claims_.push_back({edge.endpoint(), reason, strength});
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
    claim(graph_.Edges(id), {"it is the output '{}'", graph_.Name(id)},
          outputs_are_targets ? Strength::kTarget : Strength::kNamed);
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

void Claims::ClaimMention(const tf::Mention& mention) {
  if (IsDropped(mention)) return;
  const bool reshapes = !options_.keep.empty() || !options_.cut.empty();
  Strength strength = Strength::kRunsAlone;
  if (mention.role >= Role::kVariable) {
    strength = reshapes || !options_.drop_signatures.empty() ? Strength::kNamed : Strength::kKept;
  } else if ((mention.role <= Role::kOutput && mention.owner == own_signature_ && reshapes) ||
             (mention.role == Role::kAsset && Drops(kAssets))) {
    strength = Strength::kNamed;
  } else if (mention.role == Role::kInput) {
    strength = Strength::kKept;
  }
  const std::vector<Endpoint> tensors = Resolve(mention);
  for (const Endpoint tensor : tensors) {
    claims_.push_back({tensor, ReasonFor(mention), strength, mention.role == Role::kInput});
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
