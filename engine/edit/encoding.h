// The bytes of a batch: a protobuf message with one field for each edit, in order.
// The numbers here, and those of VertexKind, are a stored format.
#pragma once

#include <cstdint>
#include <optional>
#include <protozero/pbf_reader.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "engine/edit/batch.h"
#include "engine/graph/vertex.h"

namespace phasor {

enum class EditTag : std::uint8_t {
  kPut = 1,
  kRemove,
  kConnect,
  kDisconnect,
  kPutFunction,
  kRemoveFunction,
  kSetEnvelope,
  kDeclare,
  kRetract,
  kSetFunctionGraph,
  kPinSignature,
  kReplace,
  kReset,
  kResetAll,
  kExpectRevision,
};

struct Wire {
  std::string_view from;
  std::string_view to;
  std::optional<std::uint32_t> slot;
};

/// One entry of a signature.
struct Entry {
  VertexKind kind = VertexKind::kInput;
  /// An input's or output's name, and otherwise the tensor or node.
  std::string_view name;
  /// An input's or output's components, or a replacement's needs.
  std::vector<std::string_view> tensors;
  /// A replacement's analyzer, or a digest's text.
  std::string_view text;
  bool move_to_end = false;
  EntrySource source = EntrySource::kFile;
};

std::vector<Entry> EntriesOf(const Signature& signature);

void Encode(EditTag tag, std::string_view bytes, std::string& out);
void Encode(EditTag tag, std::uint64_t number, std::string& out);
void Encode(EditTag tag, const Wire& wire, std::string& out);
void Encode(EditTag tag, const Entry& entry, std::string& out);
void Encode(EditTag tag, const Replace& replace, std::string& out);

// These consume the reader's current field.
std::string_view DecodeBytes(protozero::pbf_reader& edits);
Wire DecodeWire(protozero::pbf_reader& edits);
Entry DecodeEntry(protozero::pbf_reader& edits);
Replace DecodeReplace(protozero::pbf_reader& edits);

}  // namespace phasor
