// A SQLite VFS that fails writes and syncs on demand, and knows what a power cut would leave.
#pragma once

#include <sqlite3.h>
#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace phasor::storage {

/// Stores that are made while it exists use it. For one thread at a time.
class FaultyDisk {
 public:
  FaultyDisk();
  ~FaultyDisk();
  FaultyDisk(const FaultyDisk&) = delete;
  FaultyDisk& operator=(const FaultyDisk&) = delete;

  /// Asked before each write, truncation and sync. True fails it. If the disk's first failure is a
  /// write, half of it lands.
  std::function<bool()> fails = [] { return false; };

  /// The folder's files after a crash, in which `survives` decides on each unsynced change.
  std::map<std::string, std::string> AfterCrash(const std::filesystem::path& folder,
                                                const std::function<bool()>& survives) const;

 private:
  struct Change {
    std::uint64_t offset;
    /// Nothing for a truncation at `offset`.
    std::optional<std::string> bytes;
    void ApplyTo(std::string& contents) const;
  };
  struct History {
    std::string synced;
    std::vector<Change> unsynced;
  };
  struct File;

  bool NextFails();

  bool has_failed_ = false;
  sqlite3_vfs* real_;
  sqlite3_vfs vfs_;
  /// By inode, which follows a file through a rename.
  std::map<ino_t, History> histories_;
};

}  // namespace phasor::storage
