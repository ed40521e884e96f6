// The digests that a load gives to the nodes that a checkpoint or an asset fills, so that a
// retrained model has other fingerprints.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "engine/graph/graph.h"
#include "engine/load/load.h"

namespace phasor {

/// Each digest covers what its node can receive, and as little else as is sure to be enough.
/// `meta_graph` is an Envelope's `meta_graph_rest`. It may be called in the middle of a batch.
std::map<VertexId, std::string> FindFileDigests(const Graph& graph, std::string_view meta_graph,
                                                const LoadOptions& options);

/// A user's digest followed by `read`, which takes the place of any that an earlier load put there.
std::string WithFileDigest(std::string_view digest, std::string_view read);

/// True if a given signature's entry came from FindFileDigests() and should be dropped, because
/// this load has hashed the files itself or the node is gone.
bool IsOutdatedFileDigest(const Graph& graph, const DigestEntry& entry, const LoadOptions& options);

/// True if the graph's files were digested only as wholes, as release 0.1.2 did it.
bool HasWholeDigests(const Engine& engine);

/// For such a graph: the digest of all the files that `prefix` stands for, which is kAssetsPrefix
/// or kVariablesPrefix. Otherwise empty.
std::string_view FindWholeDigest(const Engine& engine, std::string_view prefix);

/// For such a graph, before it loads `file`: a batch that gives it finer digests, if they are of
/// the very same checkpoint or assets, and stores each result again under its new key. Empty if
/// there is nothing to save. Refuses what the load would.
Batch RefineDigests(Engine& engine, std::string_view file, const LoadOptions& options);

}  // namespace phasor
