// A signature can change what another returns, by writing state that the other reads.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/served/served_graph.h"

namespace phasor {

/// The resources that two models write differently. All graphs come from served::ValueGraphs.
class ChangedWrites {
 public:
  /// Notes the writes of one entry point that only one of its two versions makes.
  void Add(const served::Model& old_model, served::ServedGraph& before, const served::Model& model,
           served::ServedGraph& after);
  bool empty() const { return writer_by_handle_.empty(); }

  /// The sorted names of those writes to the resources that the output `@name` reads.
  std::vector<std::string> SeenBy(const served::ServedGraph& served, std::string_view target) const;

 private:
  /// By the name of the handle's node, which is the same in every entry point of a model.
  std::map<std::string, std::string, std::less<>> writer_by_handle_;
};

}  // namespace phasor
