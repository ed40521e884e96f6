// Reads in place the Python objects that `tf.saved_model.load` builds from a TensorFlow 2 model.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

namespace phasor::tf {

class ObjectGraph {
 public:
  /// The root is 0. An id that the file does not define reads as an empty object.
  using Id = std::uint64_t;

  struct Child {
    std::string_view name;
    Id id;
  };

  /// `meta_graph` is an Envelope's `meta_graph_rest`, and must outlive this.
  explicit ObjectGraph(std::string_view meta_graph);

  std::size_t size() const { return objects_.size(); }
  /// The serialized SavedObject.
  std::string_view operator[](Id id) const { return id < size() ? objects_[id] : ""; }
  std::vector<Child> Children(Id id) const;
  std::optional<Id> Find(Id parent, std::string_view name) const;
  /// The object that owns this entry of the checkpoint, if the entry's key is a path from the root.
  std::optional<Id> OwnerOf(std::string_view checkpoint_key) const;

  /// For a constant, the top-level node that holds its value.
  std::optional<std::string_view> ConstantNode(Id id) const;
  /// The name of the function's first trace. Empty for another kind of object.
  std::string_view FunctionOf(Id id) const;
  /// The names of all its traces.
  std::vector<std::string_view> TracesOf(Id id) const;
  /// For an asset, its place in the MetaGraphDef's list.
  std::optional<std::uint64_t> AssetIndex(Id id) const;
  /// The serialized SavedConcreteFunction.
  std::string_view Trace(std::string_view function) const;
  /// The objects that are passed as the function's last arguments.
  std::vector<Id> Captures(std::string_view function) const;
  /// If the function's first argument is a dictionary of dense, sparse and ragged tensors: its keys
  /// in order, each with how many tensors it has. Otherwise empty.
  std::map<std::string_view, std::uint64_t> DictionaryArgument(std::string_view function) const;

 private:
  std::vector<std::string_view> objects_;
  std::map<std::pair<Id, std::string_view>, Id> children_;
  std::map<std::string_view, std::string_view> traces_;
};

}  // namespace phasor::tf
