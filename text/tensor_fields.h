// The numbers of TensorFlow's fields on the way from a GraphDef to a tensor's elements. They are
// here since the client needs them too, to freeze a graph, and includes nothing of the engine.
#pragma once

#include <cstdint>

namespace phasor::tf {

// clang-format off
struct GraphField { enum : std::uint32_t { kNode = 1, kLibrary = 2, kVersions = 4 }; };
struct NodeField { enum : std::uint32_t { kName = 1, kOp = 2, kInput = 3, kDevice = 4, kAttr = 5 }; };
struct AttrValueField {
  enum : std::uint32_t {
    kList = 1, kString = 2, kInt = 3, kBool = 5, kType = 6, kShape = 7, kTensor = 8,
    kPlaceholder = 9, kFunction = 10,
  };
};
struct TensorField {
  enum : std::uint32_t {
    kType = 1, kShape = 2, kContent = 4, kFloat = 5, kDouble = 6, kInt = 7, kString = 8,
    kInt64 = 10, kBool = 11, kHalf = 13, kVariant = 15, kUint32 = 16, kUint64 = 17,
  };
};
struct ShapeField { enum : std::uint32_t { kDim = 2, kUnknownRank = 3 }; };
struct DimField { enum : std::uint32_t { kSize = 1 }; };
// clang-format on

}  // namespace phasor::tf
