// The numbers of the fields in data/*.proto that Phasor reads or writes directly.
#pragma once

#include <cstdint>

#include "text/tensor_fields.h"

namespace phasor::tf {

// clang-format off
struct ListField {
  enum : std::uint32_t { kString = 2, kInt = 3, kType = 6, kShape = 7, kFunction = 9 };
};
struct NameAttrListField { enum : std::uint32_t { kName = 1, kAttr = 2 }; };

struct VersionField { enum : std::uint32_t { kProducer = 1 }; };
struct LibraryField { enum : std::uint32_t { kFunction = 1, kGradient = 2, kRegisteredGradient = 3 }; };
struct GradientField { enum : std::uint32_t { kFunction = 1, kGradient = 2 }; };
struct RegisteredGradientField { enum : std::uint32_t { kGradient = 1, kOpType = 2 }; };
struct FunctionField {
  enum : std::uint32_t {
    kSignature = 1, kNode = 3, kReturn = 4, kAttr = 5, kControlReturn = 6, kArgAttr = 7,
  };
};
struct ArgAttrsField { enum : std::uint32_t { kAttr = 1 }; };

struct OpListField { enum : std::uint32_t { kOp = 1 }; };
struct OpField {
  enum : std::uint32_t { kName = 1, kInput = 2, kOutput = 3, kAttr = 4, kStateful = 17 };
};
struct ArgField {
  enum : std::uint32_t {
    kName = 1, kType = 3, kTypeAttr = 4, kNumberAttr = 5, kTypeListAttr = 6, kRef = 16,
  };
};
struct AttrDefField { enum : std::uint32_t { kName = 1, kType = 2, kDefault = 3 }; };

struct SavedModelField { enum : std::uint32_t { kSchemaVersion = 1, kMetaGraph = 2 }; };
struct MetaGraphField {
  enum : std::uint32_t {
    kInfo = 1, kGraph = 2, kSaver = 3, kCollection = 4, kSignature = 5, kAsset = 6, kObjects = 7,
  };
};
struct MetaInfoField { enum : std::uint32_t { kOpList = 2, kTag = 4, kTensorFlowVersion = 5 }; };
struct SignatureField { enum : std::uint32_t { kInput = 1, kOutput = 2, kDefaults = 4 }; };
struct TensorInfoField {
  enum : std::uint32_t { kName = 1, kType = 2, kShape = 3, kSparse = 4, kComposite = 5 };
};
struct SparseField { enum : std::uint32_t { kValues = 1, kIndices = 2, kDenseShape = 3 }; };
struct CompositeField { enum : std::uint32_t { kComponent = 2 }; };
struct AssetField { enum : std::uint32_t { kTensorInfo = 1, kFileName = 2 }; };
struct CollectionField { enum : std::uint32_t { kNodeList = 1, kBytesList = 2, kAnyList = 5 }; };
/// Of each kind of list in a CollectionDef.
struct CollectionListField { enum : std::uint32_t { kValue = 1 }; };
struct AnyField { enum : std::uint32_t { kValue = 2 }; };
struct SaverDefField { enum : std::uint32_t { kFileName = 1, kSave = 2, kRestore = 3 }; };
/// Of TensorFlow's VariableDef, which collections hold as bytes.
struct VariableField { enum : std::uint32_t { kName = 1, kInitializer = 2 }; };
struct ObjectGraphField { enum : std::uint32_t { kObject = 1, kTrace = 2 }; };
struct ObjectField { enum : std::uint32_t { kChild = 1, kFunction = 6, kTrace = 8, kConstant = 9 }; };
/// Of a function, trace or constant: the name of its FunctionDef or node.
struct ObjectKindField { enum : std::uint32_t { kName = 1 }; };
struct ObjectReferenceField { enum : std::uint32_t { kId = 1, kName = 2 }; };
/// Of a SavedConcreteFunction.
struct TraceField { enum : std::uint32_t { kCaptures = 2 }; };
// clang-format on

}  // namespace phasor::tf
