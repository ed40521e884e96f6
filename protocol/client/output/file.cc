#include "protocol/client/output/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "protocol/client/checkpoint/writeback.h"

namespace phasor::client {

void OutputFile::Open() {
  struct stat status{};
  const bool exists = stat(path_.c_str(), &status) == 0;
  if (exists && !S_ISREG(status.st_mode)) {
    file_ = kj::AutoCloseFd(open(path_.c_str(), O_WRONLY | O_CLOEXEC));
    return CheckCall(file_.get() >= 0, path_);
  }
  if (exists) {
    CheckCall(access(path_.c_str(), W_OK) == 0, path_);
    path_ = std::filesystem::canonical(path_);  // A link stays, and its target is replaced.
  }
  const std::filesystem::path draft = scratch_.emplace(path_.parent_path()).path() / "file";
  file_ = kj::AutoCloseFd(open(draft.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, mode_));
  CheckCall(file_.get() >= 0, draft);
  if (exists) fchmod(file_.get(), status.st_mode & ACCESSPERMS);  // Not all file systems can.
}

void OutputFile::Write(std::string_view bytes) {
  if (file_.get() < 0) Open();
  while (!bytes.empty()) {
    const ssize_t count = write(file_.get(), bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    CheckCall(count >= 0, path_);
    bytes.remove_prefix(count);
    written_ += count;
    if (scratch_) KeepDiskBusy(file_.get(), written_ - count, written_);
  }
}

void OutputFile::Commit(const std::function<void()>& first) {
  if (file_.get() < 0) Open();
  if (!scratch_) return;
  scratch_->Publish([&] {
    if (first) first();
    std::filesystem::rename(scratch_->path() / "file",
                            scratch_->path().parent_path() / path_.filename());
  });
  scratch_.reset();
}

std::optional<std::string_view> FormatOfEnding(const std::filesystem::path& path) {
  constexpr std::pair<std::string_view, std::string_view> kEndings[] = {
      {".pb", "pb"},       {".binpb", "pb"},    {".meta", "pb"},
      {".pbtxt", "pbtxt"}, {".txtpb", "pbtxt"}, {".textproto", "pbtxt"},
      {".txt", "pbtxt"},   {".json", "json"},   {".lst", "listing"},
  };
  for (const auto& [ending, format] : kEndings) {
    if (path.extension() == ending) return format;
  }
  return std::nullopt;
}

}  // namespace phasor::client
