// An edit batch: the only way to change a graph. Its bytes are also the record in the edit log.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/revision.h"
#include "engine/graph/signature.h"
#include "engine/tensorflow/node_def.h"

namespace phasor {

struct Replace {
  /// All are checked against the state before any of them is replaced.
  std::vector<std::string> targets;
  /// JSON text, compared bytewise: write equal values alike. Empty for none.
  std::string value;
  /// The job's key in hex, to refuse a result that is out of date. Empty for any.
  std::string key;
  /// Accept a replacement that is still blocked.
  bool force = false;
};

/// Builds a batch, without validating it. References may point forward within a batch. Edits of the
/// graph and signature apply first, in order; replacements and resets follow, in order.
class Batch {
 public:
  void Put(std::string_view name, tf::Definition definition,
           std::span<const std::string_view> inputs);
  /// The same, from a serialized NodeDef.
  void Put(std::string_view node_def);
  void Remove(std::string_view node);
  /// `from` is a tensor or `^node`. Without a slot, a data input is appended.
  void Connect(std::string_view from, std::string_view to, std::optional<std::uint32_t> slot = {});
  void Disconnect(std::string_view from, std::string_view to);
  void PutFunction(std::string_view function_def);
  void RemoveFunction(std::string_view name);
  void SetEnvelope(const tf::Envelope& envelope);

  /// Adds or overwrites signature entries. An overwritten entry keeps its place in signature order.
  /// Declarations and retractions with the source kDeclared survive a load that derives the
  /// signature again.
  void Declare(const Signature& entries, EntrySource source = EntrySource::kFile);
  void Retract(const Retraction& entries, EntrySource source = EntrySource::kFile);
  /// Pins a signature that the user gave, so that later loads keep it instead of deriving one.
  void PinSignature(bool pinned);

  void MarkReplaced(const Replace& replace);
  /// Forgets these replacements and those downstream.
  void Reset(std::string_view target);
  void ResetAll();

  void ExpectRevision(Revision revision);

  /// Adds the edits of another batch.
  void Append(std::string_view bytes) { bytes_ += bytes; }
  /// Makes room for about this many bytes, of which only those that are written cost memory.
  void Reserve(std::size_t bytes);
  bool empty() const { return bytes_.empty(); }
  void clear() { bytes_.clear(); }
  const std::string& bytes() const& { return bytes_; }
  std::string bytes() && { return std::move(bytes_); }

 private:
  std::string bytes_;
  std::string node_def_;
};

}  // namespace phasor
