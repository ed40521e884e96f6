// The signature of a file that comes without one.
#pragma once

#include <vector>

#include "engine/graph/graph.h"
#include "engine/load/load.h"

namespace phasor {

/// An input or output that is one tensor or node, and is named after that node.
struct End {
  VertexKind kind;
  Endpoint tensor;
};

struct DerivedSignature {
  /// Kept as ids instead of names, since a third of a graph's nodes may be inputs or outputs.
  std::vector<End> ends;
  Signature rest;
};

/// Looks only at the graph's nodes and functions, and may be called in the middle of a batch.
/// `nodes` has them all, in the file's order.
DerivedSignature DeriveSignature(const Graph& graph, std::span<const VertexId> nodes,
                                 const tf::ModelFile& file);

struct FileDigest {
  VertexId node;
  std::string digest;
};

/// Pairs each node that the checkpoint or assets fill with the digest of those files, so that a
/// retrained model has other fingerprints. If a node is listed twice, its first digest applies.
std::vector<FileDigest> FindFileDigests(const Graph& graph, const tf::ModelFile& file,
                                        const LoadOptions& options);

/// Whether FindFileDigests() made this digest.
bool IsFileDigest(std::string_view digest);
/// True if a given signature's entry came from FindFileDigests() and should be dropped, because
/// this load has hashed the files itself or the node is gone.
bool IsOutdatedFileDigest(const Graph& graph, const DigestEntry& entry, const LoadOptions& options);

}  // namespace phasor
