#include "daemon/rpc/edit_decoder.h"

#include <algorithm>

#include "daemon/rpc/value_text.h"
#include "daemon/rpc/wire.h"
#include "engine/tensorflow/text_forms.h"

namespace phasor {
namespace {

constexpr std::size_t kMaxConvertedBytes = std::size_t{1} << 20;
/// Roughly what an entry of a hash map costs besides its text.
constexpr std::size_t kEntryBytes = 128;

std::string ReadMessage(tf::Message type, rpc::Message::Reader message) {
  return message.isJson() ? OrRefuse(tf::FromJson(type, View(message.getJson())))
                          : std::string(View(message.getBytes()));
}

Retraction ReadRetraction(rpc::Retraction::Reader from) {
  return {.inputs = Copy(from.getInputs()),
          .outputs = Copy(from.getOutputs()),
          .replacements = Copy(from.getReplacements()),
          .table_initializers = Copy(from.getTableInitializers()),
          .captures = Copy(from.getCaptures()),
          .digests = Copy(from.getDigests()),
          .function_graph = from.getFunctionGraph()};
}

std::optional<std::uint32_t> ReadSlot(std::int32_t slot) {
  if (slot < -1) Refuse(ErrorKind::kBadEdit, "there is no slot {}; slots count from 0", slot);
  return slot == -1 ? std::nullopt : std::optional<std::uint32_t>(slot);
}

}  // namespace

Replace ReadReplace(rpc::Replace::Reader from) {
  const std::string_view value = View(from.getValue());
  return {.targets = Copy(from.getTargets()),
          .value = value.empty() ? "" : NormalizeValue(value),
          .key = Copy(from.getKey()),
          .force = from.getForce()};
}

Result<std::string_view> EditDecoder::Decode(capnp::List<rpc::Edit>::Reader edits) {
  batch_.clear();
  try {
    for (const rpc::Edit::Reader edit : edits) Add(edit);
    return batch_.bytes();
  } catch (const Refusal& refusal) {
    Error error = refusal.error();
    if (error.kind == ErrorKind::kBadFile) error.kind = ErrorKind::kBadEdit;
    return std::unexpected(std::move(error));
  } catch (const kj::Exception& exception) {
    return std::unexpected(
        Error{ErrorKind::kBadEdit,
              std::format("the message is malformed: {}", exception.getDescription().cStr())});
  }
}

void EditDecoder::Add(rpc::Edit::Reader edit) {
  switch (edit.which()) {
    case rpc::Edit::PUT:
      return Put(edit.getPut());
    case rpc::Edit::PUT_NODE_DEF:
      return batch_.Put(ReadMessage(tf::Message::kNodeDef, edit.getPutNodeDef()));
    case rpc::Edit::REMOVE:
      return batch_.Remove(View(edit.getRemove()));
    case rpc::Edit::CONNECT: {
      const auto edge = edit.getConnect();
      return batch_.Connect(View(edge.getSource()), View(edge.getTarget()),
                            ReadSlot(edge.getSlot()));
    }
    case rpc::Edit::DISCONNECT: {
      const auto edge = edit.getDisconnect();
      return batch_.Disconnect(View(edge.getSource()), View(edge.getTarget()));
    }
    case rpc::Edit::DECLARE:
      return batch_.Declare(ReadSignature(edit.getDeclare()), EntrySource::kDeclared);
    case rpc::Edit::RETRACT:
      return batch_.Retract(ReadRetraction(edit.getRetract()), EntrySource::kDeclared);
    case rpc::Edit::PUT_FUNCTION:
      return batch_.PutFunction(ReadMessage(tf::Message::kFunctionDef, edit.getPutFunction()));
    case rpc::Edit::REMOVE_FUNCTION:
      return batch_.RemoveFunction(View(edit.getRemoveFunction()));
    case rpc::Edit::REPLACE:
      return batch_.MarkReplaced(ReadReplace(edit.getReplace()));
    case rpc::Edit::RESET:
      return batch_.Reset(View(edit.getReset()));
    case rpc::Edit::EXPECT_REVISION:
      return batch_.ExpectRevision(edit.getExpectRevision());
  }
  Refuse(ErrorKind::kBadEdit, "this daemon does not know that kind of edit; upgrade it");
}

void EditDecoder::Put(rpc::Node::Reader node) {
  // Only between nodes, while nothing points into it.
  if (converted_bytes_ > kMaxConvertedBytes) {
    converted_.clear();
    converted_bytes_ = 0;
  }
  inputs_.clear();
  for (const capnp::Text::Reader input : node.getInputs()) inputs_.push_back(View(input));
  attrs_.clear();
  for (const auto attr : node.getAttrs()) {
    attrs_.push_back({View(attr.getName()), tf::AttrValue(AttrBytes(node, attr))});
  }
  if (!std::ranges::is_sorted(attrs_, {}, &tf::Attr::name)) {
    std::ranges::stable_sort(attrs_, {}, &tf::Attr::name);
  }
  // This is usually the canonical form, which the engine has interned already. The engine converts
  // any other.
  details_.clear();
  tf::AppendDetails(View(node.getDevice()), attrs_, details_);
  if (node.hasRest()) {
    const std::string rest = ReadMessage(tf::Message::kNodeDef, node.getRest());
    tf::NodeParts parts;
    tf::SplitNode(rest, parts);
    details_ += parts.definition.details;
  }
  batch_.Put(View(node.getName()), {View(node.getOp()), details_}, inputs_);
}

std::string_view EditDecoder::AttrBytes(rpc::Node::Reader node, rpc::Node::Attr::Reader attr) {
  const rpc::Message::Reader value = attr.getValue();
  if (!value.isJson()) return View(value.getBytes());
  const std::string_view json = View(value.getJson());
  if (const auto found = converted_.find(json); found != converted_.end()) return found->second;

  Result<std::string> bytes = tf::FromJson(tf::Message::kAttrValue, json);
  if (!bytes) {
    Refuse(bytes.error().kind, "attribute '{}' of '{}': {}", View(attr.getName()),
           View(node.getName()), bytes.error().message);
  }
  converted_bytes_ += json.size() + bytes->size() + kEntryBytes;
  return converted_.emplace(json, std::move(*bytes)).first->second;
}

}  // namespace phasor
