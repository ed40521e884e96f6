#include "engine/structure/listing.h"

#include <boost/algorithm/string/case_conv.hpp>

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstring>
#include <format>

#include "engine/tensorflow/fields.h"
#include "engine/tensorflow/function_def.h"
#include "engine/tensorflow/wire.h"
#include "text/format.h"
#include "text/utf8.h"

namespace phasor {
namespace {

namespace wire = tf::wire;
using Items = std::vector<std::string>;

constexpr std::size_t kMostItems = 8;
constexpr std::size_t kMostStringBytes = 60;
/// The field of a float, in an AttrValue and in its list.
constexpr std::uint32_t kFloatField = 4;

/// Bare if that cannot be misread, else quoted and escaped.
void AppendName(std::string_view name, std::string& out) {
  const bool bare = std::ranges::all_of(name, [](char c) { return c > '"' && c <= '~'; });
  bare ? out.append(name) : out.append(std::format("{:?}", name));
}

std::string Name(std::string_view name) {
  std::string text;
  AppendName(name, text);
  return text;
}

std::string Quoted(std::string_view text) {
  return std::format("{:?}{}", Utf8Prefix(text, kMostStringBytes),
                     text.size() > kMostStringBytes ? "..." : "");
}

std::string TypeName(std::uint64_t type) { return ShortTypeName(static_cast<tf::DataType>(type)); }

std::string Shape(std::string_view shape) {
  if (wire::FindVarint(shape, tf::ShapeField::kUnknownRank).value_or(0) != 0) return "?";
  Items sizes;
  for (const wire::Field& dim : wire::Fields(shape)) {
    if (!dim.IsBytes(tf::ShapeField::kDim)) continue;
    const std::int64_t size = wire::FindVarint(dim.bytes, tf::DimField::kSize).value_or(0);
    sizes.push_back(size < 0 ? "?" : std::to_string(size));
  }
  return std::format("[{}]", Join(sizes, ","));
}

/// One more than are shown is enough to tell that there are more.
bool HasRoom(const Items& items) { return items.size() <= kMostItems; }

std::string Braced(Items items) {
  if (!HasRoom(items)) items.back() = "...";
  return std::format("{{{}}}", Join(items, ", "));
}

template <typename Number>
void AddFixed(std::string_view bytes, Items& items) {
  for (; bytes.size() >= sizeof(Number) && HasRoom(items); bytes.remove_prefix(sizeof(Number))) {
    Number number;
    std::memcpy(&number, bytes.data(), sizeof number);
    if constexpr (std::is_integral_v<Number>) {
      items.push_back(std::to_string(number));
    } else {
      items.push_back(NumberText(number));
    }
  }
}

template <typename Show>
void AddVarints(const wire::Field& field, const Show& show, Items& items) {
  const auto add = [&](std::uint64_t value) {
    if (HasRoom(items)) items.push_back(show(value));
  };
  field.type == wire::Type::varint ? add(field.varint) : wire::ForEachPacked(field.bytes, add);
}

std::string Integer(std::uint64_t value) {
  return std::to_string(static_cast<std::int64_t>(value));
}
std::string Boolean(std::uint64_t value) { return value != 0 ? "true" : "false"; }

/// The type and shape, with the first values if they are of a common type.
std::string Tensor(std::string_view tensor) {
  using Field = tf::TensorField;
  const std::uint64_t number = wire::FindVarint(tensor, Field::kType).value_or(0);
  const auto type = static_cast<tf::DataType>(number);
  Items values;
  for (const wire::Field& field : wire::Fields(tensor)) {
    if (!HasRoom(values)) break;
    const auto holds = [&](tf::DataType content) {
      return field.number == Field::kContent && type == content;
    };
    if (field.number == Field::kFloat || holds(tf::DataType::kFloat)) {
      AddFixed<float>(field.bytes, values);
    } else if (field.number == Field::kDouble || holds(tf::DataType::kDouble)) {
      AddFixed<double>(field.bytes, values);
    } else if (holds(tf::DataType::kInt32)) {
      AddFixed<std::int32_t>(field.bytes, values);
    } else if (holds(tf::DataType::kInt64)) {
      AddFixed<std::int64_t>(field.bytes, values);
    } else if (field.number == Field::kInt || field.number == Field::kInt64) {
      AddVarints(field, Integer, values);
    } else if (field.number == Field::kBool) {
      AddVarints(field, Boolean, values);
    } else if (field.number == Field::kString) {
      values.push_back(Quoted(field.bytes));
    }
  }
  return TypeName(number) + Shape(wire::BytesOf(tensor, Field::kShape)) +
         (values.empty() ? "" : Braced(std::move(values)));
}

std::string Attrs(std::span<const tf::Attr> attrs);

/// An AttrValue and its list number their fields alike, but for functions. The nesting of
/// attributes is bounded by kMaxMessageNesting.
Items Values(std::string_view message, std::uint32_t function_field) {
  using Field = tf::AttrValueField;
  Items items;
  for (const wire::Field& field : wire::Fields(message)) {
    if (!HasRoom(items)) break;
    if (field.number == function_field) {
      items.push_back(Name(wire::BytesOf(field.bytes, tf::NameAttrListField::kName)) +
                      Attrs(tf::ReadAttrs(field.bytes, tf::NameAttrListField::kAttr)));
    } else if (field.number == Field::kString) {
      items.push_back(Quoted(field.bytes));
    } else if (field.number == Field::kInt) {
      AddVarints(field, Integer, items);
    } else if (field.number == kFloatField) {
      AddFixed<float>(field.bytes, items);
    } else if (field.number == Field::kBool) {
      AddVarints(field, Boolean, items);
    } else if (field.number == Field::kType) {
      AddVarints(field, TypeName, items);
    } else if (field.number == Field::kShape) {
      items.push_back(Shape(field.bytes));
    } else if (field.number == Field::kTensor) {
      items.push_back(Tensor(field.bytes));
    } else if (field.number == Field::kPlaceholder) {
      items.push_back("$" + Name(field.bytes));
    }
  }
  return items;
}

std::string Value(tf::AttrValue value) {
  if (const auto list = wire::FindBytes(value.bytes(), tf::AttrValueField::kList)) {
    return Braced(Values(*list, tf::ListField::kFunction));
  }
  const Items items = Values(value.bytes(), tf::AttrValueField::kFunction);
  return items.empty() ? "?" : items.front();
}

std::string Attrs(std::span<const tf::Attr> attrs) {
  Items items;
  for (const tf::Attr& attr : attrs) items.push_back(Name(attr.name) + "=" + Value(attr.value));
  return items.empty() ? "" : std::format("[{}]", Join(items, ", "));
}

std::string Arguments(std::span<const tf::ArgFacts> arguments) {
  Items items;
  for (const tf::ArgFacts& argument : arguments) {
    const std::string_view attr =
        argument.type_attr.empty() ? argument.type_list_attr : argument.type_attr;
    items.push_back(
        Name(argument.name) + ": " +
        (argument.number_attr.empty() ? "" : "$" + Name(argument.number_attr) + "*") +
        (attr.empty() ? TypeName(static_cast<std::uint64_t>(argument.type)) : "$" + Name(attr)));
  }
  return std::format("({})", Join(items, ", "));
}

class Lister {
 public:
  void AddNode(std::string_view node_def) {
    tf::SplitNode(node_def, node_);
    AppendName(node_.name, text_);
    text_ += " = ";
    AppendName(node_.definition.op, text_);
    AddAttrs(node_.definition);
    text_ += '(';
    for (std::size_t i = 0; i < node_.inputs.size(); ++i) {
      if (i > 0) text_ += ", ";
      AppendName(node_.inputs[i], text_);
    }
    text_ += ')';
    if (const std::string_view device = node_.definition.Device(); !device.empty()) {
      AppendName(device, text_.append(" @"));
    }
    text_ += '\n';
  }

