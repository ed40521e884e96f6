#include "engine/tensorflow/constant.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <limits>
#include <utility>

#include "engine/tensorflow/canonical.h"
#include "engine/tensorflow/fields.h"
#include "engine/tensorflow/make_attr.h"
#include "text/json.h"

namespace phasor::tf {
namespace {

using Json = const json::value*;

/// TensorFlow's own limit.
constexpr std::size_t kMaxRank = 254;

/// How a TensorProto holds one type. Bool counts as an integer from 0 to 1.
struct IntegerLayout {
  DataType type;
  std::uint32_t field;
  std::size_t bytes;
  std::int64_t min;
  std::uint64_t max;
};

template <typename T>
constexpr IntegerLayout LayoutLike(DataType type, std::uint32_t field = TensorField::kInt) {
  return {type, field, sizeof(T), std::numeric_limits<T>::min(), std::numeric_limits<T>::max()};
}

constexpr std::array kIntegers = {
    LayoutLike<bool>(DataType::kBool, TensorField::kBool),
    LayoutLike<std::int8_t>(DataType::kInt8),
    LayoutLike<std::int16_t>(DataType::kInt16),
    LayoutLike<std::int32_t>(DataType::kInt32),
    LayoutLike<std::int64_t>(DataType::kInt64, TensorField::kInt64),
    LayoutLike<std::uint8_t>(DataType::kUint8),
    LayoutLike<std::uint16_t>(DataType::kUint16),
    LayoutLike<std::uint32_t>(DataType::kUint32, TensorField::kUint32),
    LayoutLike<std::uint64_t>(DataType::kUint64, TensorField::kUint64),
    LayoutLike<std::int8_t>(DataType::kQint8),
    LayoutLike<std::int16_t>(DataType::kQint16),
    LayoutLike<std::int32_t>(DataType::kQint32),
    LayoutLike<std::uint8_t>(DataType::kQuint8),
    LayoutLike<std::uint16_t>(DataType::kQuint16),
};

/// An IEEE 754 format.
struct FloatLayout {
  DataType type;
  std::uint32_t field;
  int exponent_bits;
  int fraction_bits;
};

constexpr std::array kFloats = {
    FloatLayout{DataType::kHalf, TensorField::kHalf, 5, 10},
    FloatLayout{DataType::kBfloat16, TensorField::kHalf, 8, 7},
    FloatLayout{DataType::kFloat, TensorField::kFloat, 8, 23},
    FloatLayout{DataType::kDouble, TensorField::kDouble, 11, 52},
};

template <typename Layouts>
const typename Layouts::value_type* FindLayout(const Layouts& layouts, DataType type) {
  const auto found = std::ranges::find(layouts, type, &Layouts::value_type::type);
  return found == layouts.end() ? nullptr : &*found;
}

DataType TypeOfTensor(std::string_view tensor) {
  return static_cast<DataType>(wire::FindVarint(tensor, TensorField::kType).value_or(0));
}

std::optional<std::int64_t> Scalar(Definition node, bool is_bool) {
  if (node.op != "Const") return std::nullopt;
  const std::string_view tensor = node.Find("value").value_or(AttrValue()).Tensor().value_or("");
  const IntegerLayout* layout = FindLayout(kIntegers, TypeOfTensor(tensor));
  if (layout == nullptr || (layout->type == DataType::kBool) != is_bool ||
      !wire::BytesOf(tensor, TensorField::kShape).empty()) {
    return std::nullopt;
  }
  // A tensor that lists no value holds zero.
  std::uint64_t bits = 0;
  if (const auto content = wire::FindBytes(tensor, TensorField::kContent)) {
    if (content->size() != layout->bytes) return std::nullopt;
    for (auto byte = content->rbegin(); byte != content->rend(); ++byte) {
      bits = bits << 8 | static_cast<std::uint8_t>(*byte);
    }
  } else if (auto values = wire::FindBytes(tensor, layout->field)) {
    wire::TakeVarint(*values, bits);
  }
  const std::size_t unused = 64 - 8 * layout->bytes;
  if (layout->min < 0) return static_cast<std::int64_t>(bits << unused) >> unused;
  const auto value = static_cast<std::int64_t>(bits << unused >> unused);
  return value < 0 ? std::nullopt : std::optional(value);
}

[[noreturn]] void RefuseValue(Json value, DataType type, std::string_view wanted) {
  Refuse(ErrorKind::kBadEdit, "{:.60} does not fit {}; give {}", JsonText(*value),
         DataTypeName(type), wanted);
}

/// The elements in row-major order, taken a level of nesting at a time.
std::vector<Json> Flatten(Json value, std::vector<std::int64_t>& dims) {
  std::vector<Json> level = {value};
  const auto is_list = [](Json item) { return item->is_array(); };
  while (std::ranges::any_of(level, is_list)) {
    if (dims.size() == kMaxRank) {
      Refuse(ErrorKind::kTooLarge, "a tensor has at most {} dimensions; nest fewer lists",
             kMaxRank);
    }
    if (!std::ranges::all_of(level, is_list)) {
      Refuse(ErrorKind::kBadEdit,
             "the list is ragged: lists and single values are mixed at depth {}; nest all values "
             "equally deep",
             dims.size());
    }
    std::vector<Json> next;
    std::optional<std::size_t> length;
    for (const Json list : level) {
      const std::size_t before = next.size();
      for (const json::value& item : list->get_array()) next.push_back(&item);
      const std::size_t own = next.size() - before;
      if (length && own != *length) {
        Refuse(ErrorKind::kBadEdit,
               "the list is ragged: lists at depth {} have {} and {} items; give them one length",
               dims.size(), *length, own);
      }
      length = own;
    }
    dims.push_back(static_cast<std::int64_t>(length.value_or(0)));
    level = std::move(next);
  }
  return level;
}

/// Returns the integer's bits, in two's complement.
std::uint64_t IntegerBits(Json value, const IntegerLayout& layout) {
  if (layout.type == DataType::kBool && value->is_bool()) return value->get_bool() ? 1 : 0;
  if (value->is_uint64() && value->get_uint64() <= layout.max) return value->get_uint64();
  std::optional<std::int64_t> number;
  if (value->is_int64()) {
    number = value->get_int64();
  } else if (value->is_double()) {
    // Past 2^53, the digits as written may already be lost.
    const auto real = value->to_number<double>();
    if (std::abs(real) < 0x1p53 && real == std::trunc(real))
      number = static_cast<std::int64_t>(real);
  }
  if (number && *number >= layout.min && std::cmp_less_equal(*number, layout.max)) return *number;
  RefuseValue(value, layout.type,
              layout.type == DataType::kBool
                  ? "true, false, 0 or 1"
                  : std::format("a whole number from {} to {}", layout.min, layout.max));
}

std::uint64_t FloatBits(Json value, const FloatLayout& layout) {
  const int fraction = layout.fraction_bits;
  const std::uint64_t sign = std::uint64_t{1} << (layout.exponent_bits + fraction);
  const std::uint64_t infinity = sign - (std::uint64_t{1} << fraction);
  const std::string_view word = value->is_string() ? std::string_view(value->get_string()) : "";
  if (word == "NaN") return infinity | std::uint64_t{1} << (fraction - 1);
  if (word == "Infinity") return infinity;
  if (word == "-Infinity") return sign | infinity;
  if (!value->is_number()) RefuseValue(value, layout.type, "a number");

  const auto real = value->to_number<double>();
  const int least_exponent = 2 - (1 << (layout.exponent_bits - 1));
  const int exponent = real == 0 ? least_exponent : std::max(std::ilogb(real), least_exponent);
  // The significand's leading bit, and any carry from rounding, add into the exponent's field.
  const std::uint64_t bits = (static_cast<std::uint64_t>(exponent - least_exponent) << fraction) +
                             std::llrint(std::ldexp(std::abs(real), fraction - exponent));
  if (bits >= infinity) RefuseValue(value, layout.type, "a smaller number");
  return std::signbit(real) ? sign | bits : bits;
}

void AppendElements(DataType type, const std::vector<Json>& elements, std::string& tensor) {
  std::string packed;
  if (const IntegerLayout* integer = FindLayout(kIntegers, type)) {
    for (const Json value : elements) wire::AppendVarint(IntegerBits(value, *integer), packed);
    wire::AppendBytesField(integer->field, packed, tensor);
  } else if (const FloatLayout* real = FindLayout(kFloats, type)) {
    for (const Json value : elements) {
      const std::uint64_t bits = FloatBits(value, *real);
      if (real->field == TensorField::kHalf) {
        wire::AppendVarint(bits, packed);
        continue;
      }
      for (int shift = 0; shift < real->exponent_bits + real->fraction_bits; shift += 8) {
        packed.push_back(static_cast<char>(bits >> shift));
      }
    }
    wire::AppendBytesField(real->field, packed, tensor);
  } else if (type == DataType::kString) {
    for (const Json value : elements) {
      if (!value->is_string()) RefuseValue(value, type, "a string");
      wire::AppendBytesField(TensorField::kString, std::string_view(value->get_string()), tensor);
    }
  } else {
    Refuse(ErrorKind::kBadEdit,
           "a {} tensor cannot be made from JSON; only numbers, bools and strings can",
           DataTypeName(type));
  }
}

}  // namespace

std::optional<bool> ConstantBool(Definition node) {
  const std::optional<std::int64_t> value = Scalar(node, true);
  return value ? std::optional(*value != 0) : std::nullopt;
}

std::optional<std::int64_t> ConstantInt(Definition node) { return Scalar(node, false); }

Result<std::string> TensorFromJson(DataType type, std::string_view text) {
  return Attempt([&] {
    const auto value = JsonParser().Parse(text);
    if (!value) {
      Refuse(ErrorKind::kBadEdit, "the value is not JSON: {}", value.error().message);
    }
    std::vector<std::int64_t> dims;
    const std::vector<Json> elements = Flatten(&*value, dims);
    std::string tensor;
    wire::AppendVarintField(TensorField::kType, static_cast<std::uint64_t>(type), tensor);
    wire::AppendBytesField(TensorField::kShape, MakeShape(dims), tensor);
    AppendElements(type, elements, tensor);
    const MessageType& proto = *TypeOf(Message::kAttrValue).fields[AttrValueField::kTensor].message;
    return CanonicalMerge(proto, {{tensor}});
  });
}

std::string StringTensor(std::span<const std::int64_t> dims,
                         std::span<const std::string_view> values) {
  std::string tensor;
  wire::AppendVarintField(TensorField::kType, static_cast<std::uint64_t>(DataType::kString),
                          tensor);
  wire::AppendBytesField(TensorField::kShape, MakeShape(dims), tensor);
  for (const std::string_view value : values) {
    wire::AppendBytesField(TensorField::kString, value, tensor);
  }
  return tensor;
}

std::string ConstDetails(std::string_view device, std::string_view tensor) {
  const std::string dtype = TypeAttr(TypeOfTensor(tensor));
  const std::string value = TensorAttr(tensor);
  return MakeDetails(device, {{{"dtype", AttrValue(dtype)}, {"value", AttrValue(value)}}});
}

}  // namespace phasor::tf
