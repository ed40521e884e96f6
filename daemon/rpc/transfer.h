// Files and lists that are too long for one message, in both directions.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/rpc/session.h"

namespace phasor {

rpc::Upload::Client MakeUpload(Session& session, std::uint64_t size_hint);

/// A file that a client has sent.
class ReceivedFile {
 public:
  virtual ~ReceivedFile() = default;
  /// From any thread. Throws a Refusal if the upload was refused.
  virtual std::string_view bytes() const = 0;
  /// From any thread: gives the memory back, without waiting for the call to end.
  virtual void Free() {}
};

/// Calls `use` with a call's file argument: at once if it is inline, later if it is an upload.
kj::Promise<void> ReceiveFile(Session& session, rpc::File::Reader file,
                              std::function<kj::Promise<void>(std::shared_ptr<ReceivedFile>)> use);

/// Consecutive pieces, of any size. Each is freed once it has been sent.
using FilePieces = std::deque<std::string>;

void Send(rpc::Bytes::Builder to, FilePieces pieces);

/// In a message, each name also takes a pointer and its padding.
inline constexpr std::size_t kNameOverhead = 16;

/// A copy of some names, to be sent in pieces of one message each.
class NamePieces {
 public:
  NamePieces() = default;
  explicit NamePieces(std::span<const std::string_view> names);

  bool empty() const { return taken_ == sizes_.size(); }
  /// Fills `to.initNames()` with the next piece, if there is one.
  template <typename Builder>
  void TakeInto(Builder to) {
    if (!empty()) Take(to.initNames(CountNextPiece()));
  }
  void TakeJoined(rpc::MoreNames::ReadJoinedResults::Builder to);

 private:
  std::size_t CountNextPiece() const;
  void Take(capnp::List<capnp::Text>::Builder to);

  std::unique_ptr<char[]> text_;
  std::vector<std::uint32_t> sizes_;
  std::size_t taken_ = 0;
  std::size_t taken_bytes_ = 0;
};

void Send(rpc::Names::Builder to, NamePieces names);
/// As Send(), but the first message holds no names.
void SendLater(rpc::Names::Builder to, NamePieces names);

}  // namespace phasor
