// A value inside a user's JSON, with its path from the root for error messages.
#pragma once

#include <boost/json/value.hpp>
#include <cstdint>
#include <span>
#include <string_view>

#include "text/json.h"

namespace phasor::client {

/// Returns the parsed value, or throws a Failure of this `kind` or `too-large`.
json::value OrFail(std::expected<json::value, JsonError> parsed, std::string_view kind);

/// Refers to its value and to its parent, which must outlive it. The accessors check the type.
class Place {
 public:
  /// The root value. Errors are thrown as Failures of this `kind`.
  Place(const json::value& value, std::string_view kind) : value_(value), name_(kind) {}

  Place Member(const json::key_value_pair& member) const&;
  Place Item(std::size_t index) const&;
  Place Member(const json::key_value_pair& member) && = delete;
  Place Item(std::size_t index) && = delete;

  const json::value& value() const { return value_; }
  const json::object& Object() const;
  const json::array& Array() const;
  const json::string& String() const;
  bool Bool() const;
  /// A whole number from 0 to `max`.
  std::uint64_t Count(std::uint64_t max) const;

  /// Refuses unless this value is an object with a member `key` that is not null.
  void Require(std::string_view key) const;

  [[noreturn]] void Refuse(std::string_view problem) const;
  [[noreturn]] void RefuseType(std::string_view expected) const;
  [[noreturn]] void RefuseKey(std::string_view key, std::span<const std::string_view> known) const;

 private:
  Place(const json::value& value, const Place& parent, std::string_view key, std::size_t index)
      : value_(value), parent_(&parent), name_(key), index_(index) {}

  const json::value& value_;
  const Place* parent_ = nullptr;
  /// The key in the parent; for the root, the kind of failure.
  std::string_view name_;
  std::size_t index_ = 0;
};

}  // namespace phasor::client