  void AddFunction(std::string_view function_def) {
    const tf::OpFacts signature =
        tf::ParseOpDef(wire::BytesOf(function_def, tf::FunctionField::kSignature));
    text_ += std::format("\nfunction {}{} -> {}\n", Name(signature.name),
                         Arguments(signature.inputs), Arguments(signature.outputs));
    for (const wire::Field& field : wire::Fields(function_def)) {
      const bool control = field.IsBytes(tf::FunctionField::kControlReturn);
      if (field.IsBytes(tf::FunctionField::kNode)) {
        text_ += "  ";
        AddNode(field.bytes);
      } else if (control || field.IsBytes(tf::FunctionField::kReturn)) {
        text_ +=
            std::format("  return {} = {}{}\n", Name(wire::BytesOf(field.bytes, wire::kMapKey)),
                        control ? "^" : "", Name(wire::BytesOf(field.bytes, wire::kMapValue)));
      }
    }
  }

  std::string Finish() { return std::move(text_); }

 private:
  void AddAttrs(tf::Definition definition) {
    // Details that were pieced together do not outlive the node, so cannot be keys.
    if (!node_.scratch.empty()) return void(text_ += Attrs(definition.Attrs()));
    const auto [known, is_new] = attrs_.try_emplace(definition.details);
    if (is_new) known->second = Attrs(definition.Attrs());
    text_ += known->second;
  }

  std::string text_;
  tf::NodeParts node_;
  /// Many nodes have the same details.
  boost::unordered_flat_map<std::string_view, std::string> attrs_;
};

}  // namespace

std::string ShortTypeName(tf::DataType type) {
  const std::string name = boost::to_lower_copy(tf::DataTypeName(type), std::locale::classic());
  return name.starts_with("dt_") ? name.substr(3) : name;
}

std::string AttrText(tf::AttrValue value) { return Value(value); }

std::string ToListing(std::string_view graph_def) {
  Lister lister;
  for (const wire::Field& field : wire::Fields(graph_def)) {
    if (field.IsBytes(tf::GraphField::kNode)) lister.AddNode(field.bytes);
    if (!field.IsBytes(tf::GraphField::kLibrary)) continue;
    for (const wire::Field& entry : wire::Fields(field.bytes)) {
      if (entry.IsBytes(tf::LibraryField::kFunction)) lister.AddFunction(entry.bytes);
    }
  }
  return lister.Finish();
}

}  // namespace phasor
