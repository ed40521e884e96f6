#include "protocol/client/transfer.h"

#include <deque>
#include <vector>

namespace phasor::client {
namespace {

constexpr std::size_t kChunksInFlight = 4;

/// Reads straight into the message that will carry the bytes.
template <typename Builder>
capnp::Orphan<capnp::Data> ReadChunk(InputFile& input, std::size_t size, Builder message) {
  auto chunk =
      capnp::Orphanage::getForMessageContaining(message).template newOrphan<capnp::Data>(size);
  kj::ArrayPtr<char> buffer = chunk.get().asChars();
  chunk.truncate(input.Read({buffer.begin(), buffer.size()}));
  return chunk;
}

}  // namespace

void Upload(Connection& connection, InputFile& input, rpc::File::Builder file) {
  const std::uint64_t total = input.size().value_or(0);
  if (total > rpc::MAX_FILE_BYTES) {
    Fail(kTooLarge, "{} has {} bytes, and the limit is 2 GiB, as for any protocol buffer",
         input.name(), total);
  }
  if (total > 0 && total <= kChunksInFlight * rpc::CHUNK_BYTES)
    return file.adoptBytes(ReadChunk(input, total, file));

  auto open = connection.Daemon().uploadRequest();
  open.setSizeHint(total);
  rpc::Upload::Client upload = open.send().getUpload();
  std::deque<capnp::RemotePromise<rpc::Upload::WriteResults>> writes;
  std::uint64_t done = 0;
  for (bool more = true; more || !writes.empty();) {
    if (more && writes.size() < kChunksInFlight) {
      auto write = upload.writeRequest(capnp::MessageSize{rpc::CHUNK_BYTES / 8 + 8, 0});
      write.adoptChunk(
          ReadChunk(input, rpc::CHUNK_BYTES, rpc::Upload::WriteParams::Builder(write)));
      done += write.getChunk().size();
      more = write.getChunk().size() == rpc::CHUNK_BYTES;
      writes.push_back(write.send());
      continue;
    }
    const auto written = connection.Await(std::move(writes.front()));
    writes.pop_front();
    if (written.hasRefusal()) Raise(written.getRefusal());
    if (const Progress& progress = connection.options().progress) progress("Sending", done, total);
  }
  file.setUpload(std::move(upload));
}

void Download(Connection& connection, rpc::Bytes::Reader bytes, const ByteSink& sink) {
  std::uint64_t done = 0;
  const auto deliver = [&](capnp::Data::Reader chunk) {
    sink({chunk.asChars().begin(), chunk.size()});
    done += chunk.size();
    return chunk.size() > 0;
  };
  deliver(bytes.getChunk());
  if (!bytes.hasRest()) return;

  rpc::Download::Client rest = bytes.getRest();
  std::deque<capnp::RemotePromise<rpc::Download::ReadResults>> reads;
  for (bool more = true; more; reads.pop_front()) {
    while (reads.size() < kChunksInFlight) reads.push_back(rest.readRequest().send());
    more = deliver(connection.Await(std::move(reads.front())).getChunk());
    if (const Progress& progress = connection.options().progress) {
      progress("Receiving", done, bytes.getSize());
    }
  }
}

void ReadNames(Connection& connection, rpc::Names::Reader names, const PieceSink& sink) {
  std::vector<std::string_view> piece;
  for (const capnp::Text::Reader name : names.getNames()) piece.push_back(ViewOf(name));
  if (!names.hasRest()) return sink(piece);
  rpc::MoreNames::Client rest = names.getRest();
  std::deque<capnp::RemotePromise<rpc::MoreNames::ReadJoinedResults>> reads;
  const auto pass_on = [&] {
    while (reads.size() < kChunksInFlight) reads.push_back(rest.readJoinedRequest().send());
    // Sends them now, so that the daemon works while we do.
    connection.Poll();
    sink(piece);
    piece.clear();
  };
  for (pass_on();;) {
    const auto joined = connection.Await(std::move(reads.front()));
    reads.pop_front();
    const auto chars = joined.getText().asChars();
    std::string_view text(chars.begin(), chars.size());
    for (const std::uint32_t size : joined.getSizes()) {
      text.remove_prefix(piece.emplace_back(text.substr(0, size)).size());
    }
    if (piece.empty()) return;
    pass_on();
  }
}

}  // namespace phasor::client
