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

/// Answers the first of `targets`, and as many of the next as it is quicker to answer with it.
using AnswerSome = std::function<JsonAnswers(Engine& engine, std::span<const std::string> targets)>;

/// For one thread at a time.
class AnswerStream {
 public:
  /// It starts by holding as many bytes of answers as the engine has, but at least this many.
  static constexpr std::size_t kLeastHeldBytes = 8 << 20;

  AnswerStream(std::vector<std::string> targets, AnswerSome answer)
      : targets_(std::move(targets)), answer_(std::move(answer)) {}

  /// Call it once, while holding the graph. It makes no later use of `engine`.
  void Begin(Engine& engine, const std::atomic<bool>* cancel);
  /// Whether less than a message of answers is held, although there are more.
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
  /// How much of the first one has been sent.
  std::size_t offset_ = 0;
  std::size_t held_bytes_ = 0;
};

/// On the loop thread, after Begin().
void Send(rpc::AnswerPieces::Builder to, std::shared_ptr<AnswerStream> stream, Session& session);

}  // namespace phasor
