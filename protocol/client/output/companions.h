// The files that come with a model's graph, and which of them go with a copy of it.
#pragma once

#include <boost/json/object.hpp>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "protocol/client/options.h"

namespace phasor::client {

/// True for the two names under which TensorFlow's loaders look for a graph.
bool IsSavedModelName(const std::filesystem::path& file);

/// What the names of a .meta file's checkpoint begin with. It need not be the file's own name.
std::string CheckpointNameOf(const std::filesystem::path& meta_graph);

/// What lies beside `graph`, in name order, and belongs to its model: the rest of its folder, or a
/// .meta file's checkpoint. `in` is what the user named, which is that file or its folder.
std::vector<std::filesystem::path> CompanionsOf(const std::filesystem::path& in,
                                                const std::filesystem::path& graph);

/// True for a companion that holds the weights of `graph`: variables/, or a file of its checkpoint.
bool IsCheckpointOf(const std::filesystem::path& companion, const std::filesystem::path& graph);

bool HaveSameBytes(const std::filesystem::path& a, const std::filesystem::path& b);
/// Compares `size` bytes of each file, from these offsets on.
bool HaveSameBytesAt(const std::filesystem::path& a, std::uint64_t a_offset,
                     const std::filesystem::path& b, std::uint64_t b_offset, std::uint64_t size);

/// Sorts companions into those to copy and those that stay behind. Throws filesystem_error.
class CopyPlan {
 public:
  struct Item {
    std::filesystem::path source;
    /// The item's path inside the new folder.
    std::filesystem::path name;
  };

  /// Adds a file, or a folder and its contents, to the plan. Symbolic links are followed.
  void Take(const std::filesystem::path& source, const std::filesystem::path& name);
  /// Undoes Take() for one file.
  void Skip(const std::filesystem::path& name);
  /// Records that `source` is not copied, and why. An empty folder is not reported.
  void Leave(const std::filesystem::path& source, std::string reason);

  /// Each folder comes before its contents.
  std::span<const Item> items() const { return items_; }
  void CopyInto(const std::filesystem::path& folder, const Progress& progress) const;

  /// Adds `left_behind`, a list of paths, and `why_left_behind`, a reason for each.
  void Report(boost::json::object& answer) const;

 private:
  std::vector<Item> items_;
  std::map<std::string, std::string> left_;
  /// The resolved paths of the folders that Take() is inside of.
  std::vector<std::filesystem::path> open_folders_;
};

}  // namespace phasor::client
