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
  /// A third of a graph may be ends, so they are not written out.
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

/// Gives the nodes that the checkpoint and the assets fill the digests of those files, so that a
/// retrained model has other fingerprints. A node may be listed again; its first digest is the one.
std::vector<FileDigest> FindFileDigests(const Graph& graph, const tf::ModelFile& file,
                                        const LoadOptions& options);

/// Whether FindFileDigests() made it.
bool IsFileDigest(std::string_view digest);
/// True for such a digest in a given signature, if this load has read the files or lacks the node.
bool IsOutdatedFileDigest(const Graph& graph, const DigestEntry& entry, const LoadOptions& options);

}  // namespace phasor
