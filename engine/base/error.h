// Refusals: what the engine answers to a request that it will not carry out.
//
// Code refuses by calling Refuse(). The exception becomes a Result only where the caller goes on
// without the answer: for one target of many, one parsed value, or one operation on the engine or
// the store.
#pragma once

#include <cstdint>
#include <exception>
#include <expected>
#include <format>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace phasor {

enum class ErrorKind : std::uint8_t {
  kUnexpectedPlaceholder,
  kUnexpectedTable,
  kMissingFunction,
  kBadTableInitializer,
  kInitializerNeedsPlaceholder,
  kInitializerNeedsTable,
  kUnknownGraph,
  kGraphExists,
  kUnknownNode,
  kInUse,
  kCycle,
  kNotReady,
  kConflict,
  kBadEdit,
  kBadFile,
  kBadControlFlow,
  kTooLarge,
  kStorage,
  kUsage,
};

/// The name that users see, such as "unknown-node".
std::string_view KindName(ErrorKind kind);

/// The message names the cause and the cure, in the user's own names.
struct Error {
  ErrorKind kind;
  std::string message;
};

template <typename T>
using Result = std::expected<T, Error>;

/// Carries an Error to the nearest Attempt().
class Refusal : public std::exception {
 public:
  explicit Refusal(Error error) : error_(std::move(error)) {}
  const Error& error() const { return error_; }
  const char* what() const noexcept override { return error_.message.c_str(); }

 private:
  Error error_;
};

/// Thrown out of a question whose cancel flag was set. The engine stays usable.
struct Cancelled : std::exception {};

template <typename... Args>
[[noreturn]] void Refuse(ErrorKind kind, std::format_string<Args...> format, Args&&... args) {
  throw Refusal(Error{kind, std::format(format, std::forward<Args>(args)...)});
}

/// Runs `work`, and turns a Refusal into a value.
template <typename Work>
auto Attempt(const Work& work) -> Result<decltype(work())> {
  try {
    if constexpr (std::is_void_v<decltype(work())>) {
      work();
      return {};
    } else {
      return work();
    }
  } catch (const Refusal& refusal) {
    return std::unexpected(refusal.error());
  }
}

/// The opposite of Attempt(): the value, or a thrown Refusal.
template <typename T>
T OrRefuse(Result<T> result) {
  if (!result) throw Refusal(std::move(result.error()));
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

}  // namespace phasor
