// The answers for a list of targets, computed no faster than the client reads them.
//
// A stream holds at most about twice the graph's own memory, however long its answers are. If they
// do not all fit at first, the rest are computed from a copy of the engine. So they show one
// revision, and a slow reader holds up no edit.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "daemon/rpc/session.h"

namespace phasor {

/// The JSON of each target's value, or its error.
using JsonAnswers = std::vector<Result<std::string>>;

/// Answers a non-empty prefix of `targets`: as many as are quicker to answer together.
using AnswerSome = std::function<JsonAnswers(Engine& engine, std::span<const std::string> targets)>;

/// For one thread at a time.
class AnswerStream {
 public:
  /// At first a stream buffers as many bytes of answers as the engine occupies, but at least this.
  static constexpr std::size_t kLeastHeldBytes = 8 << 20;

  AnswerStream(std::vector<std::string> targets, AnswerSome answer)
      : targets_(std::move(targets)), answer_(std::move(answer)) {}

  /// Call it once, while holding the graph. It makes no later use of `engine`.
  void Begin(Engine& engine, const std::atomic<bool>* cancel);
  /// True if less than one message of answers is buffered, and more remain to be computed.
  bool NeedsMore() const;
  /// Makes NeedsMore() false. May throw a Refusal, or Cancelled once `cancel` is set.
  void ComputeMore(const std::atomic<bool>* cancel);

  bool done() const { return held_.empty() && answered_ == targets_.size(); }
  /// Moves about a message of the answers that are held into `to.initPieces()`.
  template <typename Builder>
  void TakeInto(Builder to) {
    Take(to.initPieces(CountNextPieces()));
  }

 private:
  void Compute(Engine& engine, std::size_t until_bytes, const std::atomic<bool>* cancel);
  std::size_t CountNextPieces() const;
  void Take(capnp::List<rpc::AnswerPieces::Piece>::Builder pieces);

  std::vector<std::string> targets_;
  AnswerSome answer_;
  std::size_t answered_ = 0;
  std::optional<Engine> copy_;

  std::deque<Result<std::string>> held_;
  /// How many bytes of `held_.front()` have been sent.
  std::size_t offset_ = 0;
  std::size_t held_bytes_ = 0;
};

/// Fills `to` from the stream. Call it on the loop thread, after Begin().
void Send(rpc::AnswerPieces::Builder to, std::shared_ptr<AnswerStream> stream, Session& session);

}  // namespace phasor
