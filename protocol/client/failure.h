// How the client library fails: one exception, for the daemon's refusals and for its own.
#pragma once

#include <format>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace phasor::client {

/// The kinds that the client raises or acts on itself. The schema's ErrorKind has the daemon's.
inline constexpr std::string_view kBadEdit = "bad-edit";
inline constexpr std::string_view kBadFile = "bad-file";
inline constexpr std::string_view kNoDaemon = "no-daemon";
inline constexpr std::string_view kStorage = "storage";
inline constexpr std::string_view kTooLarge = "too-large";
inline constexpr std::string_view kUnknownGraph = "unknown-graph";
inline constexpr std::string_view kUsage = "usage";

/// The message names the cause and the cure.
class Failure : public std::runtime_error {
 public:
  Failure(std::string_view kind, const std::string& message)
      : std::runtime_error(message), kind_(kind) {}

  /// As users see it: "unknown-node".
  const std::string& kind() const { return kind_; }

 private:
  std::string kind_;
};

template <typename... Args>
[[noreturn]] void Fail(std::string_view kind, std::format_string<Args...> format, Args&&... args) {
  throw Failure(kind, std::format(format, std::forward<Args>(args)...));
}

}  // namespace phasor::client
