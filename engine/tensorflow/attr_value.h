// Reads a serialized AttrValue in place.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace phasor::tf {

/// TensorFlow's DataType. Only the values that Phasor tests for have names.
enum class DataType : std::int32_t {
  kInvalid = 0,
  kFloat = 1,
  kDouble = 2,
  kInt32 = 3,
  kUint8 = 4,
  kInt16 = 5,
  kInt8 = 6,
  kString = 7,
  kInt64 = 9,
  kBool = 10,
  kQint8 = 11,
  kQuint8 = 12,
  kQint32 = 13,
  kBfloat16 = 14,
  kQint16 = 15,
  kQuint16 = 16,
  kUint16 = 17,
  kHalf = 19,
  kResource = 20,
  kVariant = 21,
  kUint32 = 22,
  kUint64 = 23,
};

/// Such as "DT_FLOAT"; the number, for a type newer than Phasor.
std::string DataTypeName(DataType type);

struct Attr;

/// A NameAttrList: a function, and the attributes that it is instantiated with.
struct FunctionRef {
  std::string_view name;
  std::vector<Attr> attrs;
};

/// A view of bytes that passed CanonicalDetails() or CanonicalFunction(), so reading cannot fail.
/// Each accessor returns nullopt, or an empty list, for a value of another type.
class AttrValue {
 public:
  AttrValue() = default;
  explicit AttrValue(std::string_view bytes) : bytes_(bytes) {}

  std::string_view bytes() const { return bytes_; }

  std::optional<std::string_view> String() const;
  std::optional<std::int64_t> Int() const;
  std::optional<bool> Bool() const;
  std::optional<DataType> Type() const;
  /// Each dimension, -1 where unknown. Also returns nullopt for a shape of unknown rank.
  std::optional<std::vector<std::int64_t>> Shape() const;
  /// The serialized TensorProto.
  std::optional<std::string_view> Tensor() const;
  /// In a function body, the attribute of the function that supplies the value.
  std::optional<std::string_view> Placeholder() const;

  std::vector<std::string_view> Strings() const;
  std::vector<DataType> Types() const;
  /// The one function of a `func`, or those of a `list(func)`.
  std::vector<FunctionRef> Functions() const;
  bool IsList() const;

 private:
  std::string_view bytes_;
};

struct Attr {
  std::string_view name;
  AttrValue value;
};

/// The entries of the map of attributes in field `number` of a canonical message, in name order.
std::vector<Attr> ReadAttrs(std::string_view message, std::uint32_t number);

}  // namespace phasor::tf
