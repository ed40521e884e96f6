// The LevelDB table that a checkpoint's index is: keys in order, each with a value.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace phasor::client {

struct TableRecord {
  std::string key;
  std::string value;
};

/// Of a table's file, and of its records together.
inline constexpr std::size_t kMaxTableBytes = std::size_t{1} << 30;

/// True if the bytes begin or end as a checkpoint's index does, so that they are or were one.
bool ResemblesIndex(std::string_view file);

/// Nothing if the file is damaged.
std::optional<std::vector<TableRecord>> ReadTable(std::string_view file);

/// The keys must rise.
std::string WriteTable(std::span<const TableRecord> records);

}  // namespace phasor::client
