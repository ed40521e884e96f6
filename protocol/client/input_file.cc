#include "protocol/client/input_file.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "protocol/client/failure.h"

namespace phasor::client {
namespace {

/// About a thousand simple edits.
constexpr std::size_t kTextPieceBytes = 64 << 10;

bool Poll(int fd, int milliseconds) {
  pollfd wanted{.fd = fd, .events = POLLIN};
  return poll(&wanted, 1, milliseconds) > 0;
}

}  // namespace

InputFile::InputFile(const std::string& path)
    : name_(path == "-" ? "standard input" : std::format("'{}'", path)),
      fd_(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                      : open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  struct stat status{};
  if (fd() < 0 || fstat(fd(), &status) != 0) {
    Fail(kBadFile, "cannot open {}: {}", name_, std::strerror(errno));
  }
  if (S_ISDIR(status.st_mode)) Fail(kBadFile, "{} is a folder; name a file", name_);
  if (S_ISREG(status.st_mode)) size_ = status.st_size;
}

std::size_t InputFile::ReadSome(std::span<char> buffer) {
  for (;;) {
    const ssize_t count = read(fd(), buffer.data(), buffer.size());
    if (count >= 0) return count;
    if (errno == EAGAIN) {
      Poll(fd(), -1);  // Another process made this pipe non-blocking.
    } else if (errno != EINTR) {
      Fail(kBadFile, "cannot read {}: {}", name_, std::strerror(errno));
    }
  }
}

std::size_t InputFile::Read(std::span<char> buffer) {
  std::size_t filled = 0;
  while (filled < buffer.size()) {
    const std::size_t count = ReadSome(buffer.subspan(filled));
    if (count == 0) break;
    filled += count;
  }
  return filled;
}

std::size_t InputFile::ReadText(std::string& text) {
  piece_.resize(kTextPieceBytes);
  const std::size_t count = ReadSome(piece_);
  decoder_.Append({piece_.data(), count}, text);
  return count;
}

std::string InputFile::ReadAll(std::size_t limit) {
  std::string text;
  while (ReadText(text) > 0) {
    if (text.size() > limit || size_.value_or(0) > limit) {
      Fail(kTooLarge, "{} is over the limit of {} MiB", name_, limit >> 20);
    }
  }
  return text;
}

bool InputFile::IsReadable() const { return size_.has_value() || Poll(fd(), 0); }

}  // namespace phasor::client
