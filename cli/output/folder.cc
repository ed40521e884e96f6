#include "cli/output/folder.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

namespace phasor::cli {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void ThrowError(int error, const fs::path& path) {
  throw fs::filesystem_error("", path, std::error_code(error, std::generic_category()));
}

void Sync(const fs::path& path) {
  const int fd = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (fd < 0) ThrowError(errno, path);
  const int error = fsync(fd) == 0 ? 0 : errno;
  close(fd);
  if (error != 0) ThrowError(error, path);
}

}  // namespace

OutputFolder::OutputFolder(fs::path path) : path_(std::move(path)) {
  fs::create_directories(path_.parent_path());
  std::string scratch = path_.parent_path() / ".phasor-XXXXXX";
  if (mkdtemp(scratch.data()) == nullptr) ThrowError(errno, path_);
  scratch_ = scratch;
  draft_ = scratch_ / "new";
  fs::create_directory(draft_);
}

OutputFolder::~OutputFolder() {
  std::error_code ignored;
  fs::remove_all(scratch_, ignored);
}

void OutputFolder::Add(const fs::path& source) const {
  // Not fs::copy, which would give a read-only folder's mode to its copy before filling it.
  const auto add = [&](const fs::path& entry) {
    const fs::path copy = draft_ / entry.lexically_relative(source.parent_path());
    if (fs::is_directory(entry)) fs::create_directory(copy);
    if (fs::is_regular_file(entry)) fs::copy_file(entry, copy);
  };
  add(source);
  if (!fs::is_directory(source)) return;
  constexpr auto kFollowLinks = fs::directory_options::follow_directory_symlink;
  for (const auto& entry : fs::recursive_directory_iterator(source, kFollowLinks)) add(entry);
}

void OutputFolder::Commit() const {
  for (const auto& entry : fs::recursive_directory_iterator(scratch_)) Sync(entry);
  const fs::path old = scratch_ / "old";
  const bool replaces = fs::exists(path_);
  if (replaces) fs::rename(path_, old);
  try {
    fs::rename(draft_, path_);
  } catch (const fs::filesystem_error&) {
    if (replaces) fs::rename(old, path_);
    throw;
  }
  Sync(path_.parent_path());
}

}  // namespace phasor::cli
