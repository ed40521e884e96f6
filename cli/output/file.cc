#include "cli/output/file.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "protocol/client/failure.h"

namespace phasor::cli {

OutputFile::~OutputFile() {
  if (stream_ != nullptr) std::fclose(stream_);
  if (!draft_.empty()) unlink(draft_.c_str());
}

void OutputFile::Open() {
  struct stat status{};
  const bool exists = stat(path_.c_str(), &status) == 0;
  if (exists && !S_ISREG(status.st_mode)) {
    stream_ = std::fopen(path_.c_str(), "we");
    return Check(stream_ != nullptr);
  }
  if (exists) {
    Check(access(path_.c_str(), W_OK) == 0);
    path_ = std::filesystem::canonical(path_);  // A link stays, and its target is replaced.
  }
  std::string draft = path_.parent_path() / ".phasor-XXXXXX";
  const int fd = mkstemp(draft.data());
  Check(fd >= 0);
  draft_ = std::move(draft);
  stream_ = fdopen(fd, "w");
  Check(stream_ != nullptr);
  const mode_t mask = umask(0);
  umask(mask);
  fchmod(fd, exists ? status.st_mode & ACCESSPERMS : mode_ & ~mask);  // Not all file systems can.
}

void OutputFile::Write(std::string_view bytes) {
  if (stream_ == nullptr) Open();
  Check(bytes.empty() || std::fwrite(bytes.data(), bytes.size(), 1, stream_) == 1);
}

void OutputFile::Commit() {
  if (stream_ == nullptr) Open();
  Check(std::fflush(stream_) == 0);
  if (draft_.empty()) return;
  Check(fsync(fileno(stream_)) == 0 && std::rename(draft_.c_str(), path_.c_str()) == 0);
  draft_.clear();
}

void OutputFile::Check(bool succeeded) const {
  if (succeeded) return;
  client::Fail(client::kBadFile, "cannot write '{}': {}", path_.native(), std::strerror(errno));
}

}  // namespace phasor::cli
