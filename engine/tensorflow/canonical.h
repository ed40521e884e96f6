// The one encoding of a message: what libprotobuf's deterministic serialization writes after
// parsing it. Fields are in number order with unknown ones last, maps are in key order, lists are
// packed, and zeros are left out. These functions check in depth, and throw wire::Malformed or a
// `too-large` Refusal.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "engine/tensorflow/schema.h"

namespace phasor::tf {

/// Returns `bytes` if they are canonical, which takes one pass to tell; else a view of `scratch`.
std::string_view Canonical(const MessageType& type, std::string_view bytes, std::string& scratch);

/// The message that merging the `pieces` in order gives.
std::string CanonicalMerge(const MessageType& type, std::span<const std::string_view> pieces);

inline std::string Canonical(Message type, std::string_view bytes) {
  return CanonicalMerge(TypeOf(type), {&bytes, 1});
}

[[noreturn]] void RefuseDeepNesting();

}  // namespace phasor::tf
