#include "daemon/loop/socket_stream.h"

#include <kj/debug.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <climits>

namespace phasor {

kj::Promise<size_t> SocketStream::tryRead(void* buffer, size_t min_bytes, size_t max_bytes) {
  return Read({static_cast<char*>(buffer), max_bytes}, min_bytes, 0);
}

kj::Promise<size_t> SocketStream::Read(std::span<char> buffer, size_t min_bytes, size_t filled) {
  const auto resume = [&](kj::Promise<void> ready) {
    drained_ = false;
    return ready.then([=, this] { return Read(buffer, min_bytes, filled); });
  };
  if (!reading_) return kj::NEVER_DONE;
  if (!unwritten_.empty()) return resume(WhenFlushed());
  for (;;) {
    const size_t taken = std::min(unread_.size(), buffer.size() - filled);
    std::copy_n(unread_.data(), taken, buffer.data() + filled);
    unread_ = unread_.subspan(taken);
    filled += taken;
    if (filled >= min_bytes) return filled;
    if (drained_) return resume(socket_.WhenReadable());

    const bool direct = buffer.size() - filled >= ahead_.size();
    const std::span<char> into = direct ? buffer.subspan(filled) : ahead_;
    const ssize_t got = recv(socket_.fd(), into.data(), into.size(), 0);
    // An error means the same to the caller as the end: the peer has gone.
    if (got == 0 || (got < 0 && errno != EAGAIN)) return filled;
    const size_t count = std::max<ssize_t>(got, 0);
    drained_ = count < into.size();
    if (direct) {
      filled += count;
    } else {
      unread_ = into.first(count);
    }
  }
}

kj::Promise<void> SocketStream::write(const void* buffer, size_t size) {
  const kj::ArrayPtr<const kj::byte> piece(static_cast<const kj::byte*>(buffer), size);
  return write(kj::arrayPtr(&piece, 1));
}

kj::Promise<void> SocketStream::write(kj::ArrayPtr<const kj::ArrayPtr<const kj::byte>> pieces) {
  for (const auto& piece : pieces) {
    unwritten_.push_back({const_cast<kj::byte*>(piece.begin()), piece.size()});
  }
  kj::Promise<void> flushed = Flush();
  if (unwritten_.empty()) return flushed;
  return stuck_write_.emplace(flushed.fork()).addBranch().attach(kj::defer([this] {
    unwritten_.clear();
  }));
}

kj::Promise<void> SocketStream::Flush() {
  while (!unwritten_.empty()) {
    const msghdr message{.msg_iov = unwritten_.data(),
                         .msg_iovlen = std::min<size_t>(unwritten_.size(), IOV_MAX)};
    const ssize_t sent = sendmsg(socket_.fd(), &message, MSG_NOSIGNAL);
    if (sent < 0 && errno == EAGAIN) return socket_.WhenWritable().then([this] { return Flush(); });
    if (sent < 0) {
      unwritten_.clear();
      return KJ_EXCEPTION(DISCONNECTED, "the client has gone");
    }
    size_t left = sent;
    auto piece = unwritten_.begin();
    for (; piece != unwritten_.end() && piece->iov_len <= left; ++piece) left -= piece->iov_len;
    if (left > 0) *piece = {static_cast<char*>(piece->iov_base) + left, piece->iov_len - left};
    unwritten_.erase(unwritten_.begin(), piece);
  }
  return kj::READY_NOW;
}

kj::Promise<void> SocketStream::WhenFlushed() {
  if (unwritten_.empty() || !stuck_write_) return kj::READY_NOW;
  return stuck_write_->addBranch().catch_([](kj::Exception&&) {}).then([this] {
    return WhenFlushed();
  });
}

void SocketStream::shutdownWrite() { shutdown(socket_.fd(), SHUT_WR); }

void SocketStream::getsockopt(int level, int option, void* value, kj::uint* length) {
  KJ_SYSCALL(::getsockopt(socket_.fd(), level, option, value, length));
}

}  // namespace phasor
