#include "engine/tensorflow/detect.h"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/predicate.hpp>

#include "engine/base/limits.h"
#include "engine/tensorflow/canonical.h"
#include "engine/tensorflow/fields.h"
#include "engine/tensorflow/function_def.h"
#include "engine/tensorflow/schema.h"

namespace phasor::tf {
namespace {

using namespace std::string_view_literals;

constexpr int kFieldsPerMessage = 64;

/// How well the start of some bytes fits a message type. The three containers use the same field
/// numbers, so they differ only a few levels down, where one has a string and another a message.
class Fit {
 public:
  Fit(const MessageType& type, std::string_view bytes) { Sample(type, bytes, 0, true); }

  int Score() const { return known_ - unknown_ - 2 * wrong_; }
  bool Plausible() const { return Score() > 0 || (wrong_ == 0 && known_ > 0); }

 private:
  static constexpr int kDepth = 6;
  static constexpr int kRepeatsPerField = 2;

  /// `open_ended` bytes run to the end of the file, so their last field may be cut short.
  void Sample(const MessageType& type, std::string_view bytes, int depth, bool open_ended) {
    std::vector<int> repeats(type.fields.size());
    wire::Field field;
    for (int i = 0; i < kFieldsPerMessage; ++i) {
      const wire::Step step = wire::TakeField(bytes, field);
      if (step == wire::Step::kEnd) return;
      const bool cut = step == wire::Step::kTruncated;
      if (step == wire::Step::kInvalid || (cut && !open_ended)) {
        ++wrong_;
        return;
      }
      if (const FieldType* known = type.Find(field); known == nullptr) {
        const bool declared =
            field.number < type.fields.size() && !type.fields[field.number].name.empty();
        ++(declared ? wrong_ : unknown_);
      } else if (repeats[field.number]++ < kRepeatsPerField) {
        SampleValue(*known, field.bytes, depth, cut);
      }
      if (cut) return;
    }
  }

  void SampleValue(const FieldType& type, std::string_view bytes, int depth, bool cut) {
    if (type.kind == FieldType::Kind::kString && !LooksLikeText(bytes)) {
      ++wrong_;
      return;
    }
    // Any bytes at all can pass for the start of a long field.
    if (!cut || type.kind == FieldType::Kind::kString) ++known_;
    if (type.message != nullptr && depth < kDepth) Sample(*type.message, bytes, depth + 1, cut);
  }

