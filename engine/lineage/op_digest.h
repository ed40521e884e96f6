// What a fingerprint takes from one node's op and attributes.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "engine/base/digest.h"
#include "engine/tensorflow/op_facts.h"
#include "engine/tensorflow/schema.h"

namespace phasor {

struct OpDigest {
  /// Hashes the op and attributes, without names, devices or attributes that have their default.
  /// The functions that the node names are hashed separately, as its parents.
  Digest digest;
  /// Two such nodes differ though they are written alike: a variable, a random op.
  bool has_identity = false;
  /// Running it may matter though nothing reads it.
  bool stateful = false;
};

OpDigest DigestOp(tf::Definition node, const tf::OpCatalog& catalog);

/// The node's `shared_name` attribute, or empty.
std::string_view SharedName(tf::Definition node);

/// Hashes a function's or an argument's attributes, by the rules of DigestOp().
Digest DigestAttrs(std::span<const tf::Attr> attrs);

/// The message's own fields that this release does not know, serialized.
std::string UnknownFields(const tf::MessageType& type, std::string_view message);

/// Whether the op's name has one of these words in it.
bool Mentions(std::string_view op, std::span<const std::string_view> words);

/// Whether the op has an input that is a resource or a ref.
bool TakesHandle(const tf::OpFacts& facts);
bool TakesFunction(const tf::OpFacts& facts);

}  // namespace phasor
