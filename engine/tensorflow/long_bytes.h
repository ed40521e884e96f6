// Keeps long `bytes` fields, such as a large Const's contents, out of libprotobuf's JSON printer,
// which would hold several copies of each.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/tensorflow/schema.h"

namespace phasor::tf {

class LongBytes {
 public:
  /// Returns the message with a short marker in place of each long field: `message` itself, or a
  /// view of this object. `message` is canonical, has no unknown field, and must outlive this.
  std::string_view TakeOut(const MessageType& type, std::string_view message);

  /// Turns the JSON of that result into the JSON of the whole message. The string has room for a
  /// few more bytes, so that adding a member need not copy it.
  std::string PutBack(std::string json) const;

 private:
  void Shorten(const MessageType& type, std::string_view message, std::string& out);
  std::string Marker(std::size_t index) const;

  std::string hash_;
  std::string shortened_;
  std::vector<std::string_view> taken_;
};

}  // namespace phasor::tf
