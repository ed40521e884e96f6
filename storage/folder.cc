#include "storage/folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <format>
#include <system_error>
#include <utility>

namespace phasor::storage {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kGraphEnding = ".db";
constexpr std::string_view kWalEnding = "-wal";
/// No graph's name has a dot.
constexpr std::string_view kTemporaryPrefix = ".unfinished-";

template <typename T>
T Checked(T result) {
  if (result < 0) throw std::system_error(errno, std::generic_category());
  return result;
}

std::string WalOf(std::string_view file) { return std::format("{}{}", file, kWalEnding); }

void SyncAndClose(int descriptor) {
  const int error = fsync(descriptor) == 0 ? 0 : errno;
  close(descriptor);
  if (error != 0) throw std::system_error(error, std::generic_category());
}

int OpenPrivateFolder(const fs::path& path) {
  constexpr int kFlags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
  if (fs::create_directories(path)) SyncAndClose(Checked(open((path / "..").c_str(), kFlags)));
  fs::permissions(path, fs::perms::owner_all);
  return Checked(open(path.c_str(), kFlags));
}

void RemoveLeftovers(const fs::path& folder) {
  for (const fs::path& path : fs::directory_iterator(folder)) {
    const std::string name = path.filename();
    const bool orphaned_wal = name.ends_with(WalOf(kGraphEnding)) &&
                              !fs::exists(folder / name.substr(0, name.size() - kWalEnding.size()));
    if (orphaned_wal || name.starts_with(kTemporaryPrefix)) fs::remove(path);
  }
}

int KeepPath(sqlite3_vfs* /*vfs*/, const char* path, int capacity, char* result) {
  sqlite3_snprintf(capacity, result, "%s", path);
  return SQLITE_OK;
}

}  // namespace

std::string FileOf(std::string_view graph) { return std::format("{}{}", graph, kGraphEnding); }

Folder::Folder(const fs::path& path) : vfs_(*sqlite3_vfs_find(nullptr)) {
  if (fs::is_directory(path)) RemoveLeftovers(path);
  descriptor_ = OpenPrivateFolder(path);
  vfs_name_ = std::format("phasor-{}", descriptor_);
  vfs_.zName = vfs_name_.c_str();
  vfs_.xFullPathname = KeepPath;
  sqlite3_vfs_register(&vfs_, /*makeDflt=*/0);
}

Folder::~Folder() {
  sqlite3_vfs_unregister(&vfs_);
  close(descriptor_);
}

std::string Folder::PathOf(std::string_view file) const {
  return std::format("/proc/self/fd/{}/{}", descriptor_, file);
}

std::vector<std::string> Folder::Graphs() const {
  std::vector<std::string> names;
  for (const fs::path& path : fs::directory_iterator(PathOf(""))) {
    if (path.extension() == kGraphEnding) names.push_back(path.stem());
  }
  std::sort(names.begin(), names.end());
  return names;
}

bool Folder::Has(std::string_view file) const {
  return faccessat(descriptor_, std::string(file).c_str(), F_OK, 0) == 0;
}

bool Folder::HasWal(std::string_view file) const { return Has(WalOf(file)); }

std::uint64_t Folder::Bytes(std::string_view file) const {
  std::uint64_t bytes = 0;
  for (const std::string& part : {std::string(file), WalOf(file)}) {
    struct stat status{};
    if (fstatat(descriptor_, part.c_str(), &status, 0) == 0) bytes += status.st_size;
  }
  return bytes;
}

void Folder::Remove(std::string_view file) const {
  // The database goes first: without its log it would be a graph that has lost edits.
  if (fs::remove(PathOf(file))) Sync();
  if (fs::remove(PathOf(WalOf(file)))) Sync();
}

void Folder::Sync() const { Checked(fsync(descriptor_)); }

TemporaryFile::TemporaryFile(const Folder& folder) : folder_(folder) {
  std::string path = folder.PathOf(std::format("{}XXXXXX", kTemporaryPrefix));
  descriptor_ = Checked(mkostemp(path.data(), O_CLOEXEC));
  name_ = fs::path(path).filename();
}

TemporaryFile::~TemporaryFile() {
  if (descriptor_ < 0) return;
  writeback_ = {};
  close(descriptor_);
  unlink(folder_.PathOf(name_).c_str());
  unlink(folder_.PathOf(WalOf(name_)).c_str());
}

void TemporaryFile::StartWriteback() {
  if (writeback_.valid()) {
    if (writeback_.wait_for(std::chrono::seconds(0)) == std::future_status::timeout) return;
    writeback_.get();
  }
  const auto sync = [this] { Checked(fdatasync(descriptor_)); };
  writeback_ = std::async(sync);
}

void TemporaryFile::Publish(std::string_view file) {
  if (writeback_.valid()) writeback_.get();
  fs::rename(folder_.PathOf(name_), folder_.PathOf(file));
  // Closed later, this descriptor would release the lock that SQLite takes on the file.
  close(std::exchange(descriptor_, -1));
  folder_.Sync();
}

}  // namespace phasor::storage
