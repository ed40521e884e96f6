#include "protocol/client/json/place.h"

#include <string>

#include "protocol/client/failure.h"
#include "text/json.h"
#include "text/words.h"

namespace phasor::client {
namespace {

std::string Describe(const json::value& value) {
  if (value.is_object()) return "an object";
  if (value.is_array()) return "a list";
  if (value.is_string()) return "a string";
  return JsonText(value);
}

}  // namespace

Place Place::Member(const json::key_value_pair& member) const& {
  return {member.value(), *this, member.key(), 0};
}

Place Place::Item(std::size_t index) const& { return {Array()[index], *this, {}, index}; }

const json::object& Place::Object() const {
  if (!value_.is_object()) RefuseType("an object");
  return value_.get_object();
}

const json::array& Place::Array() const {
  if (!value_.is_array()) RefuseType("a list");
  return value_.get_array();
}

const json::string& Place::String() const {
  if (!value_.is_string()) RefuseType("a string");
  return value_.get_string();
}

bool Place::Bool() const {
  if (!value_.is_bool()) RefuseType("true or false");
  return value_.get_bool();
}

std::uint64_t Place::Count(std::uint64_t max) const {
  boost::system::error_code error;
  const auto count = value_.to_number<std::uint64_t>(error);
  if (error || count > max) RefuseType(std::format("a whole number from 0 to {}", max));
  return count;
}

void Place::Require(std::string_view key) const {
  const json::value* member = Object().if_contains(key);
  if (member == nullptr || member->is_null()) Refuse(std::format("the key '{}' is missing", key));
}

void Place::Refuse(std::string_view problem) const {
  std::string path;
  const Place* place = this;
  for (; place->parent_ != nullptr; place = place->parent_) {
    path.insert(0, place->parent_->value_.is_array() ? std::format("[{}]", place->index_)
                                                     : std::format(".{}", place->name_));
  }
  if (path.empty()) Fail(place->name_, "{}", problem);
  Fail(place->name_, "in {}: {}", path.substr(path.starts_with('.') ? 1 : 0), problem);
}

void Place::RefuseType(std::string_view expected) const {
  Refuse(std::format("expected {}, not {}", expected, Describe(value_)));
}

void Place::RefuseKey(std::string_view key, std::span<const std::string_view> known) const {
  std::string choices;
  for (const std::string_view name : known) {
    choices.append(choices.empty() ? "; use " : ", ").append(name);
  }
  Refuse(std::format("unknown key '{}'{}", key, DidYouMean(key, known, choices)));
}

json::value OrFail(std::expected<json::value, JsonError> parsed, std::string_view kind) {
  if (!parsed) throw Failure(parsed.error().too_deep ? kTooLarge : kind, parsed.error().message);
  return std::move(*parsed);
}

}  // namespace phasor::client
