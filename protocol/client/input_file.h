// A file, pipe or standard input that a user named. Every failure is `bad-file`.
#pragma once

#include <kj/io.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "protocol/client/text_decoder.h"

namespace phasor::client {

class InputFile {
 public:
  /// "-" is standard input.
  explicit InputFile(const std::string& path);

  /// The name to use in messages.
  const std::string& name() const { return name_; }
  int fd() const { return fd_.get(); }
  /// Known only for a regular file.
  std::optional<std::uint64_t> size() const { return size_; }

  /// Waits for at least one byte. Returns 0 at the end.
  std::size_t ReadSome(std::span<char> buffer);
  /// Fills the buffer, unless the input ends first.
  std::size_t Read(std::span<char> buffer);
  /// Reads once, and appends to `text` as a TextDecoder does. Returns the bytes read, 0 at the end.
  std::size_t ReadText(std::string& text);
  /// Reads the whole input as text. Throws `too-large` past `limit`.
  std::string ReadAll(std::size_t limit);
  /// Whether ReadSome() would return at once.
  bool IsReadable() const;

 private:
  std::string name_;
  kj::AutoCloseFd fd_;
  std::optional<std::uint64_t> size_;
  TextDecoder decoder_;
  std::string piece_;
};

}  // namespace phasor::client
