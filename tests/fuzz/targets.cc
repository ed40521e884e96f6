#include "tests/fuzz/targets.h"

#include <capnp/message.h>
#include <capnp/serialize-packed.h>

#include <protozero/exception.hpp>
#include <sstream>

#include "daemon/rpc/edit_decoder.h"
#include "engine/base/digest.h"
#include "engine/load/backup.h"
#include "engine/load/load.h"
#include "protocol/client/failure.h"
#include "protocol/client/json/edits.h"
#include "protocol/client/json/place.h"
#include "protocol/client/text_decoder.h"
#include "storage/log.h"
#include "tests/fuzz/oracle.h"
#include "text/json.h"

namespace phasor::fuzz {
namespace {

using Call = rpc::EditStream::SendParams;
using Edits = capnp::Orphan<capnp::List<rpc::Edit>>;

/// A few packed bytes can stand for a message of any size.
constexpr capnp::ReaderOptions kSmallMessages{.traversalLimitInWords = 1 << 15};

Edits ReadLine(const json::value& line, capnp::Orphanage orphanage) {
  const client::Place root(line, client::kBadEdit);
  try {
    return client::ReadEdits(root, orphanage);
  } catch (const client::Failure&) {
    Edits edits = orphanage.newOrphan<capnp::List<rpc::Edit>>(1);
    client::ReadSignature(root, edits.get()[0].initDeclare());
    return edits;
  }
}

/// A GraphDef, MetaGraphDef or SavedModel, binary or text.
bool RunModelFile(std::string_view input) {
  Result<LoadedGraph> loaded =
      Attempt([&] { return LoadNew(input, {.skip_invalid_edges = input.size() % 2 == 0}); });
  if (loaded) Examine(loaded->engine);
  return loaded.has_value();
}

/// A backup without its checksum, which no mutation would get right.
bool RunBackup(std::string_view input) {
  Result<Engine> engine =
      Attempt([&] { return ReadBackup(std::string(input) + Digest::Of(input).Hex()); });
  if (engine) Examine(*engine);
  return engine.has_value();
}

/// One row of a stored graph's log, given a right checksum. Replay trusts the envelopes and values
/// in it, which were checked before they were logged, so only the graph itself is examined.
bool RunLogRecord(std::string_view input) {
  SQLite::Database database(":memory:", SQLite::OPEN_READWRITE);
  database.exec("CREATE TABLE log (id, revision, nodes, last, checksum, bytes)");
  SQLite::Statement insert(database, "INSERT INTO log VALUES (1, 0, 0, 1, ?, ?)");
  storage::Run(insert, {storage::Checksum({0, 1, 0, 0, 1}, input)}, input);

  Engine engine;
  storage::Head head;
  storage::Origins origins;
  try {
    storage::ReadLog(database, storage::kWholeLog, head, origins,
                     [&](std::string_view batch) { OrRefuse(engine.Apply(batch)); });
  } catch (const storage::Damaged&) {
    return false;
  } catch (const Refusal&) {
    return false;
  } catch (const protozero::exception&) {  // Opening the graph is refused for all three.
    return false;
  }
  OrRefuse(engine.CheckInvariants());
  return engine.revision() > 0;
}

std::string Decoded(std::string_view bytes, std::size_t piece_size) {
  client::TextDecoder decoder;
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); at += piece_size) {
    decoder.Append(bytes.substr(at, piece_size), text);
  }
  decoder.Append({}, text);
  return text;
}

bool RunEditCall(std::string_view input) {
  Engine engine = ApplyCall(input);
  if (engine.revision() > 0) Examine(engine);
  return engine.revision() > 0;
}

/// Edit lines and signatures as users write them.
bool RunEditText(std::string_view input) {
  const std::string text = Decoded(input, input.size());
  Require(Decoded(input, 1 + input.size() % 7) == text, "text depends on how it is cut up");
  const std::string call = EncodeCall(text);
  return !call.empty() && RunEditCall(call);
}

constexpr Target kTargets[] = {{"model_file", RunModelFile, ModelFileSeeds},
                               {"edit_text", RunEditText, EditTextSeeds},
                               {"edit_call", RunEditCall, EditCallSeeds},
                               {"backup", RunBackup, BackupSeeds},
                               {"log_record", RunLogRecord, LogRecordSeeds},
                               {"page_request", RunPageRequest, PageRequestSeeds},
                               {"checkpoint", RunCheckpoint, CheckpointSeeds}};

}  // namespace

std::span<const Target> Targets() { return kTargets; }

std::vector<std::string> DecodeCall(std::string_view call) {
  std::vector<std::string> batches;
  EditDecoder decoder;
  try {
    kj::ArrayInputStream bytes(kj::arrayPtr(call.data(), call.size()).asBytes());
    capnp::PackedMessageReader message(bytes, kSmallMessages);
    for (const rpc::Line::Reader line : message.getRoot<Call>().getLines()) {
      if (const auto batch = decoder.Decode(line.getEdits())) batches.emplace_back(*batch);
    }
  } catch (const kj::Exception&) {  // The daemon refuses the call, and keeps the earlier lines.
  }
  return batches;
}

Engine ApplyCall(std::string_view call) {
  Engine engine;
  for (const std::string& batch : DecodeCall(call)) ApplyOrLeaveAlone(engine, batch);
  return engine;
}

std::string EncodeCall(std::string_view text) {
  capnp::MallocMessageBuilder message;
  Call::Builder call = message.initRoot<Call>();
  JsonParser parser;
  std::vector<Edits> read;
  std::istringstream lines{std::string(text)};
  for (std::string line; std::getline(lines, line);) {
    try {
      read.push_back(
          ReadLine(client::OrFail(parser.Parse(line), client::kBadEdit), message.getOrphanage()));
    } catch (const client::Failure&) {  // As with --keep-going.
    }
  }
  if (read.empty()) return "";

  auto wire = call.initLines(read.size());
  for (capnp::uint i = 0; i < wire.size(); ++i) wire[i].adoptEdits(std::move(read[i]));
  kj::VectorOutputStream packed;
  capnp::writePackedMessage(packed, message);
  return {packed.getArray().begin(), packed.getArray().end()};
}

}  // namespace phasor::fuzz
