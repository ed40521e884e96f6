// The files of a store: their names, their modes, and making changes to the folder durable.
// Failures are thrown as std::system_error.
#pragma once

#include <sqlite3.h>

#include <cstdint>
#include <filesystem>
#include <future>
#include <string>
#include <string_view>
#include <vector>

namespace phasor::storage {

/// The name of a graph's database within the folder.
std::string FileOf(std::string_view graph);

class Folder {
 public:
  /// Makes the folder if need be, and removes what interrupted creations and drops left in it.
  explicit Folder(const std::filesystem::path& path);
  ~Folder();
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;

  /// A short path, through the open folder, because SQLite takes no more than 512 bytes.
  std::string PathOf(std::string_view file) const;
  /// The SQLite VFS to open such a path with: the default one, except that it follows no links.
  const std::string& vfs() const { return vfs_name_; }

  /// The names of the graphs, sorted.
  std::vector<std::string> Graphs() const;
  bool Has(std::string_view file) const;
  bool HasWal(std::string_view file) const;
  /// The size of a database and its write-ahead log.
  std::uint64_t Bytes(std::string_view file) const;

  /// Durably removes a database and its write-ahead log, if they exist.
  void Remove(std::string_view file) const;
  void Sync() const;

 private:
  int descriptor_;
  std::string vfs_name_;
  sqlite3_vfs vfs_;
};

/// An empty private file in the folder, which is removed unless it is published.
class TemporaryFile {
 public:
  explicit TemporaryFile(const Folder& folder);
  ~TemporaryFile();
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;

  const std::string& name() const { return name_; }
  /// Starts a sync on another thread, unless one is running, so that the final sync is short.
  void StartWriteback();
  /// Durably renames it over `file`. Its contents must have been synced.
  void Publish(std::string_view file);

 private:
  const Folder& folder_;
  std::string name_;
  int descriptor_;
  std::future<void> writeback_;
};

}  // namespace phasor::storage
