// The common edits are read by hand: reflection would cost more than applying them does.
#include "protocol/client/json/edits.h"

#include <algorithm>
#include <array>
#include <limits>
#include <unordered_set>

#include "protocol/client/failure.h"
#include "protocol/client/json/reflection.h"
#include "text/json.h"

namespace phasor::client {
namespace {

using namespace std::string_view_literals;

constexpr std::array kEditKeys = {
    "put"sv,     "remove"sv,          "connect"sv,      "disconnect"sv,
    "declare"sv, "retract"sv,         "put_function"sv, "remove_function"sv,
    "replace"sv, "expect_revision"sv, "reset"sv};
constexpr std::array kNodeKeys = {"name"sv,
                                  "op"sv,
                                  "input"sv,
                                  "device"sv,
                                  "attr"sv,
                                  "experimental_debug_info"sv,
                                  "experimental_type"sv};
constexpr std::array kEdgeKeys = {"from"sv, "to"sv, "slot"sv};
constexpr std::array kReplaceKeys = {"tensor"sv, "value"sv, "key"sv, "force"sv};

/// Calls visit(key, place) for each member that is not null; it answers whether it knew the key.
template <typename Visit>
void ForEachMember(const Place& object, std::span<const std::string_view> known,
                   const Visit& visit) {
  for (const auto& member : object.Object()) {
    const std::string_view key = member.key();
    if (member.value().is_null() && std::ranges::find(known, key) != known.end()) continue;
    if (!visit(key, object.Member(member))) object.RefuseKey(key, known);
  }
}

void SetJson(const Place& object, rpc::Message::Builder message) {
  object.Object();
  const std::string text = JsonText(object.value());
  message.setJson({text.c_str(), text.size()});
}

void ReadInputs(const Place& list, rpc::Node::Builder node) {
  auto inputs = node.initInputs(list.Array().size());
  for (unsigned i = 0; i < inputs.size(); ++i) inputs.set(i, TextOf(list.Item(i).String()));
}

void ReadAttrs(const Place& object, rpc::Node::Builder node) {
  auto attrs = node.initAttrs(object.Object().size());
  unsigned index = 0;
  for (const auto& member : object.Object()) {
    auto attr = attrs[index++];
    attr.setName({member.key_c_str(), member.key().size()});
    SetJson(object.Member(member), attr.initValue());
  }
}

bool IsRareNodeKey(std::string_view key) {
  return key == "experimental_debug_info" || key == "experimentalDebugInfo" ||
         key == "experimental_type" || key == "experimentalType";
}

void ReadNode(const Place& object, rpc::Node::Builder node) {
  json::object rest;
  ForEachMember(object, kNodeKeys, [&](std::string_view key, const Place& place) {
    if (key == "name") {
      node.setName(TextOf(place.String()));
    } else if (key == "op") {
      node.setOp(TextOf(place.String()));
    } else if (key == "input") {
      ReadInputs(place, node);
    } else if (key == "attr") {
      ReadAttrs(place, node);
    } else if (key == "device") {
      node.setDevice(TextOf(place.String()));
    } else if (IsRareNodeKey(key)) {
      rest[key] = place.value();
    } else {
      return key == "id";  // So that what `node` shows can be put back.
    }
    return true;
  });
  object.Require("name");
  object.Require("op");
  if (!rest.empty()) SetJson(Place(json::value(std::move(rest)), kBadEdit), node.initRest());
}

template <typename Builder>
void ReadEdge(const Place& object, Builder edge) {
  constexpr bool kHasSlot = requires { edge.setSlot(0); };
  const auto known = std::span(kEdgeKeys).first(kHasSlot ? 3 : 2);
  ForEachMember(object, known, [&](std::string_view key, const Place& place) {
    if (key == "from") edge.setSource(TextOf(place.String()));
    if (key == "to") edge.setTarget(TextOf(place.String()));
    if constexpr (kHasSlot) {
      if (key == "slot") edge.setSlot(place.Count(std::numeric_limits<std::int32_t>::max()));
    }
    return std::ranges::find(known, key) != known.end();
  });
  object.Require("from");
  object.Require("to");
}

void ReadReplace(const Place& what, rpc::Replace::Builder replace) {
  if (what.value().is_string()) return replace.initTargets(1).set(0, TextOf(what.String()));
  if (!what.value().is_object()) what.RefuseType("a tensor's name or an object");
  ForEachMember(what, kReplaceKeys, [&](std::string_view key, const Place& place) {
    if (key == "tensor") {
      replace.initTargets(1).set(0, TextOf(place.String()));
    } else if (key == "value") {
      replace.setValue(JsonText(place.value()));
    } else if (key == "key") {
      replace.setKey(TextOf(place.String()));
    } else if (key == "force") {
      replace.setForce(place.Bool());
    } else {
      return false;
    }
    return true;
  });
  what.Require("tensor");
}

void ReadEdit(const Place& object, rpc::Edit::Builder edit) {
  if (!object.value().is_object()) object.RefuseType(R"(an edit, such as {"remove": "b"})");
  if (object.Object().size() != 1) {
    object.Refuse(std::format("an edit has one key, not {}; put several edits in a list",
                              object.Object().size()));
  }
  const auto& member = *object.Object().begin();
  const std::string_view key = member.key();
  const Place place = object.Member(member);
  if (key == "put") return ReadNode(place, edit.initPut());
  if (key == "remove") return edit.setRemove(TextOf(place.String()));
  if (key == "connect") return ReadEdge(place, edit.initConnect());
  if (key == "disconnect") return ReadEdge(place, edit.initDisconnect());
  if (key == "replace") return ReadReplace(place, edit.initReplace());
  if (key == "reset") return edit.setReset(TextOf(place.String()));
  if (key == "declare") return ReadSignature(place, edit.initDeclare());
  if (key == "retract") return FromJson(place, edit.initRetract());
  if (key == "put_function") return SetJson(place, edit.initPutFunction());
  if (key == "remove_function") return edit.setRemoveFunction(TextOf(place.String()));
  if (key == "expect_revision") {
    return edit.setExpectRevision(place.Count(std::numeric_limits<std::uint64_t>::max()));
  }
  object.RefuseKey(key, kEditKeys);
}

/// On the wire a false flag is the same as none, so declaring it false takes a retraction.
bool DeclaresNoFunctionGraph(const json::value& edit) {
  const json::value* entries =
      edit.is_object() ? edit.get_object().if_contains("declare") : nullptr;
  if (entries == nullptr || !entries->is_object()) return false;
  return std::ranges::any_of(entries->get_object(), [](const auto& member) {
    return (member.key() == "function_graph" || member.key() == "functionGraph") &&
           member.value() == json::value(false);
  });
}

}  // namespace

void ReadSignature(const Place& object, rpc::Signature::Builder signature) {
  FromJson(object, signature);
  std::unordered_set<std::string_view> tensors;
  for (const auto& member : object.Object()) {
    if (member.key() != "replacements" || member.value().is_null()) continue;
    const Place list = object.Member(member);
    for (std::size_t i = 0; i < list.Array().size(); ++i) {
      const Place entry = list.Item(i);
      entry.Require("tensor");
      const std::string_view tensor = entry.Object().at("tensor").get_string();
      if (!tensors.insert(tensor).second) {
        entry.Refuse(std::format("'{}' is listed twice; keep one entry", tensor));
      }
    }
  }
}

capnp::Orphan<capnp::List<rpc::Edit>> ReadEdits(const Place& line, capnp::Orphanage orphanage) {
  const bool is_list = line.value().is_array();
  const auto values =
      is_list ? std::span(line.Array().data(), line.Array().size()) : std::span(&line.value(), 1);
  auto orphan = orphanage.newOrphan<capnp::List<rpc::Edit>>(
      values.size() + std::ranges::count_if(values, DeclaresNoFunctionGraph));
  auto edits = orphan.get();
  unsigned next = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    ReadEdit(is_list ? line.Item(i) : line, edits[next++]);
    if (DeclaresNoFunctionGraph(values[i])) edits[next++].initRetract().setFunctionGraph(true);
  }
  return orphan;
}

}  // namespace phasor::client
