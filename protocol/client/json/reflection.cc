#include "protocol/client/json/reflection.h"

#include <algorithm>
#include <limits>
#include <map>
#include <vector>

#include "protocol/client/failure.h"
#include "protocol/client/json/place.h"
#include "text/json.h"
#include "text/words.h"

namespace phasor::client {
namespace {

using capnp::DynamicList;
using capnp::DynamicStruct;
using capnp::DynamicValue;
using Field = capnp::StructSchema::Field;

// Cap'n Proto generates no names for annotations, so common.capnp fixes their ids.
constexpr std::uint64_t kKeyed = 0xd4c46224a7d8dae1;
constexpr std::uint64_t kNullable = 0xc3a3d8221608db7e;
constexpr std::uint64_t kFlatten = 0xc25a0254af30c47f;
constexpr std::uint64_t kJsonText = 0x80a86d9e29f2c18a;

bool IsMarked(const Field& field, std::uint64_t annotation_id) {
  for (const auto annotation : field.getProto().getAnnotations()) {
    if (annotation.getId() == annotation_id) return true;
  }
  return false;
}

template <typename Member>
std::string JsonName(const Member& member) {
  return SeparateWords(ViewOf(member.getProto().getName()), '_');
}

/// What the schema says of a field. Reading it there again for each entry would be most of the
/// work.
struct Rule {
  explicit Rule(const Field& of)
      : field(of),
        name(JsonName(of)),
        is_list(of.getType().isList()),
        hidden(of.getType().isInterface() || of.getType().isData()),
        keyed(IsMarked(of, kKeyed)),
        nullable(IsMarked(of, kNullable)),
        flatten(IsMarked(of, kFlatten)),
        json_text(IsMarked(of, kJsonText)) {}

  Field field;
  std::string name;
  bool is_list;
  bool hidden;
  bool keyed;
  bool nullable;
  bool flatten;
  bool json_text;
};

class Writer {
 public:
  explicit Writer(const NameReader& read_names) : read_names_(read_names) {}

  json::object Struct(DynamicStruct::Reader reader) {
    const std::vector<Rule>& rules = RulesOf(reader.getSchema());
    json::object object(rules.size());
    for (const Rule& rule : rules) {
      if (rule.hidden || (!rule.is_list && !rule.nullable && !reader.has(rule.field))) continue;
      json::value value = Member(reader, rule);
      if (!rule.flatten) {
        object[rule.name] = std::move(value);
        continue;
      }
      for (auto& member : value.as_object()) object[member.key()] = std::move(member.value());
    }
    return object;
  }

 private:
  const std::vector<Rule>& RulesOf(capnp::StructSchema schema) {
    std::vector<Rule>& rules = rules_[schema.getProto().getId()];
    if (rules.empty()) {
      for (const Field field : schema.getFields()) rules.emplace_back(field);
    }
    return rules;
  }

  json::value Member(DynamicStruct::Reader reader, const Rule& rule) {
    if (rule.nullable && !reader.has(rule.field)) return nullptr;
    const DynamicValue::Reader value = reader.get(rule.field);
    if (rule.keyed) {
      return rule.is_list ? Keyed(value.as<DynamicList>()) : Paired(Names(value.as<rpc::Names>()));
    }
    if (rule.json_text) return OrFail(parser_.Parse(ViewOf(value.as<capnp::Text>())), kStorage);
    return Value(value);
  }

  json::object Keyed(DynamicList::Reader entries) {
    const std::vector<Rule>& rules = RulesOf(entries.getSchema().getStructElementType());
    const auto refusal = std::ranges::find(rules, std::string_view("refusal"), &Rule::name);
    json::object object(entries.size());
    for (const DynamicValue::Reader item : entries) {
      const auto entry = item.as<DynamicStruct>();
      const bool refused = refusal != rules.end() && entry.has(refusal->field);
      object[ViewOf(entry.get(rules[0].field).as<capnp::Text>())] =
          Member(entry, refused ? *refusal : rules[1]);
    }
    return object;
  }

  static json::object Paired(json::array names) {
    json::object object(names.size() / 2);
    for (std::size_t i = 0; i + 1 < names.size(); i += 2) {
      object[names[i].get_string()] = std::move(names[i + 1]);
    }
    return object;
  }

  json::array List(DynamicList::Reader list) {
    json::array array;
    array.reserve(list.size());
    if (list.getSchema().getElementType().isText()) {
      for (const capnp::Text::Reader text : list.as<capnp::List<capnp::Text>>()) {
        array.emplace_back(json::string_view(ViewOf(text)));
      }
    } else {
      for (const DynamicValue::Reader item : list) array.push_back(Value(item));
    }
    return array;
  }

