#include "engine/edit/batch.h"

#include "engine/base/memory.h"
#include "engine/edit/encoding.h"

namespace phasor {

void Batch::Put(std::string_view name, tf::Definition definition,
                std::span<const std::string_view> inputs) {
  node_def_.clear();
  tf::JoinNode(name, definition, inputs, node_def_);
  Put(node_def_);
}

void Batch::Put(std::string_view node_def) { Encode(EditTag::kPut, node_def, bytes_); }

void Batch::Reserve(std::size_t bytes) { ReserveHuge(bytes_, bytes); }

void Batch::Remove(std::string_view node) { Encode(EditTag::kRemove, node, bytes_); }

void Batch::Connect(std::string_view from, std::string_view to, std::optional<std::uint32_t> slot) {
  Encode(EditTag::kConnect, Wire{from, to, slot}, bytes_);
}

void Batch::Disconnect(std::string_view from, std::string_view to) {
  Encode(EditTag::kDisconnect, Wire{from, to}, bytes_);
}

void Batch::PutFunction(std::string_view function_def) {
  Encode(EditTag::kPutFunction, function_def, bytes_);
}

void Batch::RemoveFunction(std::string_view name) {
  Encode(EditTag::kRemoveFunction, name, bytes_);
}

void Batch::SetEnvelope(const tf::Envelope& envelope) {
  Encode(EditTag::kSetEnvelope, envelope.Encode(), bytes_);
}

void Batch::Declare(const Signature& entries, EntrySource source) {
  for (Entry& entry : EntriesOf(entries)) {
    entry.source = source;
    Encode(EditTag::kDeclare, entry, bytes_);
  }
  if (entries.function_graph) {
    Encode(EditTag::kSetFunctionGraph, *entries.function_graph ? 1 : 0, bytes_);
  }
}

void Batch::Retract(const Retraction& entries, EntrySource source) {
  const auto retract = [&](VertexKind kind, const std::vector<std::string>& names) {
    for (const std::string& name : names)
      Encode(EditTag::kRetract, Entry{.kind = kind, .name = name, .source = source}, bytes_);
  };
  retract(VertexKind::kInput, entries.inputs);
  retract(VertexKind::kOutput, entries.outputs);
  retract(VertexKind::kReplacement, entries.replacements);
  retract(VertexKind::kInitializer, entries.table_initializers);
  retract(VertexKind::kCapture, entries.captures);
  retract(VertexKind::kDigest, entries.digests);
  if (entries.function_graph) Encode(EditTag::kSetFunctionGraph, std::uint64_t{0}, bytes_);
}

void Batch::PinSignature(bool pinned) { Encode(EditTag::kPinSignature, pinned ? 1 : 0, bytes_); }

void Batch::MarkReplaced(const Replace& replace) { Encode(EditTag::kReplace, replace, bytes_); }

void Batch::Reset(std::string_view target) { Encode(EditTag::kReset, target, bytes_); }

void Batch::ResetAll() { Encode(EditTag::kResetAll, 1, bytes_); }

void Batch::ExpectRevision(Revision revision) {
  Encode(EditTag::kExpectRevision, revision, bytes_);
}

}  // namespace phasor
