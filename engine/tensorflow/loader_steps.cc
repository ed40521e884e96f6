#include "engine/tensorflow/loader_steps.h"

#include "engine/tensorflow/fields.h"
#include "engine/tensorflow/wire.h"

namespace phasor::tf {
namespace {

std::vector<std::string_view> CollectionItems(std::string_view meta_graph, std::string_view key,
                                              std::uint32_t list) {
  const auto collection = wire::FindInMap(meta_graph, MetaGraphField::kCollection, key);
  return wire::AllBytes(wire::BytesOf(collection.value_or(""), list), CollectionListField::kValue);
}

std::vector<std::string_view> FindInitOps(std::string_view meta_graph) {
  constexpr std::string_view kKey = "__saved_model_init_op";
  const auto signature = wire::FindInMap(meta_graph, MetaGraphField::kSignature, kKey);
  if (const auto op = wire::FindInMap(signature.value_or(""), SignatureField::kOutput, kKey)) {
    return {wire::BytesOf(*op, TensorInfoField::kName)};
  }
  for (const std::string_view key : {"saved_model_main_op", "legacy_init_op"}) {
    auto ops = CollectionItems(meta_graph, key, CollectionField::kNodeList);
    if (!ops.empty()) return ops;
  }
  auto ops = CollectionItems(meta_graph, "table_initializer", CollectionField::kNodeList);
  for (const std::string_view variable :
       CollectionItems(meta_graph, "local_variables", CollectionField::kBytesList)) {
    // A collection's bytes were not checked with the rest of the file.
    const auto op = Attempt([&] { return wire::BytesOf(variable, VariableField::kInitializer); });
    if (op) ops.push_back(*op);
  }
  return ops;
}

}  // namespace

LoaderSteps ReadLoaderSteps(std::string_view meta_graph) {
  const std::string_view saver = wire::BytesOf(meta_graph, MetaGraphField::kSaver);
  return {.checkpoint_path = wire::BytesOf(saver, SaverDefField::kFileName),
          .save_op = wire::BytesOf(saver, SaverDefField::kSave),
          .restore_op = wire::BytesOf(saver, SaverDefField::kRestore),
          .init_ops = FindInitOps(meta_graph)};
}

}  // namespace phasor::tf
