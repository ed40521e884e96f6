// Streams of edit lines.

#include <xxhash.h>

#include <array>
#include <atomic>
#include <charconv>

#include "daemon/rpc/edit_decoder.h"
#include "daemon/rpc/graph_service.h"
#include "engine/prefetch.h"

namespace phasor {
namespace {

constexpr capnp::uint kMaxLinesPerCall = 1 << 20;

/// A stream's id, which for `landed` may end with `@` and a revision before its first line.
struct StreamId {
  explicit StreamId(std::string_view text) {
    const std::size_t at = std::min(text.find('@'), text.size());
    number = XXH3_64bits(text.data(), at);
    if (at < text.size()) std::from_chars(text.data() + at + 1, text.data() + text.size(), began);
  }

  /// Stored, so it must never change.
  std::uint64_t number = 0;
  Revision began = 0;
};

std::uint64_t LastLanded(const storage::GraphFile& file, const StreamId& stream) {
  if (const std::optional<std::uint64_t> line = file.LastLine(stream.number)) return *line;
  // Its own line, and one of each stream that pushed it out, would each have made a revision.
  const Revision since = file.info().revision - std::min(stream.began, file.info().revision);
  if (!file.MayHaveForgotten() || since <= storage::kRememberedStreams) return 0;
  Refuse(ErrorKind::kConflict,
         "the graph remembers only the {} streams that wrote last, so it cannot tell how far this "
         "one got; look at the graph, or load it afresh",
         storage::kRememberedStreams);
}

using Lines = capnp::List<rpc::Line>::Reader;
using Batches = std::vector<Result<std::string>>;

Batches DecodeLines(EditDecoder& decoder, Lines lines) {
  if (lines.size() > kMaxLinesPerCall) {
    Refuse(ErrorKind::kTooLarge, "send up to {} lines a call", kMaxLinesPerCall);
  }
  Batches batches;
  batches.reserve(lines.size());
  for (const rpc::Line::Reader line : lines) batches.emplace_back(decoder.Decode(line.getEdits()));
  return batches;
}

void PrefetchFrom(const Engine& engine, std::span<const Result<std::string>> batches) {
  std::array<std::string_view, kLookAhead> next;
  for (std::size_t i = 0; i < std::min(next.size(), batches.size()); ++i) {
    if (batches[i]) next[i] = *batches[i];
  }
  Prefetch(engine.state(), next);
}

class EditStreamService final : public rpc::EditStream::Server {
 public:
  EditStreamService(GraphAccess graph, bool keep_going, capnp::Text::Reader id)
      : graph_(std::move(graph)), keep_going_(keep_going) {
    if (id.size() > 0) number_ = StreamId(View(id)).number;
  }

 private:
  kj::Promise<void> send(SendContext context) override {
    const auto params = context.getParams();
    auto results = context.getResults();
    return graph_.Submit({.pace = Pace::kBrief,
                          .work = [=, this](Workspace& graph) { Run(graph, params, results); },
                          .done =
                              [=, this](const Result<void>& result) {
                                if (!failure_ && !result) {
                                  failure_ = result.error();
                                  failed_ = true;
                                }
                                if (failure_) RefuseCall(context, *failure_);
                              }});
  }

  void Run(Workspace& graph, SendParams::Reader params, SendResults::Builder results) {
    // If this throws, `stopped_` stays set, since the next call may run before `done` learns of the
    // failure.
    if (failed_ || std::exchange(stopped_, true)) return;
    graph.RequireSameGraph(identity_);
    results.setRevisionBefore(graph.engine().revision());
    const Lines lines = params.getLines();
    Batches batches = DecodeLines(decoder_, lines);
    auto answers = results.initAnswers(lines.size());
    for (capnp::uint i = 0; i < lines.size(); ++i) {
      if (i % kLookAhead == 0 && lines.size() > 1)
        PrefetchFrom(graph.engine(), std::span(batches).subspan(i));
      if (ApplyLine(graph, lines[i].getNumber(), std::move(batches[i]), answers[i]) ||
          keep_going_) {
        continue;
      }
      auto answered = results.disownAnswers();
      answered.truncate(i + 1);
      return results.adoptAnswers(kj::mv(answered));
    }
    stopped_ = false;
  }

  bool ApplyLine(Workspace& graph, std::uint64_t line, Result<std::string> batch,
                 rpc::LineAnswer::Builder answer) {
    const std::uint64_t changes = graph.changes();
    const Result<Revision> revision =
        batch.and_then([&](std::string& bytes) { return graph.Apply(std::move(bytes)); });
    if (number_ && graph.changes() != changes) {
      graph.Record(storage::Origin{*number_, line});
    }
    answer.setLine(line);
    answer.setRevision(graph.engine().revision());
    if (!revision) Fill(answer.initRefusal(), revision.error());
    return revision.has_value();
  }

  GraphAccess graph_;
  const bool keep_going_;
  std::optional<std::uint64_t> number_;
  /// Used only on the loop thread. Workers read `failed_` instead.
  std::optional<Error> failure_;
  std::atomic<bool> failed_ = false;
  /// These belong to the task that holds the graph.
  bool stopped_ = false;
  EditDecoder decoder_;
  std::optional<std::uint64_t> identity_;
};

}  // namespace

kj::Promise<void> GraphService::edit(EditContext context) {
  const auto params = context.getParams();
  context.getResults().setStream(
      kj::heap<EditStreamService>(graph_, params.getKeepGoing(), params.getStreamId()));
  return kj::READY_NOW;
}

kj::Promise<void> GraphService::landed(LandedContext context) {
  return graph_.Serve(context, graph_.Question(Pace::kAlone),
                      [](Workspace& graph, auto params, auto results) {
                        const storage::GraphFile* file = graph.file();
                        if (file == nullptr)
                          Refuse(ErrorKind::kUsage, "only a named graph remembers its streams");
                        results.setLine(LastLanded(*file, StreamId(View(params.getStreamId()))));
                      });
}

}  // namespace phasor
