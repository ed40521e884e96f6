#include "daemon/process/log.h"

#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

namespace phasor {
namespace {

constexpr const char* kLogger = "phasord";
constexpr std::size_t kFileBytes = std::size_t{4} << 20;
constexpr std::size_t kOlderFiles = 3;

}  // namespace

void OpenLog(const std::filesystem::path& file, bool echo) {
  const auto logger = spdlog::rotating_logger_mt(kLogger, file, kFileBytes, kOlderFiles);
  if (echo) logger->sinks().push_back(std::make_shared<spdlog::sinks::stderr_color_sink_mt>());
  logger->set_pattern("%Y-%m-%d %T.%e [%P] %^%l%$: %v");
  // Lines are rare, and the last ones before a kill matter most.
  logger->flush_on(spdlog::level::info);
}

void Log(Severity severity, std::string_view message) {
  constexpr spdlog::level::level_enum kLevels[] = {spdlog::level::info, spdlog::level::warn,
                                                   spdlog::level::err};
  if (const auto logger = spdlog::get(kLogger)) {
    logger->log(kLevels[static_cast<int>(severity)],
                spdlog::string_view_t(message.data(), message.size()));
  }
}

}  // namespace phasor