  int known_ = 0;
  int unknown_ = 0;
  int wrong_ = 0;
};

bool IsWholeNode(std::string_view bytes) {
  std::string scratch;
  const std::string_view node = Canonical(TypeOf(Message::kNodeDef), bytes, scratch);
  return !wire::BytesOf(node, NodeField::kName).empty() &&
         !wire::BytesOf(node, NodeField::kOp).empty();
}

/// For the GraphDefs that Fit misjudges: those whose names hold control characters, or that are
/// mostly unknown fields. Where they have a function, the other two containers have a node or a
/// meta graph's information, and neither begins with a string that reads as a named signature.
bool IsGraphDefAfterAll(std::string_view bytes) {
  const Result<bool> verdict = Attempt([&] {
    std::string_view first_node;
    for (int seen = 0; const wire::Field& field : wire::Fields(bytes)) {
      if (field.IsBytes(GraphField::kNode) && first_node.empty()) first_node = field.bytes;
      if (field.IsBytes(GraphField::kLibrary)) {
        const auto function = wire::FindBytes(field.bytes, LibraryField::kFunction);
        if (function) return !FunctionName(*function).empty();
      }
      if (++seen == kFieldsPerMessage) break;
    }
    return IsWholeNode(first_node);
  });
  return verdict.value_or(false);
}

/// A ModelProto has its IR version in field 1, strings and a model version, then its graph.
bool IsOnnx(std::string_view bytes) {
  constexpr std::uint32_t kModelVersion = 5;
  constexpr std::uint32_t kGraph = 7;
  wire::Field field;
  if (wire::TakeField(bytes, field) != wire::Step::kField || !field.IsVarint(1)) return false;
  for (std::uint32_t last = 1; last < kGraph; last = field.number) {
    const wire::Step step = wire::TakeField(bytes, field);
    if (field.IsBytes(kGraph)) return true;
    const bool fits = field.IsVarint(kModelVersion) || field.type == wire::Type::length_delimited;
    if (step != wire::Step::kField || !fits || field.number <= last) break;
  }
  return false;
}

struct Magic {
  std::string_view prefix;
  std::string_view explanation;
};

constexpr std::string_view kCheckpoint =
    "this is part of a checkpoint, which holds variables' values and no graph; give the .meta file "
    "or graph.pbtxt beside it, or the SavedModel's folder";
constexpr std::string_view kPickle =
    "this is a Python pickle or a PyTorch model, not a TensorFlow graph; give a GraphDef, "
    "MetaGraphDef or SavedModel";

constexpr std::array kMagics = {
    Magic{"version https://git-lfs",
          "this is a Git LFS pointer, not the file that it stands for; run `git lfs pull` to "
          "fetch that"},
    Magic{"/annex/objects/",
          "this is a git-annex pointer, not the file that it stands for; run `git annex get`"},
    Magic{"model_checkpoint_path", kCheckpoint},
    Magic{"all_model_checkpoint_paths", kCheckpoint},
    Magic{"ir_version", "this is an ONNX model in text form; give the TensorFlow graph instead"},
    Magic{"\x89HDF\r\n",
          "this is a Keras HDF5 (.h5) file, which holds no graph; load it in Keras, call "
          "model.export(FOLDER), and give that folder"},
    Magic{"\x1F\x8B", "this is a gzip file; unpack it with gunzip or tar, and give what it holds"},
    Magic{"\x28\xB5\x2F\xFD", "this is a zstd file; unpack it, and give what it holds"},
    Magic{"\xFD\x37zXZ", "this is an xz file; unpack it, and give what it holds"},
    Magic{"BZh", "this is a bzip2 file; unpack it, and give what it holds"},
    Magic{"\x80\x02", kPickle},
    Magic{"\x80\x03", kPickle},
    Magic{"\x80\x04", kPickle},
    Magic{"\x80\x05", kPickle},
};

}  // namespace

bool LooksLikeText(std::string_view bytes) {
  // Long enough to pass the longest name and reach the tag of the first node's op.
  return std::ranges::none_of(bytes.substr(0, 2 * kMaxNameBytes), [](unsigned char c) {
    return c < ' ' && c != '\t' && c != '\n' && c != '\r';
  });
}

std::optional<Message> GuessBinaryMessage(std::string_view bytes) {
  std::optional<Message> best;
  int best_score = 0;
  for (const Message type : {Message::kGraphDef, Message::kMetaGraphDef, Message::kSavedModel}) {
    const Fit fit(TypeOf(type), bytes);
    if (fit.Plausible() && (!best || fit.Score() > best_score)) {
      best = type;
      best_score = fit.Score();
    }
  }
  return best == Message::kGraphDef || IsGraphDefAfterAll(bytes) ? Message::kGraphDef : best;
}

std::optional<std::string_view> ExplainForeignFile(std::string_view bytes) {
  for (const Magic& magic : kMagics) {
    if (bytes.starts_with(magic.prefix)) return magic.explanation;
  }
  const std::string_view head = bytes.substr(0, 4096);
  const auto head_has = [&](std::string_view text) { return head.find(text) != head.npos; };
  const auto has_at = [&](std::size_t offset, std::string_view text) {
    return head.size() > offset && head.substr(offset).starts_with(text);
  };

  if (head.starts_with("PK\x03\x04")) {
    if (head_has("data.pkl")) return kPickle;
    if (head_has("metadata.json") || head_has("config.json")) {
      return "this is a Keras (.keras) zip archive, which holds no graph; load it in Keras, call "
             "model.export(FOLDER), and give that folder";
    }
    return "this is a zip archive; unpack it and give what it holds, or, if it is a Keras model, "
           "call model.export(FOLDER) and give that folder";
  }
  if (has_at(4, "TFL3")) {
    return "this is a TensorFlow Lite (TFLite) model; give the SavedModel or GraphDef that it was "
           "converted from";
  }
  if (has_at(257, "ustar")) return "this is a tar archive; unpack it, and give what it holds";
  if (bytes.ends_with("\x57\xFB\x80\x8B\x24\x75\x47\xDB"sv)) return kCheckpoint;
  if (IsOnnx(bytes)) {
    return "this is an ONNX model; give the TensorFlow graph that it was converted from, or "
           "convert it to a SavedModel";
  }
  if (head_has("_tf_keras_") && head.find("\x1A\x04root") < 8) {
    return "this is a SavedModel's Keras metadata; give the saved_model.pb beside it, or the "
           "folder";
  }
  if (has_at(12, "\x09") && head_has("brain.Event:")) {
    return "this is a TensorBoard event file; give the graph.pbtxt or .meta file of that run";
  }
  const std::string_view text =
      head.substr(std::min(head.find_first_not_of(" \t\r\n"), head.size()));
  if (text.starts_with('<') &&
      (boost::icontains(text, "<html") || boost::icontains(text, "<!doctype"))) {
    return "this is an HTML page, probably saved in place of a download; fetch the raw file";
  }
  if (text.starts_with('{') && head_has("\"modelTopology\"")) {
    return "this is a TensorFlow.js model; give the SavedModel that it was converted from";
  }
  if (text.starts_with('{') && head_has("\"class_name\"")) {
    return "this is a Keras configuration, which holds no graph; build the model in Keras, call "
           "model.export(FOLDER), and give that folder";
  }
  if (text.starts_with('{') && !head_has("\"node\"") &&
      (head_has("\"inputs\"") || head_has("\"outputs\"") || head_has("\"replacements\""))) {
    return "this looks like a signature, with inputs and outputs but no graph; give the graph, and "
           "this file with --signature";
  }
  return std::nullopt;
}

}  // namespace phasor::tf
