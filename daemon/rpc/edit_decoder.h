// From the schema's edits to the engine's batches.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "engine/edit/batch.h"
#include "protocol/edit.capnp.h"

namespace phasor {

/// Throws a Refusal for a value that is not allowed.
Replace ReadReplace(rpc::Replace::Reader from);

/// Keeps buffers and conversions from one line to the next. Not thread-safe.
class EditDecoder {
 public:
  /// The batch's bytes, valid until the next call.
  Result<std::string_view> Decode(capnp::List<rpc::Edit>::Reader edits);

 private:
  struct TextHash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  void Add(rpc::Edit::Reader edit);
  void Put(rpc::Node::Reader node);
  std::string_view AttrBytes(rpc::Node::Reader node, rpc::Node::Attr::Reader attr);

  Batch batch_;
  std::vector<std::string_view> inputs_;
  std::vector<tf::Attr> attrs_;
  std::string details_;
  /// Serialized AttrValues by their JSON. Converting one costs as much as dozens of edits, and
  /// streams repeat a few.
  std::unordered_map<std::string, std::string, TextHash, std::equal_to<>> converted_;
  std::size_t converted_bytes_ = 0;
};

}  // namespace phasor
