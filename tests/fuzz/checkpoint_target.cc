// A checkpoint's index and shards, which the client parses.

#include <filesystem>
#include <fstream>
#include <sstream>

#include "engine/tensorflow/node_def.h"
#include "engine/tensorflow/weight_table.h"
#include "protocol/client/checkpoint/copy.h"
#include "protocol/client/checkpoint/digests.h"
#include "protocol/client/checkpoint/fields.h"
#include "protocol/client/checkpoint/freeze.h"
#include "protocol/client/output/scratch.h"
#include "tests/fuzz/targets.h"

namespace phasor::fuzz {
namespace {

using namespace phasor::client;
namespace fs = std::filesystem;

/// An index given as records gets valid checksums, so that damage reaches what parses them.
enum InputField : std::uint8_t { kIndexFile = 1, kRecordKey, kRecordValue, kShardFile };

/// TensorFlow wrote it, with a string, a variant, and tensors sliced over both shards.
constexpr const char* kSeedPrefix = "tests/e2e/fixtures/weighted/variables/variables";
constexpr std::uint32_t kShards = 2;

std::string Contents(const fs::path& path) {
  std::ostringstream contents;
  contents << std::ifstream(path).rdbuf();
  return std::move(contents).str();
}

void WriteFiles(std::string_view input, const std::string& prefix) {
  std::map<std::string_view, std::string_view> values;
  std::string_view key;
  std::string index;
  std::uint32_t shard = 0;
  ForEachField(input, [&](const ProtoField& field) {
    if (field.number == kIndexFile) index = field.bytes;
    if (field.number == kRecordKey) key = field.bytes;
    if (field.number == kRecordValue) values[key] = field.bytes;
    if (field.number == kShardFile && shard < kShards) {
      std::ofstream(prefix + ShardEnding(shard++, kShards)) << field.bytes;
    }
  });
  std::vector<TableRecord> records;
  records.reserve(values.size());
  for (const auto& [name, value] : values)
    records.push_back({std::string(name), std::string(value)});
  std::ofstream(prefix + ".index") << (records.empty() ? index : WriteTable(records));
}

/// The digest that the daemon gives the entry, once it is frozen into a Const.
std::string FrozenDigest(const Checkpoint& checkpoint, const std::string& key) {
  std::string graph;
  const std::uint64_t size =
      WriteFrozenGraph(BytesField(1, BytesField(1, "w") + BytesField(2, "Const")), {{{"w", key}}},
                       checkpoint, [&](std::string_view piece) { graph += piece; }, {});
  if (size != graph.size()) throw std::logic_error("a frozen graph has another size than planned");
  tf::NodeParts node;
  tf::SplitNode(FindField(graph, 1).bytes, node);
  const auto tensor = node.definition.Find("value").value_or(tf::AttrValue()).Tensor();
  return tf::SummarizeTensor(tensor.value_or("")).digest;
}

void CheckCopies(const Checkpoint& checkpoint, std::span<const TensorDigest> digests,
                 const fs::path& prefix) {
  for (std::size_t i = 0; const CheckpointEntry& entry : checkpoint.entries()) {
    CopyCheckpoint(checkpoint, {&entry.key(), 1}, prefix, {});
    const std::vector<TensorDigest> copied = DigestTensors(Checkpoint(prefix), {});
    const std::string& digest = digests[i++].digest;
    if (copied.size() != 1 || copied.front().digest != digest ||
        FrozenDigest(checkpoint, entry.key()) != digest) {
      throw std::logic_error("a tensor changes when it is copied or frozen");
    }
  }
}

}  // namespace

bool RunCheckpoint(std::string_view input) {
  const Scratch folder(fs::temp_directory_path());
  std::optional<Checkpoint> checkpoint;
  std::vector<TensorDigest> digests;
  try {
    WriteFiles(input, folder.path() / "in");
  } catch (const protozero::exception&) {
    return false;
  }
  try {
    digests = DigestTensors(checkpoint.emplace(folder.path() / "in"), {});
  } catch (const Failure&) {
    return false;
  }
  CheckCopies(*checkpoint, digests, folder.path() / "out");
  return true;
}

std::vector<std::string> CheckpointSeeds() {
  const std::string prefix = kSeedPrefix;
  const std::string index = Contents(prefix + ".index");
  std::string shards;
  for (std::uint32_t shard = 0; shard < kShards; ++shard) {
    shards += BytesField(kShardFile, Contents(prefix + ShardEnding(shard, kShards)));
  }
  std::string records;
  for (const auto& [key, value] : ReadTable(index).value_or(std::vector<TableRecord>())) {
    records += BytesField(kRecordKey, key) + BytesField(kRecordValue, value);
  }
  return {BytesField(kIndexFile, index) + shards, records + shards};
}

}  // namespace phasor::fuzz
