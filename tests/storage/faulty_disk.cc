#include "tests/storage/faulty_disk.h"

#include <sys/stat.h>

#include <algorithm>
#include <stdexcept>

namespace phasor::storage {
namespace {

FaultyDisk* current_disk = nullptr;

struct stat StatusOf(const char* path) {
  struct stat status{};
  if (stat(path, &status) != 0) throw std::runtime_error(std::string("cannot stat ") + path);
  return status;
}

}  // namespace

/// The method table of one real file, with the methods that change the disk swapped for ours.
struct FaultyDisk::File {
  sqlite3_io_methods methods;
  const sqlite3_io_methods* real;
  History* history;

  static const File& Of(sqlite3_file* file) {
    return *reinterpret_cast<const File*>(file->pMethods);
  }

  static int Write(sqlite3_file* file, const void* bytes, int size, sqlite3_int64 offset) {
    const bool had_failed = current_disk->has_failed_;
    const bool fails = current_disk->NextFails();
    if (fails && had_failed) return SQLITE_FULL;
    if (fails) size /= 2;
    Of(file).history->unsynced.push_back(
        {static_cast<std::uint64_t>(offset), std::string(static_cast<const char*>(bytes), size)});
    const int status = Of(file).real->xWrite(file, bytes, size, offset);
    return fails ? SQLITE_FULL : status;
  }

  static int Truncate(sqlite3_file* file, sqlite3_int64 size) {
    if (current_disk->NextFails()) return SQLITE_IOERR_TRUNCATE;
    Of(file).history->unsynced.push_back({static_cast<std::uint64_t>(size), std::nullopt});
    return Of(file).real->xTruncate(file, size);
  }

  static int Sync(sqlite3_file* file, int /*flags*/) {
    if (current_disk->NextFails()) return SQLITE_IOERR_FSYNC;
    History& history = *Of(file).history;
    for (const Change& change : history.unsynced) change.ApplyTo(history.synced);
    history.unsynced.clear();
    return SQLITE_OK;
  }

  static int Close(sqlite3_file* file) {
    const File* self = &Of(file);
    file->pMethods = self->real;
    delete self;
    return file->pMethods->xClose(file);
  }

  static int Open(sqlite3_vfs* /*vfs*/, const char* path, sqlite3_file* file, int flags, int* out) {
    const int result = current_disk->real_->xOpen(current_disk->real_, path, file, flags, out);
    if (result != SQLITE_OK || path == nullptr) return result;
    const struct stat status = StatusOf(path);
    History& history = current_disk->histories_[status.st_ino];
    // A new file may have the inode of one that was removed.
    if (status.st_size == 0) history = {};

    auto* self = new File{*file->pMethods, file->pMethods, &history};
    self->methods.xWrite = Write;
    self->methods.xTruncate = Truncate;
    self->methods.xSync = Sync;
    self->methods.xClose = Close;
    file->pMethods = &self->methods;
    return SQLITE_OK;
  }
};

void FaultyDisk::Change::ApplyTo(std::string& contents) const {
  if (!bytes) return contents.resize(offset);
  contents.resize(std::max(contents.size(), offset + bytes->size()));
  contents.replace(offset, bytes->size(), *bytes);
}

bool FaultyDisk::NextFails() {
  const bool result = fails();
  has_failed_ |= result;
  return result;
}

FaultyDisk::FaultyDisk() : real_(sqlite3_vfs_find(nullptr)), vfs_(*real_) {
  current_disk = this;
  vfs_.zName = "faulty";
  vfs_.xOpen = File::Open;
  sqlite3_vfs_register(&vfs_, /*makeDflt=*/1);
}

FaultyDisk::~FaultyDisk() {
  sqlite3_vfs_unregister(&vfs_);
  sqlite3_vfs_register(real_, /*makeDflt=*/1);
  current_disk = nullptr;
}

std::map<std::string, std::string> FaultyDisk::AfterCrash(
    const std::filesystem::path& folder, const std::function<bool()>& survives) const {
  std::map<std::string, std::string> files;
  for (const std::filesystem::path& path : std::filesystem::directory_iterator(folder)) {
    const History& history = histories_.at(StatusOf(path.c_str()).st_ino);
    std::string& contents = files[path.filename()] = history.synced;
    for (const Change& change : history.unsynced) {
      if (survives()) change.ApplyTo(contents);
    }
  }
  return files;
}

}  // namespace phasor::storage
