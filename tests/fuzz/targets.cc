#include "tests/fuzz/targets.h"

#include <capnp/message.h>
#include <capnp/serialize-packed.h>

#include <sstream>

#include "daemon/rpc/edit_decoder.h"
#include "engine/base/digest.h"
#include "engine/edit/backup.h"
#include "engine/edit/load.h"
#include "protocol/client/failure.h"
#include "protocol/client/json/edits.h"
#include "protocol/client/json/text.h"
#include "tests/fuzz/oracle.h"

namespace phasor::fuzz {
namespace {

using Call = rpc::EditStream::SendParams;
using Edits = capnp::Orphan<capnp::List<rpc::Edit>>;

/// A few packed bytes can stand for a message of any size.
constexpr capnp::ReaderOptions kSmallMessages{.traversalLimitInWords = 1 << 15};

Edits ReadLine(const client::json::value& line, capnp::Orphanage orphanage) {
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
  Result<LoadedGraph> loaded = LoadNew(input, {.skip_invalid_edges = input.size() % 2 == 0});
  if (loaded) Examine(loaded->engine);
  return loaded.has_value();
}

/// A backup without its checksum, which no mutation would get right.
bool RunBackup(std::string_view input) {
  Result<Engine> engine = ReadBackup(std::string(input) + Digest::Of(input).Hex());
  if (engine) Examine(*engine);
  return engine.has_value();
}

bool RunEditCall(std::string_view input) {
  Engine engine = ApplyCall(input);
  if (engine.revision() > 0) Examine(engine);
  return engine.revision() > 0;
}

/// Edit lines and signatures as users write them.
bool RunEditText(std::string_view input) {
  const std::string call = EncodeCall(input);
  return !call.empty() && RunEditCall(call);
}

constexpr Target kTargets[] = {{"model_file", RunModelFile, ModelFileSeeds},
                               {"edit_text", RunEditText, EditTextSeeds},
                               {"edit_call", RunEditCall, EditCallSeeds},
                               {"backup", RunBackup, BackupSeeds}};

}  // namespace

std::span<const Target> Targets() { return kTargets; }

Engine ApplyCall(std::string_view call) {
  Engine engine;
  EditDecoder decoder;
  try {
    kj::ArrayInputStream bytes(kj::arrayPtr(call.data(), call.size()).asBytes());
    capnp::PackedMessageReader message(bytes, kSmallMessages);
    for (const rpc::Line::Reader line : message.getRoot<Call>().getLines()) {
      if (const auto batch = decoder.Decode(line.getEdits())) ApplyOrLeaveAlone(engine, *batch);
    }
  } catch (const kj::Exception&) {  // The daemon refuses the call, and keeps the earlier lines.
  }
  return engine;
}

std::string EncodeCall(std::string_view text) {
  capnp::MallocMessageBuilder message;
  Call::Builder call = message.initRoot<Call>();
  client::JsonParser parser;
  std::vector<Edits> read;
  std::istringstream lines{std::string(text)};
  for (std::string line; std::getline(lines, line);) {
    try {
      read.push_back(ReadLine(parser.Parse(line, client::kBadEdit), message.getOrphanage()));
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
