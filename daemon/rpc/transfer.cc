#include "daemon/rpc/transfer.h"

#include <sys/mman.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "daemon/rpc/wire.h"
#include "engine/base/limits.h"

namespace phasor {
namespace {

static_assert(rpc::MAX_FILE_BYTES == kMaxFileBytes);

/// Grows without copying, and in huge pages, since page faults would be most of an upload's cost.
class UploadBuffer final : public ReceivedFile {
 public:
  UploadBuffer(Services& services, std::uint64_t size_hint) : services_(services) {
    state_ = Attempt([&] { Reserve(size_hint); });
  }
  UploadBuffer(const UploadBuffer&) = delete;
  UploadBuffer& operator=(const UploadBuffer&) = delete;
  ~UploadBuffer() override { UploadBuffer::Free(); }

  const Result<void>& Append(std::string_view chunk) {
    if (state_) state_ = Attempt([&] { Store(chunk); });
    if (!state_) Free();
    return state_;
  }

  std::string_view bytes() const override {
    OrRefuse(state_);
    return {data_, size_};
  }

  void Free() override {
    if (data_ != nullptr) munmap(std::exchange(data_, nullptr), std::exchange(capacity_, 0));
    services_.upload_bytes -= std::exchange(size_, 0);
  }

 private:
  void Store(std::string_view chunk) {
    Reserve(size_ + chunk.size());
    if (services_.upload_bytes + chunk.size() > services_.options.max_upload_bytes) {
      Refuse(ErrorKind::kTooLarge, "the uploads under way pass {} MiB; try again when fewer are",
             services_.options.max_upload_bytes >> 20);
    }
    chunk.copy(data_ + size_, chunk.size());
    size_ += chunk.size();
    services_.upload_bytes += chunk.size();
  }