  json::array Names(rpc::Names::Reader names) {
    json::array array;
    read_names_(names, [&array](std::span<const std::string_view> piece) {
      array.insert(array.end(), piece.begin(), piece.end());
    });
    return array;
  }

  json::value Value(const DynamicValue::Reader& value) {
    switch (value.getType()) {
      case DynamicValue::BOOL:
        return value.as<bool>();
      case DynamicValue::INT:
        return value.as<std::int64_t>();
      case DynamicValue::UINT:
        return value.as<std::uint64_t>();
      case DynamicValue::FLOAT:
        return value.as<double>();
      case DynamicValue::TEXT:
        return json::string(ViewOf(value.as<capnp::Text>()));
      case DynamicValue::LIST:
        return List(value.as<DynamicList>());
      case DynamicValue::ENUM: {
        const auto choice = value.as<capnp::DynamicEnum>();
        return json::string(JsonName(choice.getSchema().getEnumerants()[choice.getRaw()]));
      }
      case DynamicValue::STRUCT: {
        const auto reader = value.as<DynamicStruct>();
        if (reader.getSchema() == capnp::Schema::from<rpc::Names>()) {
          return Names(reader.as<rpc::Names>());
        }
        return Struct(reader);
      }
      default:
        return nullptr;
    }
  }

  const NameReader& read_names_;
  /// By the struct's id.
  std::map<std::uint64_t, std::vector<Rule>> rules_;
  JsonParser parser_;
};

/// The field or enumerant that `name` spells.
template <typename Members>
auto Named(const Members& members, std::string_view name, const Place& place) {
  for (const auto member : members) {
    if (name == ViewOf(member.getProto().getName())) return member;
  }
  std::vector<std::string> names;
  for (const auto member : members) {
    if (name == names.emplace_back(JsonName(member))) return member;
  }
  place.RefuseKey(name, std::vector<std::string_view>(names.begin(), names.end()));
}

DynamicValue::Reader Scalar(const Place& place, capnp::Type type) {
  if (type.isBool()) return place.Bool();
  if (type.isText()) return TextOf(place.String());
  if (type.isEnum()) {
    std::string word(place.String());
    std::ranges::replace(word, '-', '_');
    return capnp::DynamicEnum(Named(type.asEnum().getEnumerants(), word, place));
  }
  if (type.isFloat64()) {
    if (!place.value().is_number()) place.RefuseType("a number");
    return place.value().to_number<double>();
  }
  return place.Count(type.isUInt64() ? std::numeric_limits<std::uint64_t>::max()
                                     : std::numeric_limits<std::int32_t>::max());
}

void SetField(const Place& place, DynamicStruct::Builder builder, const Field& field);

void FillList(const Place& place, DynamicList::Builder list) {
  const capnp::Type type = list.getSchema().getElementType();
  if (type.isText()) {
    auto texts = list.as<capnp::List<capnp::Text>>();
    for (unsigned i = 0; i < list.size(); ++i) texts.set(i, TextOf(place.Item(i).String()));
    return;
  }
  for (unsigned i = 0; i < list.size(); ++i) {
    const Place item = place.Item(i);
    if (type.isStruct()) {
      FromJson(item, list[i].as<DynamicStruct>());
    } else {
      list.set(i, Scalar(item, type));
    }
  }
}

void FillKeyed(const Place& place, DynamicList::Builder list) {
  const auto fields = list.getSchema().getStructElementType().getFields();
  unsigned index = 0;
  for (const auto& member : place.Object()) {
    auto entry = list[index++].as<DynamicStruct>();
    entry.set(fields[0], capnp::Text::Reader(member.key_c_str(), member.key().size()));
    SetField(place.Member(member), entry, fields[1]);
  }
}

void SetField(const Place& place, DynamicStruct::Builder builder, const Field& field) {
  const capnp::Type type = field.getType();
  if (type.isStruct()) {
    FromJson(place, builder.init(field).as<DynamicStruct>());
  } else if (IsMarked(field, kKeyed)) {
    FillKeyed(place, builder.init(field, place.Object().size()).as<DynamicList>());
  } else if (type.isList()) {
    FillList(place, builder.init(field, place.Array().size()).as<DynamicList>());
  } else {
    builder.set(field, Scalar(place, type));
  }
}

}  // namespace

json::object ToJson(DynamicStruct::Reader reader, const NameReader& read_names) {
  return Writer(read_names).Struct(reader);
}

void FromJson(const Place& object, DynamicStruct::Builder builder) {
  for (const auto& member : object.Object()) {
    const Field field = Named(builder.getSchema().getFields(), member.key(), object);
    if (const std::string name = JsonName(field);
        name != member.key() && object.Object().contains(name)) {
      object.Refuse(std::format("the key '{}' appears in both spellings; keep one", name));
    }
    if (!member.value().is_null()) SetField(object.Member(member), builder, field);
  }
}

}  // namespace phasor::client
