// What tf.Transform's key of an op takes from the functions that the op names.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "engine/lineage/body_ports.h"
#include "engine/lineage/tft/tft_hasher.h"

namespace phasor {

/// A body's keys depend on how many parents its caller has, so they cannot be one value of the
/// function's vertex. They are cached here instead: each body is hashed once for each such count,
/// however often and deeply it is called.
class TftBodies {
 public:
  /// `versions` must change whenever a function, or any that it reaches, does.
  TftBodies(const Graph& graph, TftHasher& hasher, std::function<TftKey(VertexId)> versions);

  /// Appends the keys of the outputs of each of the op's `func` attributes. A function that is
  /// missing or recursive gives a null key.
  void AppendOutputs(tf::Definition op, std::size_t parents, std::vector<TftKey>& keys);

  void Forget(VertexId function) { cache_.erase(function); }
  void Clear() { cache_.clear(); }

 private:
  struct Call {
    VertexId function;
    std::size_t parents;
    auto operator<=>(const Call&) const = default;
  };
  struct Cached {
    TftKey version;
    std::map<std::size_t, std::vector<TftKey>> outputs_by_parents;
  };

  std::vector<Call> CallsOf(tf::Definition op, std::size_t parents) const;
  /// Null if they are not computed yet.
  const std::vector<TftKey>* Find(Call call) const;
  void AppendCached(tf::Definition op, std::size_t parents, std::vector<TftKey>& keys) const;
  void Compute(Call root);
  std::vector<TftKey> HashBody(const tf::Function& function, std::size_t parents);
  TftKey HashArgument(const tf::Function& function, const tf::BodyRef& ref, std::size_t parents);

  const Graph& graph_;
  TftHasher& hasher_;
  std::function<TftKey(VertexId)> versions_;
  boost::unordered_flat_map<VertexId, Cached> cache_;
};

}  // namespace phasor
