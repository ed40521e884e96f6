// The daemon's log. Thread-safe. Messages before OpenLog() are discarded.
#pragma once

#include <cstdint>
#include <filesystem>
#include <format>
#include <string_view>
#include <utility>

namespace phasor {

enum class Severity : std::uint8_t { kInfo, kWarning, kError };

/// Logs to a file that rotates, and if `echo` to standard error as well.
void OpenLog(const std::filesystem::path& file, bool echo);

void Log(Severity severity, std::string_view message);

template <typename... Args>
void LogInfo(std::format_string<Args...> format, Args&&... args) {
  Log(Severity::kInfo, std::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void LogWarning(std::format_string<Args...> format, Args&&... args) {
  Log(Severity::kWarning, std::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void LogError(std::format_string<Args...> format, Args&&... args) {
  Log(Severity::kError, std::format(format, std::forward<Args>(args)...));
}

}  // namespace phasor
