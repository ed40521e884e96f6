#include "engine/edit/encoding.h"

#include <protozero/pbf_writer.hpp>

namespace phasor {
namespace {

enum WireField : std::uint8_t { kFrom = 1, kTo, kSlot };
enum EntryField : std::uint8_t { kKind = 1, kName, kTensor, kText, kMoveToEnd, kSource };
enum ReplaceField : std::uint8_t { kTarget = 1, kValue, kKey, kForce };

void Add(protozero::pbf_writer& writer, protozero::pbf_tag_type tag, std::string_view bytes) {
  writer.add_bytes(tag, bytes.data(), bytes.size());
}

template <typename Fill>
void EncodeMessage(EditTag tag, std::string& out, const Fill& fill) {
  protozero::pbf_writer edits(out);
  protozero::pbf_writer message(edits, static_cast<protozero::pbf_tag_type>(tag));
  fill(message);
}

// A backup holds a batch, so these bytes may come from anywhere.
void RequireType(const protozero::pbf_reader& message, protozero::pbf_wire_type type) {
  if (message.wire_type() != type) {
    Refuse(ErrorKind::kBadEdit, "field {} of a stored edit has the wrong type", message.tag());
  }
}

std::uint32_t DecodeNumber(protozero::pbf_reader& message) {
  RequireType(message, protozero::pbf_wire_type::varint);
  return message.get_uint32();
}

protozero::pbf_reader DecodeMessage(protozero::pbf_reader& edits) {
  const std::string_view bytes = DecodeBytes(edits);
  return {bytes.data(), bytes.size()};
}

std::vector<std::string_view> Views(const std::vector<std::string>& texts) {
  return {texts.begin(), texts.end()};
}

}  // namespace

std::vector<Entry> EntriesOf(const Signature& signature) {
  std::vector<Entry> entries;
  entries.reserve(signature.inputs.size() + signature.outputs.size());
  for (const auto& [name, tensors] : signature.inputs) {
    entries.push_back({VertexKind::kInput, name, Views(tensors)});
  }
  for (const auto& [name, tensors] : signature.outputs) {
    entries.push_back({VertexKind::kOutput, name, Views(tensors)});
  }
  for (const auto& [tensor, needs, analyzer] : signature.replacements) {
    entries.push_back({VertexKind::kReplacement, tensor, Views(needs), analyzer});
  }
  for (const std::string& name : signature.table_initializers) {
    entries.push_back({VertexKind::kInitializer, name});
  }
  for (const std::string& tensor : signature.captures) {
    entries.push_back({VertexKind::kCapture, tensor});
  }
  for (const auto& [tensor, digest] : signature.digests) {
    entries.push_back({VertexKind::kDigest, tensor, {}, digest});
  }
  return entries;
}

void Encode(EditTag tag, std::string_view bytes, std::string& out) {
  protozero::pbf_writer edits(out);
  Add(edits, static_cast<protozero::pbf_tag_type>(tag), bytes);
}

void Encode(EditTag tag, std::uint64_t number, std::string& out) {
  protozero::pbf_writer(out).add_uint64(static_cast<protozero::pbf_tag_type>(tag), number);
}

void Encode(EditTag tag, const Wire& wire, std::string& out) {
  EncodeMessage(tag, out, [&](protozero::pbf_writer& message) {
    Add(message, kFrom, wire.from);
    Add(message, kTo, wire.to);
    if (wire.slot) message.add_uint32(kSlot, *wire.slot);
  });
}

void Encode(EditTag tag, const Entry& entry, std::string& out) {
  EncodeMessage(tag, out, [&](protozero::pbf_writer& message) {
    message.add_uint32(kKind, static_cast<std::uint32_t>(entry.kind));
    Add(message, kName, entry.name);
    for (const std::string_view tensor : entry.tensors) Add(message, kTensor, tensor);
    if (!entry.text.empty()) Add(message, kText, entry.text);
    if (entry.move_to_end) message.add_bool(kMoveToEnd, true);
    if (entry.source != EntrySource::kFile) {
      message.add_uint32(kSource, std::to_underlying(entry.source));
    }
  });
}

void Encode(EditTag tag, const Replace& replace, std::string& out) {
  EncodeMessage(tag, out, [&](protozero::pbf_writer& message) {
    for (const std::string& target : replace.targets) Add(message, kTarget, target);
    if (!replace.value.empty()) Add(message, kValue, replace.value);
    if (!replace.key.empty()) Add(message, kKey, replace.key);
    message.add_bool(kForce, replace.force);
  });
}

std::string_view DecodeBytes(protozero::pbf_reader& edits) {
  RequireType(edits, protozero::pbf_wire_type::length_delimited);
  const protozero::data_view view = edits.get_view();
  return {view.data(), view.size()};
}

Wire DecodeWire(protozero::pbf_reader& edits) {
  Wire wire;
  for (protozero::pbf_reader message = DecodeMessage(edits); message.next();) {
    if (message.tag() == kSlot) {
      wire.slot = DecodeNumber(message);
    } else {
      std::string_view& end = message.tag() == kFrom ? wire.from : wire.to;
      end = DecodeBytes(message);
    }
  }
  return wire;
}

Entry DecodeEntry(protozero::pbf_reader& edits) {
  Entry entry;
  for (protozero::pbf_reader message = DecodeMessage(edits); message.next();) {
    switch (message.tag()) {
      case kKind:
        entry.kind = static_cast<VertexKind>(DecodeNumber(message));
        break;
      case kName:
        entry.name = DecodeBytes(message);
        break;
      case kTensor:
        entry.tensors.push_back(DecodeBytes(message));
        break;
      case kText:
        entry.text = DecodeBytes(message);
        break;
      case kSource:
        entry.source = static_cast<EntrySource>(DecodeNumber(message));
        break;
      default:
        entry.move_to_end = DecodeNumber(message) != 0;
    }
  }
  const bool has_tensors = !IsAnchored(entry.kind) || entry.kind == VertexKind::kReplacement ||
                           entry.source == EntrySource::kAbsent;
  if (entry.kind < VertexKind::kInput || entry.kind > VertexKind::kReplacement ||
      entry.source > EntrySource::kAbsent || (!has_tensors && !entry.tensors.empty())) {
    Refuse(ErrorKind::kBadEdit, "a signature entry is of an unknown kind");
  }
  return entry;
}

Replace DecodeReplace(protozero::pbf_reader& edits) {
  Replace replace;
  for (protozero::pbf_reader message = DecodeMessage(edits); message.next();) {
    switch (message.tag()) {
      case kTarget:
        replace.targets.emplace_back(DecodeBytes(message));
        break;
      case kValue:
        replace.value = DecodeBytes(message);
        break;
      case kKey:
        replace.key = DecodeBytes(message);
        break;
      default:
        replace.force = DecodeNumber(message) != 0;
    }
  }
  return replace;
}

}  // namespace phasor
