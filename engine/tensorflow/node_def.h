// Takes a serialized NodeDef apart and puts it together again, without libprotobuf.
// Functions here throw a `bad-file` or `too-large` Refusal on bytes that are not a NodeDef.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/tensorflow/attr_value.h"

namespace phasor::tf {

/// What a node does, apart from its name and inputs. Many nodes share one.
struct Definition {
  std::string_view op;
  /// The NodeDef's other fields, serialized: device, attributes, debug info and unknown fields.
  std::string_view details;

  /// These need canonical details.
  std::string_view Device() const;
  std::optional<AttrValue> Find(std::string_view attr) const;
  /// In name order.
  std::vector<Attr> Attrs() const;
};

/// Reusable, so that splitting a million nodes allocates nothing.
struct NodeParts {
  std::string_view name;
  std::vector<std::string_view> inputs;
  Definition definition;
  /// Backs `definition.details` when its fields are not adjacent in the NodeDef.
  std::string scratch;
};

/// The views point into `node_def` or `parts.scratch`. The details are not looked into.
void SplitNode(std::string_view node_def, NodeParts& parts);

/// Appends the serialized NodeDef to `out`, fields in number order.
void JoinNode(std::string_view name, Definition definition,
              std::span<const std::string_view> inputs, std::string& out);

/// Checks `details` in depth, and gives the one encoding that libprotobuf's deterministic
/// serialization gives: maps in key order, lists packed. Returns `details` itself if it is that
/// already, and otherwise a view of `scratch`.
std::string_view CanonicalDetails(std::string_view details, std::string& scratch);

/// Appends a device and attributes as details. The result is canonical if the attributes are
/// canonical and in name order.
void AppendDetails(std::string_view device, std::span<const Attr> attrs, std::string& out);
/// The canonical details, of attributes in any order.
std::string MakeDetails(std::string_view device, std::span<const Attr> attrs);

}  // namespace phasor::tf
