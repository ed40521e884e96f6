// Streams edit lines to the daemon. Whatever one read of the input completes goes out at once as
// one call, so a lone line is answered at once and a flood travels in bulk, several calls at a
// time.
#include <algorithm>
#include <array>
#include <boost/json/monotonic_resource.hpp>
#include <deque>
#include <iterator>

#include "protocol/client/client.h"
#include "protocol/client/graph_handle.h"
#include "protocol/client/json/edits.h"
#include "protocol/client/json/place.h"
#include "protocol/client/json/reflection.h"
#include "protocol/client/line_reader.h"
#include "text/json.h"

namespace phasor::client {
namespace {

/// Enough to keep the daemon busy while a disk sync is under way.
constexpr std::size_t kCallsInFlight = 16;
constexpr std::size_t kBytesInFlight = std::size_t{16} << 20;

struct Call {
  /// The lines that were refused here, and never sent.
  std::vector<LineAnswer> malformed;
  std::size_t bytes = 0;
  std::optional<capnp::Response<rpc::EditStream::SendResults>> response;
  std::optional<kj::ForkedPromise<void>> returned;
};

class EditStream {
 public:
  EditStream(GraphHandle& graph, InputFile& input, const EditOptions& options,
             const AnswerSink& sink)
      : input_(input),
        reader_(input, kMaxEditLineBytes),
        options_(options),
        sink_(sink),
        connection_(graph.connection()),
        answered_(options.after_line) {
    auto request = graph.Capability().editRequest();
    request.setKeepGoing(options.keep_going);
    request.setStreamId(id_);
    stream_ = request.send().getStream();
  }

  void Run() {
    Send({});  // So that an unknown graph is reported before any input comes.
    try {
      while (!refused_ && (WantsInput() || !calls_.empty())) Step();
    } catch (const Failure& failure) {
      if (failure.kind() != kNoDaemon && failure.kind() != kStorage) throw;
      if (reader_.bytes_read() == 0) throw;
      throw CutOff(failure, began_ ? std::format("{}@{}", id_, *began_) : id_, answered_);
    }
  }

 private:
  bool WantsInput() const { return !reader_.at_end() && !input_refused_; }

  void Step() {
    if (!calls_.empty() && calls_.front().response) return Deliver();
    const bool has_room = calls_.size() < kCallsInFlight && bytes_in_flight_ < kBytesInFlight;
    const bool may_read = WantsInput() && has_room;
    if (may_read && input_.IsReadable()) {
      if (const std::vector<InputLine> lines = reader_.Read(); !lines.empty()) Send(lines);
      if (const Progress& progress = connection_.options().progress) {
        progress("Editing", reader_.bytes_read(), input_.size().value_or(0));
      }
      return connection_.Poll();
    }
    auto news = calls_.empty() ? connection_.WhenLost() : calls_.front().returned->addBranch();
    if (may_read) news = news.exclusiveJoin(connection_.WhenReadable(input_.fd()));
    connection_.Await(std::move(news));
  }

  capnp::Orphan<capnp::List<rpc::Edit>> Read(std::string_view text, capnp::Orphanage orphanage) {
    if (text.empty()) {
      Fail(kTooLarge, "the line is longer than the limit of {} MiB; split it, or load a file",
           kMaxEditLineBytes >> 20);
    }
    json::monotonic_resource memory(scratch_.data(), scratch_.size());
    const json::value value = OrFail(parser_.Parse(text, &memory), kBadEdit);
    return ReadEdits(Place(value, kBadEdit), orphanage);
  }

  void Send(std::span<const InputLine> lines) {
    Call& call = calls_.emplace_back();
    for (const InputLine& line : lines) call.bytes += line.text.size();
    bytes_in_flight_ += call.bytes;
    // Cap'n Proto counts in words. A simple edit takes up to twice the bytes of its JSON.
    auto request = stream_.sendRequest(capnp::MessageSize{call.bytes / 4 + 8 * lines.size(), 0});
    const auto orphanage =
        capnp::Orphanage::getForMessageContaining(rpc::EditStream::SendParams::Builder(request));

    std::vector<std::pair<std::uint64_t, capnp::Orphan<capnp::List<rpc::Edit>>>> read;
    read.reserve(lines.size());
    for (const InputLine& line : lines) {
      if (line.number <= options_.after_line) continue;
      try {
        read.emplace_back(line.number, Read(line.text, orphanage));
      } catch (const Failure& failure) {
        call.malformed.push_back({line.number, 0, failure.kind(), failure.what()});
        input_refused_ = !options_.keep_going;
        if (input_refused_) break;
      }
    }
    auto wire = request.initLines(read.size());
    for (unsigned i = 0; i < wire.size(); ++i) {
      wire[i].setNumber(read[i].first);
      wire[i].adoptEdits(std::move(read[i].second));
    }
    call.returned =
        request.send().then([&call](auto&& response) { call.response = kj::mv(response); }).fork();
  }

  /// Hands on the answers of the oldest call, the daemon's and our own in line order.
  void Deliver() {
    Call& call = calls_.front();
    if (call.response->hasRefusal()) Raise(call.response->getRefusal());
    if (!began_) began_ = call.response->getRevisionBefore();
    std::vector<LineAnswer> answers;
    answers.reserve(call.response->getAnswers().size());
    for (const rpc::LineAnswer::Reader wire : call.response->getAnswers()) {
      LineAnswer& answer = answers.emplace_back(LineAnswer{wire.getLine(), wire.getRevision()});
      if (!wire.hasRefusal()) continue;
      answer.error = ViewOf(wire.getRefusal().getError());
      answer.message = ViewOf(wire.getRefusal().getMessage());
    }
    const auto own = answers.insert(answers.end(), call.malformed.begin(), call.malformed.end());
    std::ranges::inplace_merge(answers, own, {}, &LineAnswer::line);
    if (!options_.keep_going) {
      const auto first = std::ranges::find_if(answers, [](auto& a) { return !a.error.empty(); });
      refused_ = first != answers.end();
      if (refused_) answers.erase(std::next(first), answers.end());
    }
    bytes_in_flight_ -= call.bytes;
    calls_.pop_front();
    if (answers.empty()) return;
    answered_ = answers.back().line;
    sink_(answers);
  }

  InputFile& input_;
  LineReader reader_;
  const EditOptions& options_;
  const AnswerSink& sink_;
  Connection& connection_;
  const std::string id_ = UniqueToken();
  /// The revision before the first line.
  std::optional<std::uint64_t> began_;
  rpc::EditStream::Client stream_ = nullptr;

  JsonParser parser_;
  std::array<unsigned char, 4096> scratch_{};

  /// Oldest first. A deque never moves them, so their promises can refer to them.
  std::deque<Call> calls_;
  std::size_t bytes_in_flight_ = 0;
  std::uint64_t answered_;
  /// A malformed line ended the input, or a refusal ended the stream.
  bool input_refused_ = false;
  bool refused_ = false;
};

}  // namespace

void Graph::Edit(const std::string& path, const EditOptions& options, const AnswerSink& sink) {
  InputFile input(path);
  EditStream(*handle_, input, options, sink).Run();
}

}  // namespace phasor::client
