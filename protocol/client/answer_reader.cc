// Reads an answer that comes as AnswerPieces, with a few reads in flight.
#include <deque>
#include <memory>
#include <optional>

#include "protocol/client/client.h"
#include "protocol/client/graph_handle.h"
#include "protocol/client/json/reflection.h"
#include "protocol/client/typed.h"

namespace phasor::client {
namespace {

class PieceReader final : public AnswerReader {
 public:
  // KJ's destructors may throw, which would make the implicit one differ from the base's.
  ~PieceReader() noexcept override = default;
  using First = capnp::Response<rpc::Daemon::AnswerInPiecesResults>;

  PieceReader(Graph graph, First first)
      : graph_(std::move(graph)),
        first_(std::move(first)),
        pieces_(first_.getAnswers().getPieces()) {}

  std::uint64_t revision() const override { return first_.getRevision(); }

  std::optional<Failure> NextTarget() override {
    while (!Read().empty()) {
    }
    const Piece piece = NextPiece();
    if (piece.hasRefusal()) {
      return Failure(ViewOf(piece.getRefusal().getError()),
                     std::string(ViewOf(piece.getRefusal().getMessage())));
    }
    unread_ = piece;
    return std::nullopt;
  }

  std::string_view Read() override {
    if (!unread_ && !continues_) return {};
    const Piece piece = unread_ ? *unread_ : NextPiece();
    unread_.reset();
    continues_ = piece.getContinues();
    return {piece.getJson().asChars().begin(), piece.getJson().size()};
  }

 private:
  using Piece = rpc::AnswerPieces::Piece::Reader;
  using ReadResults = rpc::MoreAnswerPieces::ReadResults;

  static constexpr std::size_t kReadsInFlight = 4;

  Piece NextPiece() {
    if (next_ == pieces_.size()) Fetch();
    return pieces_[next_++];
  }

  void Fetch() {
    auto rest = first_.getAnswers().getRest();
    while (reads_.size() < kReadsInFlight) reads_.push_back(rest.readRequest().send());
    // Sends them now, so that the daemon works while we do.
    graph_.handle().connection().Poll();
    latest_ = graph_.handle().connection().Await(std::move(reads_.front()));
    reads_.pop_front();
    if (latest_->hasRefusal()) Raise(latest_->getRefusal());
    pieces_ = latest_->getPieces();
    next_ = 0;
  }

  Graph graph_;
  First first_;
  std::optional<capnp::Response<ReadResults>> latest_;
  std::deque<capnp::RemotePromise<ReadResults>> reads_;
  /// Points into `latest_`, or else into `first_`.
  capnp::List<rpc::AnswerPieces::Piece>::Reader pieces_;
  capnp::uint next_ = 0;
  /// The first piece of the current target, until it has been read.
  std::optional<Piece> unread_;
  bool continues_ = false;
};

}  // namespace

std::unique_ptr<AnswerReader> typed::AskInPieces(
    const Graph& graph, const Fill<rpc::Daemon::AnswerInPiecesParams>& fill) {
  Connection& connection = graph.handle().connection();
  rpc::Graph::Client capability = graph.handle().LoadedCapability();
  auto request = connection.Daemon().answerInPiecesRequest();
  request.setGraph(std::move(capability));
  fill(request);
  auto first = connection.Await(request.send());
  if (first.hasRefusal()) Raise(first.getRefusal());
  return std::make_unique<PieceReader>(graph, std::move(first));
}

}  // namespace phasor::client