  void Reserve(std::uint64_t size) {
    if (size > kMaxFileBytes) {
      Refuse(ErrorKind::kTooLarge,
             "the file is larger than 2 GiB, the most that a protocol buffer can hold");
    }
    if (size <= capacity_) return;
    const std::size_t capacity = std::max<std::size_t>(size, 2 * capacity_);
    void* data = data_ != nullptr ? mremap(data_, capacity_, capacity, MREMAP_MAYMOVE)
                                  : mmap(nullptr, capacity, PROT_READ | PROT_WRITE,
                                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (data == MAP_FAILED) Refuse(ErrorKind::kTooLarge, "the daemon has no memory for the file");
    madvise(data, capacity, MADV_HUGEPAGE);
    data_ = static_cast<char*>(data);
    capacity_ = capacity;
  }

  Services& services_;
  Result<void> state_;
  char* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

class UploadService final : public rpc::Upload::Server {
 public:
  explicit UploadService(std::shared_ptr<UploadBuffer> buffer) : buffer_(std::move(buffer)) {}

  std::shared_ptr<UploadBuffer> Take() {
    RequireUnused();
    return std::move(buffer_);
  }

 private:
  kj::Promise<void> write(WriteContext context) override {
    RequireUnused();
    const Result<void>& appended = buffer_->Append(View(context.getParams().getChunk()));
    if (!appended) RefuseCall(context, appended.error());
    return kj::READY_NOW;
  }

  void RequireUnused() const {
    if (!buffer_) KJ_FAIL_REQUIRE("this upload has been used up");
  }

  std::shared_ptr<UploadBuffer> buffer_;
};

class InlineFile final : public ReceivedFile {
 public:
  explicit InlineFile(std::string_view bytes) : bytes_(bytes) {}
  std::string_view bytes() const override { return bytes_; }

 private:
  std::string_view bytes_;
};

class DownloadService final : public rpc::Download::Server {
 public:
  explicit DownloadService(FilePieces pieces) : pieces_(std::move(pieces)) {
    for (const std::string& piece : pieces_) left_ += piece.size();
  }

  std::uint64_t left() const { return left_; }

  template <typename Builder>
  void TakeInto(Builder to) {
    const std::size_t size = std::min<std::uint64_t>(left_, rpc::CHUNK_BYTES);
    char* out = to.initChunk(size).asChars().begin();
    for (std::size_t filled = 0; filled < size;) {
      const std::size_t taken = pieces_.front().copy(out + filled, size - filled, offset_);
      filled += taken;
      offset_ += taken;
      if (offset_ < pieces_.front().size()) continue;
      pieces_.pop_front();
      offset_ = 0;
    }
    left_ -= size;
  }

 private:
  kj::Promise<void> read(ReadContext context) override {
    TakeInto(context.getResults());
    return kj::READY_NOW;
  }

  FilePieces pieces_;
  /// An offset into the first piece.
  std::size_t offset_ = 0;
  std::uint64_t left_ = 0;
};

class MoreNamesService final : public rpc::MoreNames::Server {
 public:
  explicit MoreNamesService(NamePieces names) : names_(std::move(names)) {}

 private:
  kj::Promise<void> read(ReadContext context) override {
    names_.TakeInto(context.getResults(capnp::MessageSize{rpc::CHUNK_BYTES / 8, 0}));
    return kj::READY_NOW;
  }

  kj::Promise<void> readJoined(ReadJoinedContext context) override {
    names_.TakeJoined(context.getResults(capnp::MessageSize{rpc::CHUNK_BYTES / 8, 0}));
    return kj::READY_NOW;
  }

  NamePieces names_;
};

}  // namespace

rpc::Upload::Client MakeUpload(Session& session, std::uint64_t size_hint) {
  return session.uploads.add(
      kj::heap<UploadService>(std::make_shared<UploadBuffer>(session.services, size_hint)));
}

kj::Promise<void> ReceiveFile(Session& session, rpc::File::Reader file,
                              std::function<kj::Promise<void>(std::shared_ptr<ReceivedFile>)> use) {
  if (!file.isUpload()) return use(std::make_shared<InlineFile>(View(file.getBytes())));
  auto upload = kj::heap(file.getUpload());
  auto found = session.uploads.getLocalServer(*upload);
  return found
      .then([use = std::move(use)](kj::Maybe<rpc::Upload::Server&>&& server) {
        auto& ours = KJ_REQUIRE_NONNULL(server, "this upload is not one of this connection's");
        return use(static_cast<UploadService&>(ours).Take());
      })
      .attach(kj::mv(upload));
}

void Send(rpc::Bytes::Builder to, FilePieces pieces) {
  auto download = kj::heap<DownloadService>(std::move(pieces));
  to.setSize(download->left());
  download->TakeInto(to);
  if (download->left() > 0) to.setRest(kj::mv(download));
}

NamePieces::NamePieces(std::span<const std::string_view> names) {
  sizes_.reserve(names.size());
  for (const std::string_view name : names) sizes_.push_back(name.size());
  text_ = std::make_unique_for_overwrite<char[]>(
      std::accumulate(sizes_.begin(), sizes_.end(), std::size_t{0}));
  char* end = text_.get();
  for (const std::string_view name : names) end += name.copy(end, name.size());
}

std::size_t NamePieces::CountNextPiece() const {
  std::size_t end = taken_;
  for (std::size_t bytes = 0; end < sizes_.size() && bytes < rpc::CHUNK_BYTES; ++end) {
    bytes += sizes_[end] + kNameOverhead;
  }
  return end - taken_;
}

void NamePieces::Take(TextList::Builder to) {
  for (capnp::uint i = 0; i < to.size(); ++i) {
    const std::uint32_t size = sizes_[taken_++];
    std::copy_n(text_.get() + taken_bytes_, size, to.init(i, size).begin());
    taken_bytes_ += size;
  }
}

void NamePieces::TakeJoined(rpc::MoreNames::ReadJoinedResults::Builder to) {
  auto sizes = to.initSizes(CountNextPiece());
  const std::size_t start = taken_bytes_;
  for (capnp::uint i = 0; i < sizes.size(); ++i) {
    sizes.set(i, sizes_[taken_]);
    taken_bytes_ += sizes_[taken_++];
  }
  to.setText(AsData({text_.get() + start, taken_bytes_ - start}));
}

void Send(rpc::Names::Builder to, NamePieces names) {
  names.TakeInto(to);
  SendLater(to, std::move(names));
}

void SendLater(rpc::Names::Builder to, NamePieces names) {
  if (!names.empty()) to.setRest(kj::heap<MoreNamesService>(std::move(names)));
}

}  // namespace phasor
