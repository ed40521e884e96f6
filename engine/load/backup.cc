// A backup is its heading, a protobuf message, and the 128-bit XXH3 of both, in hex.
#include "engine/load/backup.h"

#include "engine/base/limits.h"
#include "engine/graph/names.h"
#include "engine/graph/node_writer.h"
#include "engine/progress.h"
#include "engine/questions/describe.h"
#include "engine/tensorflow/canonical.h"
#include "engine/tensorflow/weight_table.h"
#include "engine/tensorflow/wire.h"
#include "engine/transaction.h"

namespace phasor {
namespace {

namespace wire = tf::wire;

constexpr std::string_view kHeading = "Phasor backup 1\n";
constexpr std::string_view kAnyHeading = "Phasor backup ";
constexpr std::size_t kChecksumBytes = 32;
/// No graph counts this high, so a counter that starts below it never wraps.
constexpr std::uint64_t kMaxCount = std::uint64_t{1} << 60;

/// This enum and the next are a stored format: never renumber them.
enum Field : std::uint32_t {
  kRevision = 1,
  kEnvelope,
  kFunction,
  /// The last id given out so far. A node gets the next.
  kLastId,
  kNode,
  kFunctionGraph,
  kSignaturePinned,
  kEntry = static_cast<std::uint32_t>(EditTag::kDeclare),
  kResult,
  kStale,
};

enum ResultField : std::uint32_t {
  kKeyHigh = 1,
  kKeyLow,
  kTokenHigh,
  kTokenLow,
  kUsed,
  kResultValue,
  kOrigin
};

void WriteGraph(const Engine& engine, std::string& out) {
  const Graph& graph = engine.state().graph;
  wire::AppendVarintField(kRevision, engine.revision(), out);
  wire::AppendBytesField(kEnvelope, graph.envelope().Encode(), out);
  std::uint64_t last_id = 0;
  NodeWriter(graph).WriteAll([&](VertexId node, std::string_view node_def) {
    if (graph[node].serial != ++last_id) {
      last_id = graph[node].serial;
      wire::AppendVarintField(kLastId, last_id - 1, out);
    }
    wire::AppendBytesField(kNode, node_def, out);
  });
  wire::AppendVarintField(kLastId, graph.last_serial(), out);
  for (const VertexId id : graph.All(VertexKind::kFunction)) {
    wire::AppendBytesField(kFunction, graph.Text(id), out);
  }
  wire::AppendVarintField(kFunctionGraph, graph.settings().function_graph, out);
  wire::AppendVarintField(kSignaturePinned, graph.settings().signature_pinned, out);
  const Signature signature = GetSignature(engine);
  const SignatureEditor& editor = engine.state().signature;
  for (Entry& entry : EntriesOf(signature)) {
    entry.source = SourceOf(graph[editor.Find(entry.kind, entry.name)]);
    Encode(EditTag::kDeclare, entry, out);
  }
  for (const Entry& entry : editor.absent().List()) Encode(EditTag::kDeclare, entry, out);
}

void WriteProgress(EngineState& state, std::string& out) {
  Settle(state);
  for (const Digest& key : state.ledger.Keys()) {
    const Ledger::Outcome& outcome = *state.ledger.Find(key);
    std::string result;
    wire::AppendVarintField(kKeyHigh, key.high, result);
    wire::AppendVarintField(kKeyLow, key.low, result);
    wire::AppendVarintField(kTokenHigh, outcome.token.high, result);
    wire::AppendVarintField(kTokenLow, outcome.token.low, result);
    wire::AppendVarintField(kUsed, outcome.used, result);
    wire::AppendBytesField(kResultValue, outcome.value, result);
    wire::AppendVarintField(kOrigin, outcome.origin, result);
    wire::AppendBytesField(kResult, result, out);
  }
  for (const VertexId id : state.graph.All(VertexKind::kReplacement)) {
    if (state.ledger.IsStale(id)) wire::AppendBytesField(kStale, NameOf(state.graph, id), out);
  }
}

std::string_view CheckedMessage(std::string_view file) {
  if (file.empty()) Refuse(ErrorKind::kBadFile, "the backup is empty; make it again");
  if (!file.starts_with(kAnyHeading)) {
    Refuse(ErrorKind::kBadFile,
           "this is not a file that `phasor backup` wrote; `phasor load` reads TensorFlow's files");
  }
  const std::string_view covered = file.substr(0, file.size() - kChecksumBytes);
  if (file.size() < kHeading.size() + kChecksumBytes ||
      !file.ends_with(Digest::Of(covered).Hex())) {
    Refuse(ErrorKind::kBadFile, "the backup is truncated or damaged; copy or make it again");
  }
  if (!file.starts_with(kHeading)) {
    Refuse(ErrorKind::kBadFile, "the backup comes from a newer Phasor; upgrade");
  }
  return covered.substr(kHeading.size());
}

void Require(bool holds, std::string_view fault) {
  if (!holds) Refuse(ErrorKind::kBadFile, "{}", fault);
}

std::uint64_t ReadCount(const wire::Field& field) {
  Require(field.varint < kMaxCount, "a revision or an id is out of range");
  return field.varint;
}

std::string ReadEnvelope(std::string_view bytes) {
  tf::Envelope envelope = tf::Envelope::Decode(bytes);
  Require(envelope.container <= tf::Container::kSavedModel, "its file format is unknown");
  envelope.graph_rest = tf::Canonical(tf::Message::kGraphDef, envelope.graph_rest);
  envelope.meta_graph_rest = tf::Canonical(tf::Message::kMetaGraphDef, envelope.meta_graph_rest);
  envelope.saved_model_rest = tf::Canonical(tf::Message::kSavedModel, envelope.saved_model_rest);
  envelope.weights = tf::WeightTable::Decode(envelope.weights).Encode();
  return envelope.Encode();
}

Entry ReadEntry(const wire::Field& field) {
  protozero::pbf_reader reader(field.raw.data(), field.raw.size());
  Require(field.IsBytes(kEntry) && reader.next(), "a signature entry is malformed");
  return DecodeEntry(reader);
}

void ReadResult(Ledger& ledger, std::string_view result) {
  const auto number = [&](ResultField field) {
    return wire::FindVarint(result, field).value_or(0);
  };
  ledger.Adopt({number(kKeyHigh), number(kKeyLow)},
               {.value = std::string(wire::BytesOf(result, kResultValue)),
                .token = {number(kTokenHigh), number(kTokenLow)},
                .used = number(kUsed),
                .origin = number(kOrigin)});
}

void Rebuild(EngineState& state, std::string_view message) {
  Graph& graph = state.graph;
  std::vector<std::string_view> stale;
  Transaction transaction(state, ErrorKind::kBadFile);
  for (const wire::Field& field : wire::Fields(message)) {
    switch (field.number) {
      case kRevision:
        graph.EditSettings().revision = ReadCount(field);
        break;
      case kEnvelope:
        graph.SetEnvelope(ReadEnvelope(field.bytes));
        break;
      case kFunction:
        state.nodes.PutFunction(field.bytes);
        break;
      case kLastId:
        graph.SkipSerials(ReadCount(field));
        break;
      case kNode:
        state.nodes.Put(field.bytes);
        break;
      case kFunctionGraph:
        state.signature.SetFunctionGraph(field.varint != 0);
        break;
      case kSignaturePinned:
        graph.EditSettings().signature_pinned = field.varint != 0 ? 1 : 0;
        break;
      case kEntry:
        state.signature.Declare(ReadEntry(field));
        break;
      case kResult:
        ReadResult(state.ledger, field.bytes);
        break;
      default:
        Require(field.number == kStale, "it has an unknown field");
        stale.push_back(field.bytes);
    }
  }
  transaction.Commit();

  // A stale replacement is one that is marked as replaced, but has no result under its key.
  for (const std::string_view tensor : stale) {
    const VertexId id = state.signature.Find(VertexKind::kReplacement, tensor);
    Require(id != VertexId::kNone, "a stale tensor is not a replacement");
    state.ledger.SetReplaced(id, true);
    state.ledger.SetReplaced(id, false);
  }
}

}  // namespace

std::string WriteBackup(Engine& engine) {
  std::string file(kHeading);
  WriteGraph(engine, file);
  WriteProgress(engine.state(), file);
  if (file.size() + kChecksumBytes > kMaxFileBytes) {
    Refuse(ErrorKind::kTooLarge,
           "a backup may have 2 GiB; stop the daemon, and copy the graph's database instead");
  }
  file += Digest::Of(file).Hex();
  return file;
}

Engine ReadBackup(std::string_view file) {
  const std::string_view message = CheckedMessage(file);
  const auto refuse = [](const std::exception& cause) {
    Refuse(ErrorKind::kBadFile, "the backup holds no valid graph: {}", cause.what());
  };
  Engine engine;
  try {
    Rebuild(engine.state(), message);
  } catch (const Refusal& refusal) {
    refuse(refusal);
  } catch (const protozero::exception& malformed) {
    refuse(malformed);
  }
  return engine;
}

}  // namespace phasor
