// References to nodes from outside the graph: by the user, the signature and the rest of the file.
// A rewrite must keep these references working.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/rewrite/draft.h"
#include "engine/rewrite/mode.h"
#include "engine/rewrite/rewrite.h"
#include "engine/tensorflow/mentions.h"

namespace phasor::rewrite {

/// Why a node is kept. It is formatted only if it is reported.
struct Reason {
  /// A literal, with at most one `{}` for the subject.
  const char* format = nullptr;
  std::string_view subject;

  std::string Text() const;
};

struct Claim {
  /// How `prune` treats the claim. Every other pass honours all claims alike.
  enum class Strength : std::uint8_t {
    /// The node is removed unless something else needs it.
    kNamed,
    /// The node stays, unless protection is off.
    kKept,
    /// As kKept, and it must go on working with the inputs that it has now.
    kRunsAlone,
    /// The node is one of the targets of `prune`.
    kTarget,
  };

  Endpoint tensor;
  Reason reason;
  Strength strength = Strength::kNamed;
  /// The tensor is named in order to be fed, and not to be fetched.
  bool is_input = false;
  /// It is an output only because nothing reads it, in a graph with no signature of its own.
  bool is_guess = false;
  /// What it is to the file, if that makes the claim.
  std::optional<tf::Mention::Role> role;
};

/// If `node` stays, so must `needed`, although no edge says so.
struct Tie {
  VertexId node;
  VertexId needed;
  Reason reason;
};

class Claims {
 public:
  /// Throws a Refusal for a signature that does not exist. Has no claims for `--keep` yet.
  Claims(const Graph& graph, const RewriteOptions& options, const Mode& mode);
  Claims(const Claims&) = delete;
  Claims& operator=(const Claims&) = delete;

  /// Sorted by node. For each node, the user's claims come first.
  const std::vector<Claim>& all() const { return claims_; }
  std::span<const Claim> On(VertexId node) const;
  void AddFirst(std::span<const Claim> claims);
  template <typename Test>
  void Erase(const Test& test) {
    std::erase_if(claims_, test);
  }
  bool IsFetched(Endpoint tensor) const;
  /// True if a caller may give one of its results another value.
  bool IsFed(VertexId node) const { return Index(node) < fed_.size() && fed_[Index(node)]; }
  /// True for an Identity that is kept because someone may feed or fetch it by its name.
  bool IsNamedByAuthor(VertexId node) const {
    return Index(node) < named_by_author_.size() && named_by_author_[Index(node)];
  }
  bool HasNodesNamedByAuthor() const { return !named_by_author_.empty(); }
  const std::vector<Tie>& ties() const { return ties_; }

  /// The graph's envelope, without its object graph if the rewrite changes what the model computes.
  const tf::Envelope& envelope() const { return envelope_; }
  /// What envelope() lacks of the file, in words.
  const std::vector<std::string>& given_up() const { return given_up_; }
  /// The key of the file's signature that the graph's own mirrors, or empty.
  const std::string& own_signature() const { return own_signature_; }
  /// True if the user has asked to drop the signature, saver, init op or assets that hold
  /// `mention`.
  bool IsDropped(const tf::Mention& mention) const;
  /// The tensors and nodes of the graph that `mention` names.
  std::vector<Endpoint> Resolve(const tf::Mention& mention) const;

 private:
  void TrimEnvelope();
  void ClaimSignature();
  void ClaimNamedIdentities();
  void ClaimMention(const tf::Mention& mention);
  bool Drops(std::string_view name) const;

  const Graph& graph_;
  const RewriteOptions& options_;
  const Mode& mode_;
  tf::Envelope envelope_;
  std::vector<std::string> given_up_;
  std::string own_signature_;
  std::vector<Claim> claims_;
  std::vector<Tie> ties_;
  std::vector<bool> named_;
  std::vector<bool> fed_;
  std::vector<bool> named_by_author_;
};

}  // namespace phasor::rewrite
