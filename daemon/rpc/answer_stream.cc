#include "daemon/rpc/answer_stream.h"

#include <algorithm>
#include <utility>

#include "daemon/rpc/wire.h"
#include "engine/scratch_copy.h"

namespace phasor {
namespace {

/// What a piece takes in a message, beside its text.
constexpr std::size_t kPieceOverhead = 48;

std::size_t HeldSize(const Result<std::string>& answer) {
  return kPieceOverhead + (answer ? answer->size() : answer.error().message.size());
}

/// The first piece of `json`: up to a chunk, and never part of a UTF-8 character.
std::string_view FirstPiece(std::string_view json) {
  std::size_t size = std::min<std::size_t>(json.size(), rpc::CHUNK_BYTES);
  for (int i = 0; i < 3 && size < json.size() && (json[size] & 0xc0) == 0x80; ++i) --size;
  return json.substr(0, size);
}

class MoreAnswerPiecesService final : public rpc::MoreAnswerPieces::Server {
 public:
  MoreAnswerPiecesService(std::shared_ptr<AnswerStream> stream, Session& session)
      : stream_(std::move(stream)), loop_(session.services.loop), cancel_(session.cancel_flag()) {}

 private:
  kj::Promise<void> read(ReadContext context) override {
    last_read_ = last_read_.addBranch()
                     .then([this] { return Refill(); })
                     .then([this, context]() mutable {
                       if (!*state_) return RefuseCall(context, state_->error());
                       stream_->TakeInto(context.getResults());
                     })
                     .fork();
    return last_read_.addBranch();
  }

  kj::Promise<void> Refill() {
    if (!*state_ || !stream_->NeedsMore()) return kj::READY_NOW;
    return loop_.Offload([stream = stream_, state = state_, cancel = cancel_] {
      *state =
          CatchAsStorageError([&] { return Attempt([&] { stream->ComputeMore(cancel.get()); }); });
    });
  }

  std::shared_ptr<AnswerStream> stream_;
  EventLoop& loop_;
  std::shared_ptr<const std::atomic<bool>> cancel_;
  /// An error ends the stream.
  std::shared_ptr<Result<void>> state_ = std::make_shared<Result<void>>();
  /// Each read waits for the one before.
  kj::ForkedPromise<void> last_read_ = kj::Promise<void>(kj::READY_NOW).fork();
};

}  // namespace

void AnswerStream::Begin(Engine& engine, const std::atomic<bool>* cancel) {
  Compute(engine, std::max(kLeastHeldBytes, engine.bytes()), cancel);
  if (answered_ < targets_.size()) copy_ = ScratchCopy(engine);
}

bool AnswerStream::NeedsMore() const { return copy_ && held_bytes_ < rpc::CHUNK_BYTES; }

void AnswerStream::ComputeMore(const std::atomic<bool>* cancel) {
  if (!copy_) return;
  copy_->SetCancelFlag(cancel);
  Compute(*copy_, rpc::CHUNK_BYTES, cancel);
  if (answered_ == targets_.size()) copy_.reset();
}

void AnswerStream::Compute(Engine& engine, std::size_t until_bytes,
                           const std::atomic<bool>* cancel) {
  while (answered_ < targets_.size() && held_bytes_ < until_bytes) {
    if (cancel != nullptr && *cancel) throw Cancelled();
    for (Result<std::string>& answer : answer_(engine, std::span(targets_).subspan(answered_))) {
      held_bytes_ += HeldSize(answer);
      held_.push_back(std::move(answer));
      ++answered_;
    }
  }
}

// Each piece ends an answer, except the last, which may be only a chunk of one.
std::size_t AnswerStream::CountNextPieces() const {
  std::size_t count = 0;
  for (std::size_t bytes = 0; count < held_.size() && bytes < rpc::CHUNK_BYTES; ++count) {
    bytes += HeldSize(held_[count]) - (count == 0 ? offset_ : 0);
  }
  return count;
}

void AnswerStream::Take(capnp::List<rpc::AnswerPieces::Piece>::Builder pieces) {
  for (auto piece : pieces) {
    const Result<std::string>& answer = held_.front();
    if (answer) {
      const std::string_view unsent = std::string_view(*answer).substr(offset_);
      const std::string_view part = FirstPiece(unsent);
      piece.setJson(AsData(part));
      if (part.size() < unsent.size()) {
        piece.setContinues(true);
        offset_ += part.size();
        held_bytes_ -= part.size();
        return;
      }
    } else {
      Fill(piece.initRefusal(), answer.error());
    }
    held_bytes_ -= HeldSize(answer) - std::exchange(offset_, 0);
    held_.pop_front();
  }
}

void Send(rpc::AnswerPieces::Builder to, std::shared_ptr<AnswerStream> stream, Session& session) {
  stream->TakeInto(to);
  if (!stream->done()) to.setRest(kj::heap<MoreAnswerPiecesService>(std::move(stream), session));
}

}  // namespace phasor
