// What a node's attributes say about its placement and results, and how to change them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/tensorflow/node_def.h"

namespace phasor::tf {

/// Canonical details with this device and these attributes, and the node's other fields as before.
std::string AmendDetails(Definition node, std::string_view device, std::span<const Attr> attrs);

/// Details with this one attribute set, or without it if `value` is empty.
std::string WithAttr(Definition node, std::string_view name, std::string_view value);

/// The canonical AttrValue of a `func`.
std::string FunctionAttr(const FunctionRef& function);

/// The nodes that the `_class` attribute places this one with.
std::vector<std::string_view> ColocatedWith(Definition node);
std::string WithColocation(Definition node, std::span<const std::string_view> nodes);

/// The shape that the node states for an output, or nullopt for an unknown rank. `producer` is the
/// GraphDef's version.
std::optional<std::vector<std::int64_t>> StatedShape(Definition node, std::int32_t port,
                                                     std::int32_t producer);

/// The dimensions of a canonical TensorProto.
std::vector<std::int64_t> ShapeOfTensor(std::string_view tensor);

}  // namespace phasor::tf
