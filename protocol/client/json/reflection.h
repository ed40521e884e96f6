// JSON to and from any struct of the schema, by the rules at the top of common.capnp.
#pragma once

#include <capnp/dynamic.h>

#include <functional>
#include <span>
#include <string_view>

#include "protocol/client/json/place.h"
#include "protocol/common.capnp.h"

namespace phasor::client {

using PieceSink = std::function<void(std::span<const std::string_view>)>;
/// Reads a long list, and passes it to the sink piece by piece.
using NameReader = std::function<void(rpc::Names::Reader, const PieceSink&)>;

/// Leaves out capabilities and binary data.
json::object ToJson(capnp::DynamicStruct::Reader reader, const NameReader& read_names);

/// Strict: an unknown key or a wrong type is refused. Keys may be snake_case or camelCase, and
/// null stands for absent. An enum's words may be joined by dashes too.
void FromJson(const Place& object, capnp::DynamicStruct::Builder builder);

inline capnp::Text::Reader TextOf(const json::string& text) { return {text.c_str(), text.size()}; }
inline std::string_view ViewOf(capnp::Text::Reader text) { return {text.begin(), text.size()}; }

}  // namespace phasor::client
