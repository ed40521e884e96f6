#include "engine/tensorflow/op_facts.h"

#include <algorithm>
#include <deque>
#include <mutex>
#include <string>

#include "engine/base/by_name.h"
#include "engine/base/limits.h"
#include "engine/tensorflow/embedded.h"
#include "engine/tensorflow/fields.h"
#include "engine/tensorflow/wire.h"

namespace phasor::tf {
namespace {

/// Finds ops in an OpList. Each is parsed when first asked for, since a graph uses few.
class OpIndex {
 public:
  explicit OpIndex(std::string_view op_list) {
    for (const wire::Field& op : wire::Fields(op_list)) {
      if (!op.IsBytes(OpListField::kOp)) continue;
      Entry& entry = entries_.emplace_back();
      entry.op_def = op.bytes;
      by_name_.emplace(wire::BytesOf(op.bytes, OpField::kName), &entry);
    }
  }

  const OpFacts* Find(std::string_view op) const {
    const auto found = by_name_.find(op);
    if (found == by_name_.end()) return nullptr;
    Entry& entry = *found->second;
    std::call_once(entry.parsed,
                   [&] { entry.facts = std::make_unique<OpFacts>(ParseOpDef(entry.op_def)); });
    return entry.facts.get();
  }

 private:
  struct Entry {
    std::string_view op_def;
    std::once_flag parsed;
    std::unique_ptr<OpFacts> facts;
  };

