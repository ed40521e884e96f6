// A connected socket as the byte stream that Cap'n Proto's RPC reads and writes.
#pragma once

#include <kj/async-io.h>
#include <sys/uio.h>

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "daemon/loop/event_loop.h"

namespace phasor {

/// Asio only says when the socket is ready. Large messages then go straight between it and the
/// caller's buffer, which is never touched after its promise is dropped.
///
/// Reading pauses while a write is blocked, so a peer that never reads its answers costs little.
class SocketStream final : public kj::AsyncIoStream {
 public:
  SocketStream(EventLoop& loop, int fd) : socket_(loop, fd) {}

  /// No further byte will be delivered.
  void StopReading() { reading_ = false; }
  /// Resolves when no write is blocked.
  kj::Promise<void> WhenFlushed();

  kj::Promise<size_t> tryRead(void* buffer, size_t min_bytes, size_t max_bytes) override;
  kj::Promise<void> write(const void* buffer, size_t size) override;
  kj::Promise<void> write(kj::ArrayPtr<const kj::ArrayPtr<const kj::byte>> pieces) override;
  kj::Promise<void> whenWriteDisconnected() override { return kj::NEVER_DONE; }
  void shutdownWrite() override;
  void getsockopt(int level, int option, void* value, kj::uint* length) override;

 private:
  kj::Promise<size_t> Read(std::span<char> buffer, size_t min_bytes, size_t filled);
  kj::Promise<void> Flush();

  WatchedSocket socket_;
  bool reading_ = true;
  /// The last read emptied the socket, so another would be a wasted system call.
  bool drained_ = false;
  /// Small messages are read several at a time.
  std::array<char, 8192> ahead_;
  std::span<const char> unread_;
  /// What is left of the write under way.
  std::vector<iovec> unwritten_;
  std::optional<kj::ForkedPromise<void>> stuck_write_;
};

}  // namespace phasor
