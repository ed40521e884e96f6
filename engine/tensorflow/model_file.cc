#include "engine/tensorflow/model_file.h"

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <format>
#include <set>

#include "engine/base/limits.h"
#include "engine/base/memory.h"
#include "engine/tensorflow/canonical.h"
#include "engine/tensorflow/detect.h"
#include "engine/tensorflow/fields.h"
#include "engine/tensorflow/mentions.h"
#include "engine/tensorflow/model_edits.h"
#include "engine/tensorflow/signature_def.h"
#include "engine/tensorflow/text_reader.h"
#include "text/format.h"

namespace phasor::tf {
namespace {

using Pieces = std::vector<std::string_view>;

/// Counts before anything is kept, so that a refusal takes no memory.
void CheckCount(std::string_view message, std::uint32_t number, std::size_t count) {
  constexpr std::size_t kSmallestField = 2;
  if (count + message.size() / kSmallestField <= kMaxVertices) return;
  for (const wire::Field& field : wire::Fields(message)) {
    if (field.IsBytes(number) && ++count > kMaxVertices) {
      Refuse(ErrorKind::kTooLarge, "the file has more than {} nodes or functions; split the graph",
             kMaxVertices);
    }
  }
}

/// Adds the contents of each field `number` to `taken`, and every other field whole to `rest`.
void Separate(std::string_view message, std::uint32_t number, Pieces& taken, Pieces& rest) {
  CheckCount(message, number, taken.size());
  for (const wire::Field& field : wire::Fields(message)) {
    // Each field's length says where the next begins, so the processor cannot prefetch by itself.
    for (std::size_t ahead = 2048; ahead < 2048 + 256; ahead += 64) {
      PrefetchLine(field.raw.data() + ahead);
    }
    if (field.IsBytes(number)) {
      taken.push_back(field.bytes);
    } else if (rest.empty() || !wire::Extend(rest.back(), field.raw)) {
      rest.push_back(field.raw);
    }
  }
}

/// A message may come in several pieces, which protobuf merges.
void ReadGraph(const Pieces& graph, ModelFile& file) {
  Pieces others;
  // Reserves for small nodes, since pages that are never written cost nothing.
  constexpr std::size_t kSmallNode = 48;
  ReserveHuge(file.nodes, graph.front().size() / kSmallNode);
  for (const std::string_view piece : graph) Separate(piece, GraphField::kNode, file.nodes, others);
  Pieces libraries;
  Pieces rest;
  for (const std::string_view field : others)
    Separate(field, GraphField::kLibrary, libraries, rest);
  Pieces library_rest;
  for (const std::string_view library : libraries) {
    Separate(library, LibraryField::kFunction, file.functions, library_rest);
  }

  // The library is recorded only if it is empty, or holds more than functions.
  std::string library;
  if (!library_rest.empty() || (!libraries.empty() && file.functions.empty())) {
    const MessageType& type = *TypeOf(Message::kGraphDef).fields[GraphField::kLibrary].message;
    wire::AppendBytesField(GraphField::kLibrary, CanonicalMerge(type, library_rest), library);
    rest.push_back(library);
  }
  file.envelope.graph_rest = CanonicalMerge(TypeOf(Message::kGraphDef), rest);
}

void ReadMetaGraph(std::string_view meta_graph, ModelFile& file) {
  Pieces graph;
  Pieces rest;
  Separate(meta_graph, MetaGraphField::kGraph, graph, rest);
  if (graph.empty()) {
    Refuse(ErrorKind::kBadFile,
           "the MetaGraphDef holds no graph, so it may be truncated; copy or save it again");
  }
  ReadGraph(graph, file);
  file.envelope.meta_graph_rest = CanonicalMerge(TypeOf(Message::kMetaGraphDef), rest);
}

std::size_t ChooseMetaGraph(const Pieces& meta_graphs, const std::vector<std::string>& tags) {
  const auto wanted =
      tags.empty() ? std::set<std::string>{"serve"} : std::set(tags.begin(), tags.end());
  std::vector<std::size_t> supersets;
  std::vector<std::string> choices;
  for (std::size_t i = 0; i < meta_graphs.size(); ++i) {
    const std::vector<std::string> listed = Tags(meta_graphs[i]);
    const std::set<std::string> own(listed.begin(), listed.end());
    if (own == wanted) return i;
    if (std::ranges::includes(own, wanted)) supersets.push_back(i);
    choices.push_back(own.empty() ? "(no tags)" : std::format("'{}'", Join(listed, ",")));
  }
  if (tags.empty()) return supersets.empty() ? 0 : supersets.front();
  if (supersets.size() == 1) return supersets.front();
  Refuse(ErrorKind::kBadFile,
         "no meta graph has just the tags '{}'; leave out --tags, or give it one of: {}",
         Join(tags, ","), Join(choices, ", "));
}

void ReadSavedModel(std::string_view saved_model, const ModelChoice& choice, ModelFile& file) {
  Pieces meta_graphs;
  Pieces rest;
  Separate(saved_model, SavedModelField::kMetaGraph, meta_graphs, rest);
  if (meta_graphs.empty()) {
    Refuse(ErrorKind::kBadFile,
           "the file holds no meta graph: it is truncated, or not a SavedModel; give the "
           "saved_model.pb of a complete export");
  }
  const std::size_t chosen = ChooseMetaGraph(meta_graphs, choice.tags);
  ReadMetaGraph(meta_graphs[chosen], file);

  rest.clear();
  std::size_t index = 0;
  for (const wire::Field& field : wire::Fields(saved_model)) {
    if (!field.IsBytes(SavedModelField::kMetaGraph) || index++ != chosen) rest.push_back(field.raw);
  }
  file.envelope.saved_model_rest = CanonicalMerge(TypeOf(Message::kSavedModel), rest);
  file.envelope.meta_graph_index = static_cast<std::uint32_t>(chosen);
}

ModelFile ReadMessage(Message type, std::string_view bytes, const ModelChoice& choice) {
  ModelFile file;
  if (type == Message::kSavedModel) {
    file.envelope.container = Container::kSavedModel;
    ReadSavedModel(bytes, choice, file);
  } else if (type == Message::kMetaGraphDef) {
    file.envelope.container = Container::kMetaGraphDef;
    ChooseMetaGraph({bytes}, choice.tags);
    ReadMetaGraph(bytes, file);
  } else {
    if (!choice.tags.empty()) {
      Refuse(ErrorKind::kBadFile, "the file is a GraphDef, which has no tags; leave out --tags");
    }
    ReadGraph({bytes}, file);
  }
  file.signature = ChooseSignature(file.envelope.meta_graph_rest, choice.signature_key);
  if (HasObjectGraph(file.envelope.meta_graph_rest)) {
    for (const std::string_view node : file.nodes) file.envelope.saved_nodes += DigestNode(node);
  }
  return file;
}

[[noreturn]] void RefuseDamaged(Message type, std::string_view bytes,
                                const wire::Malformed& damage) {
  std::string_view rest = bytes;
  wire::Field last;
  wire::Step step = wire::Step::kField;
  while (step == wire::Step::kField) step = wire::TakeField(rest, last);
  if (step == wire::Step::kTruncated) {
    Refuse(ErrorKind::kBadFile,
           "the file is truncated: it ends after {} bytes, inside the field that begins at byte "
           "{}; copy or download it again",
           bytes.size(), last.raw.data() - bytes.data());
  }
  // Damage in an asset's entry has no offset in the file, since that entry is read from a copy.
  const std::less<> before;
  if (before(damage.where(), bytes.data()) || before(&bytes.back(), damage.where())) throw damage;
  Refuse(ErrorKind::kBadFile, "this {} is damaged at byte {}: {}; copy or save it again",
         TypeOf(type).name, damage.where() - bytes.data(), damage.problem());
}

ModelFile ReadText(std::string_view text, const ModelChoice& choice) {
  Converted converted = ConvertText(text);
  auto bytes = std::make_shared<const std::string>(std::move(converted.bytes));
  ModelFile file = ReadMessage(converted.type, *bytes, choice);
  file.converted = std::move(bytes);
  return file;
}

ModelFile ReadAnyForm(std::string_view bytes, const ModelChoice& choice) {
  if (bytes.empty()) {
    Refuse(ErrorKind::kBadFile, "the file is empty; check that it was saved or copied completely");
  }
  if (LooksLikeText(bytes)) return ReadText(bytes, choice);
  if (const std::optional<Message> type = GuessBinaryMessage(bytes)) {
    try {
      return ReadMessage(*type, bytes, choice);
    } catch (const wire::Malformed& damage) {
      RefuseDamaged(*type, bytes, damage);
    }
  }
  // Text can hold a control character too, in a comment or a string.
  if (BeginsAsTextGraph(bytes)) return ReadText(bytes, choice);
  Refuse(ErrorKind::kBadFile,
         "this is not a GraphDef, MetaGraphDef or SavedModel, unless one that is truncated or "
         "damaged at its very start; if it is a checkpoint's data, give the .meta file beside it "
         "or the SavedModel's folder");
}

/// Drops a byte-order mark. The text behind that of UTF-16 is converted, into `scratch`.
std::string_view WithoutByteOrderMark(std::string_view bytes, std::string& scratch) {
  if (bytes.starts_with("\xEF\xBB\xBF")) return bytes.substr(3);
  const bool big_endian = bytes.starts_with("\xFE\xFF");
  if (!big_endian && !bytes.starts_with("\xFF\xFE")) return bytes;
  std::u16string units;
  for (std::size_t i = 2; i + 1 < bytes.size(); i += 2) {
    const auto first = static_cast<std::uint8_t>(bytes[i]);
    const auto second = static_cast<std::uint8_t>(bytes[i + 1]);
    units.push_back(static_cast<char16_t>(big_endian ? first << 8 | second : second << 8 | first));
  }
  scratch = boost::locale::conv::utf_to_utf<char>(units);
  return LooksLikeText(scratch) ? std::string_view(scratch) : bytes;
}

}  // namespace

Result<ModelFile> ReadModelFile(std::string_view bytes, const ModelChoice& choice) {
  if (bytes.size() > kMaxFileBytes) {
    return std::unexpected(
        Error{ErrorKind::kTooLarge,
              "the file is over 2 GiB, the most that protobuf can hold; keep the "
              "weights in variables, outside the graph"});
  }
  std::string scratch;
  bytes = WithoutByteOrderMark(bytes, scratch);
  Result<ModelFile> file = Attempt([&] { return ReadAnyForm(bytes, choice); });
  // Asked last, since a sound graph can hold another format's magic number in a name or a weight.
  if (!file) {
    if (const auto explanation = ExplainForeignFile(bytes)) {
      return std::unexpected(Error{ErrorKind::kBadFile, std::string(*explanation)});
    }
  }
  return file;
}

}  // namespace phasor::tf