  std::deque<Entry> entries_;
  ByName<Entry*> by_name_;
};

ArgFacts ParseArg(std::string_view arg) {
  return {.name = wire::BytesOf(arg, ArgField::kName),
          .type = static_cast<DataType>(wire::FindVarint(arg, ArgField::kType).value_or(0)),
          .type_attr = wire::BytesOf(arg, ArgField::kTypeAttr),
          .number_attr = wire::BytesOf(arg, ArgField::kNumberAttr),
          .type_list_attr = wire::BytesOf(arg, ArgField::kTypeListAttr),
          .is_ref = wire::FindVarint(arg, ArgField::kRef) == 1};
}

AttrFacts ParseAttr(std::string_view attr) {
  AttrFacts facts{wire::BytesOf(attr, AttrDefField::kName),
                  wire::BytesOf(attr, AttrDefField::kType)};
  if (const auto value = wire::FindBytes(attr, AttrDefField::kDefault)) {
    facts.default_value = AttrValue(*value);
  }
  return facts;
}

/// How many tensors an argument stands for.
std::optional<std::int64_t> Width(const OpFacts& op, Definition node, const ArgFacts& arg) {
  if (arg.number_attr.empty() && arg.type_list_attr.empty()) return 1;
  const auto value =
      op.ValueOf(node, arg.number_attr.empty() ? arg.type_list_attr : arg.number_attr);
  if (!value || value->Placeholder()) return std::nullopt;
  if (arg.number_attr.empty()) return std::ssize(value->Types());
  const std::optional<std::int64_t> number = value->Int();
  return number >= 0 && number <= kMaxPort + 1 ? number : std::nullopt;
}

/// An output argument, and a place in it.
struct Output {
  const ArgFacts* arg = nullptr;
  std::int64_t index = 0;
};

Output OutputAt(const OpFacts& op, Definition node, std::int64_t port) {
  for (const ArgFacts& arg : op.outputs) {
    const std::optional<std::int64_t> width = Width(op, node, arg);
    if (!width || port < 0) break;
    if (port < *width) return {&arg, port};
    port -= *width;
  }
  return {};
}

}  // namespace

OpClass ClassOf(std::string_view op) {
  using enum OpClass;
  static const ByName<OpClass> classes = {
      {"Switch", kSwitch},
      {"RefSwitch", kSwitch},
      {"_SwitchN", kSwitch},
      {"Merge", kMerge},
      {"RefMerge", kMerge},
      {"_XlaMerge", kMerge},
      {"Enter", kEnter},
      {"RefEnter", kEnter},
      {"Exit", kExit},
      {"RefExit", kExit},
      {"NextIteration", kNextIteration},
      {"RefNextIteration", kNextIteration},
      {"Identity", kIdentity},
      {"RefIdentity", kIdentity},
      {"_Recv", kRecv},
      {"_HostRecv", kRecv},
      {"Placeholder", kPlaceholder},
      {"HashTable", kTable},
      {"HashTableV2", kTable},
      {"CuckooTable", kTable},
      {"CuckooTableV2", kTable},
      {"IndexTable", kTable},
      {"IndexTableV2", kTable},
      {"InitializeTable", kTableInitializer},
      {"InitializeTableV2", kTableInitializer},
      {"InitializeTableFromTextFile", kTableInitializer},
      {"InitializeTableFromTextFileV2", kTableInitializer},
      {"InitializeTableFromDataset", kTableInitializer},
      {"LookupTableImport", kTableInitializer},
      {"LookupTableImportV2", kTableInitializer},
  };
  const auto found = classes.find(op);
  return found == classes.end() ? kOther : found->second;
}

const AttrFacts* OpFacts::FindAttr(std::string_view attr) const {
  const auto found = std::ranges::find(attrs, attr, &AttrFacts::name);
  return found == attrs.end() ? nullptr : &*found;
}

std::optional<AttrValue> OpFacts::ValueOf(Definition node, std::string_view attr) const {
  if (const std::optional<AttrValue> value = node.Find(attr)) return value;
  const AttrFacts* facts = FindAttr(attr);
  return facts == nullptr ? std::nullopt : facts->default_value;
}

std::optional<std::int32_t> OpFacts::OutputCount(Definition node) const {
  std::int64_t count = 0;
  for (const ArgFacts& arg : outputs) {
    const std::optional<std::int64_t> width = Width(*this, node, arg);
    if (!width || count + *width > kMaxPort + 1) return std::nullopt;
    count += *width;
  }
  return static_cast<std::int32_t>(count);
}

std::optional<DataType> OpFacts::OutputType(Definition node, std::int32_t port) const {
  const auto [arg, index] = OutputAt(*this, node, port);
  if (arg == nullptr) return std::nullopt;
  if (arg->type != DataType::kInvalid) return arg->type;
  if (arg->type_list_attr.empty()) {
    return ValueOf(node, arg->type_attr).value_or(AttrValue()).Type();
  }
  const auto types = ValueOf(node, arg->type_list_attr).value_or(AttrValue()).Types();
  return index < std::ssize(types) ? std::optional(types[index]) : std::nullopt;
}

std::optional<std::int32_t> OpFacts::OutputPort(Definition node, std::string_view arg,
                                                std::int32_t index) const {
  if (arg.empty()) return index;
  std::int64_t port = index;
  for (const ArgFacts& output : outputs) {
    const std::optional<std::int64_t> width = Width(*this, node, output);
    if (output.name == arg) {
      if (index < 0 || (width && index >= *width) || port > kMaxPort) break;
      return static_cast<std::int32_t>(port);
    }
    if (!width) break;
    port += *width;
  }
  return std::nullopt;
}

bool OpFacts::IsRefOutput(Definition node, std::int32_t port) const {
  if (std::ranges::none_of(outputs, &ArgFacts::is_ref)) return false;
  const ArgFacts* arg = OutputAt(*this, node, port).arg;
  return arg != nullptr && arg->is_ref;
}

OpFacts ParseOpDef(std::string_view op_def) {
  OpFacts facts;
  for (const wire::Field& field : wire::Fields(op_def)) {
    if (field.IsBytes(OpField::kName)) facts.name = field.bytes;
    if (field.IsBytes(OpField::kInput)) facts.inputs.push_back(ParseArg(field.bytes));
    if (field.IsBytes(OpField::kOutput)) facts.outputs.push_back(ParseArg(field.bytes));
    if (field.IsBytes(OpField::kAttr)) facts.attrs.push_back(ParseAttr(field.bytes));
    if (field.IsVarint(OpField::kStateful)) facts.stateful = field.varint != 0;
  }
  return facts;
}

const OpFacts* FindBuiltinOp(std::string_view op) {
  static const OpIndex builtin(EmbeddedOps());
  return builtin.Find(op);
}

struct OpCatalog::Described {
  explicit Described(std::string_view bytes) : op_list(bytes), index(op_list) {}

  std::string op_list;
  OpIndex index;
};

OpCatalog::OpCatalog(std::string_view op_list)
    : described_(std::make_shared<const Described>(op_list)) {}

const OpFacts* OpCatalog::Find(std::string_view op) const {
  if (const OpFacts* builtin = FindBuiltinOp(op)) return builtin;
  return described_ == nullptr ? nullptr : described_->index.Find(op);
}

}  // namespace phasor::tf
