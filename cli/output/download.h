// Puts a file that the daemon sends where the user asked for it.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "cli/context.h"

namespace phasor::cli {

/// Gives a file's bytes to the sink, and returns an answer that has their count as `bytes`.
using Producer = std::function<json::object(const client::ByteSink&)>;

/// Writes the file at `path`, whole or not at all, or to standard output for "-". A new file gets
/// `mode`, less the umask.
Exit SaveBytes(Context& context, const Producer& produce, const std::string& path, mode_t mode);

/// The same, for the file that `method` gives.
Exit SaveDownload(Context& context, const char* method, json::object params,
                  const std::string& path, mode_t mode);

/// The format of an export that a file's ending names, such as "pbtxt".
std::optional<std::string_view> FormatOfEnding(const std::filesystem::path& path);

/// Refuses a format that standard output cannot take: "pb" on a terminal, or any but "json" with
/// --json.
void CheckStandardOutput(Context& context, std::string_view format);

}  // namespace phasor::cli
