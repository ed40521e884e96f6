// A model's weights: the tensors of its checkpoint, joined to the nodes that hold them.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "engine/graph/file_digest.h"
#include "engine/graph/graph.h"
#include "engine/tensorflow/weight_table.h"

namespace phasor {

/// What loading a checkpoint may put into a variable, table or other resource.
struct Holding {
  /// The keys of the tensors that are copied into it.
  std::vector<std::string> keys;
  /// True if any other tensor of the checkpoint may reach it too.
  bool any = false;
};

/// For every node that makes a resource which a checkpoint could fill. `meta_graph` is an
/// Envelope's `meta_graph_rest`. It may be called in the middle of a batch.
std::map<VertexId, Holding> FindHoldings(const Graph& graph, std::string_view meta_graph,
                                         const tf::WeightTable& table);

struct Weight : tf::TensorSummary {
  /// Its node's, if one node holds it and nothing else. Otherwise its key.
  std::string name;
  /// In the checkpoint. Empty for a Const.
  std::string key;
  /// The top-level nodes that hold it, or a part of it.
  std::vector<VertexId> nodes;
};

struct Weights {
  /// Largest first. A graph that needs no checkpoint has its top-level Consts of 1 KiB or more.
  std::vector<Weight> list;
  /// If it is not empty, why there is no list, and the cure.
  std::string unread;
  /// The nodes that are restored in ways that were not followed, and so may hold any weight.
  std::vector<VertexId> other_holders;
};

Weights FindWeights(const Graph& graph);

/// The sorted names of the weights that differ, or that only one graph has. One that was only
/// renamed is the same. Empty if either has no list. Refuses if just one lacks a checkpoint's file.
std::vector<std::string> ChangedWeights(const Graph& before, const Graph& after);

/// True if the model restores weights from files that were not there to be hashed.
bool LacksWeights(const Graph& graph);

/// The sorted names of the files in assets/ that differ, or that only one graph has.
std::vector<std::string> ChangedAssets(const Graph& before, const Graph& after);

}  // namespace phasor
