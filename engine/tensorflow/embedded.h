// The contents of data/, which the build encodes with protoc and compiles in.
#pragma once

#include <string_view>

namespace phasor::tf {

/// A FileDescriptorSet of data/*.proto, each file after those it imports.
std::string_view EmbeddedDescriptors();
/// The OpList of data/ops.pbtxt.
std::string_view EmbeddedOps();

}  // namespace phasor::tf
