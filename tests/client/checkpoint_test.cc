// Writing a checkpoint's tensors elsewhere. Reading is checked against TensorFlow in tests/e2e.

#include <fstream>
#include <random>

#include "protocol/client/checkpoint/copy.h"
#include "protocol/client/checkpoint/crc32c.h"
#include "protocol/client/checkpoint/fields.h"
#include "protocol/client/checkpoint/freeze.h"
#include "protocol/client/output/scratch.h"
#include "tests/support/catch.h"

namespace phasor::client {
namespace {

namespace fs = std::filesystem;
using Keys = std::vector<std::string>;

/// Its `kernel` is the floats 0 to 11 in three rows, sliced by columns over two shards.
constexpr const char* kFixture = "tests/e2e/fixtures/weighted/variables/variables";

std::string ConstNode(const std::string& name) {
  const std::string floats = BytesField(1, "dtype") + BytesField(2, NumberField(6, 1));
  return BytesField(1, BytesField(1, name) + BytesField(2, "Const") + BytesField(5, floats));
}

/// The frozen graph, or the refusal that came before any of it.
std::string Freeze(const Checkpoint& checkpoint, const std::vector<FrozenValue>& values) {
  std::string graph;
  for (const FrozenValue& value : values) graph += ConstNode(value.node);
  std::string written;
  try {
    WriteFrozenGraph(graph, values, checkpoint, [&](auto piece) { written += piece; }, {});
  } catch (const Failure& failure) {
    CHECK(written.empty());
    return failure.kind() + ": " + failure.what();
  }
  return written;
}

std::string Floats(const std::vector<float>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)};
}

TEST_CASE("a CRC is the same in one piece, in two, or joined") {
  CHECK(ExtendCrc(0, "123456789") == 0xe3069283);
  std::mt19937 random(1);
  std::string bytes(100'000, '\0');
  std::uint32_t bytewise = 0;
  for (char& byte : bytes) {
    byte = static_cast<char>(random());
    bytewise = ExtendCrc(bytewise, {&byte, 1});
  }
  for (const std::size_t cut : {0, 7, 24'576, 60'001, 100'000}) {
    const std::uint32_t first = ExtendCrc(0, bytes.substr(0, cut));
    const std::string rest = bytes.substr(cut);
    CHECK(ExtendCrc(first, rest) == bytewise);
    CHECK(JoinCrcs(first, ExtendCrc(0, rest), rest.size()) == bytewise);
  }
}

TEST_CASE("a copy has just the given tensors, in one shard") {
  const Scratch folder(fs::temp_directory_path());
  const fs::path prefix = folder.path() / "copy";
  const Checkpoint original(kFixture);
  CHECK_THROWS_AS(CopyCheckpoint(original, Keys{"bias", "absent"}, prefix, {}), Failure);
  CHECK(fs::is_empty(folder.path()));

  const std::uint64_t bytes =
      CopyCheckpoint(original, Keys{"kernel", "bias", "kernel"}, prefix, {});
  const Checkpoint copy(prefix);
  CHECK(copy.entries().size() == 2);
  CHECK(fs::file_size(copy.ShardPath(0)) == 16 * sizeof(float));
  CHECK(bytes == fs::file_size(copy.ShardPath(0)) + fs::file_size(copy.IndexPath()));
  CHECK(Freeze(copy, {{"b", "bias"}}).ends_with(Floats({0.5, 1.5, 2.5, 3.5})));
  CHECK(Freeze(copy, {{"k", "kernel"}}) == Freeze(original, {{"k", "kernel"}}));
}

TEST_CASE("a part of a variable is frozen across the slices that hold it") {
  const Checkpoint checkpoint(kFixture);
  CHECK(Freeze(checkpoint, {{"k", "kernel", "3 4 1,2:0,2"}}).ends_with(Floats({4, 5, 8, 9})));
  CHECK(Freeze(checkpoint, {{"k", "kernel", "3 4 2,1:-"}}).ends_with(Floats({8, 9, 10, 11})));
  for (const char* slice : {"3 4 2,2:-", "4 3 -:-", "3 4 -", "3 4 x:-"}) {
    CHECK(Freeze(checkpoint, {{"k", "kernel", slice}}).contains("has another shape"));
  }
  CHECK(Freeze(checkpoint, {{"s", "step"}}).contains("has another type"));
}

TEST_CASE("a frozen graph past 2 GiB is refused with its largest weights") {
  const Scratch folder(fs::temp_directory_path());
  const std::string prefix = folder.path() / "large";
  const auto floats = [](std::uint64_t count) {
    return NumberField(EntryField::kType, 1) +
           BytesField(EntryField::kShape, BytesField(2, NumberField(1, count))) +
           NumberField(EntryField::kSize, count * sizeof(float));
  };
  std::ofstream(prefix + ".index") << WriteTable({{{"", NumberField(HeaderField::kShards, 1)},
                                                   {"a", floats(200'000'000)},
                                                   {"b", floats(400'000'000)}}});
  std::ofstream(prefix + ShardEnding(0, 1)).close();
  fs::resize_file(prefix + ShardEnding(0, 1), 1'600'000'000);
  const std::string refusal = Freeze(Checkpoint(prefix), {{"head", "a"}, {"table", "b"}});
  CHECK(refusal.starts_with("too-large"));
  CHECK(refusal.contains("'table' (1600000000 bytes), 'head' (800000000 bytes);"));
}

}  // namespace
}  // namespace phasor::client
