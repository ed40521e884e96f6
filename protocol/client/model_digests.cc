#include "protocol/client/model_digests.h"

#include <capnp/message.h>
#include <capnp/serialize-packed.h>

#include <algorithm>
#include <ranges>

#include "protocol/client/checkpoint/digests.h"
#include "protocol/client/checkpoint/stream_hasher.h"
#include "protocol/client/digest_cache.h"
#include "protocol/client/input_file.h"

namespace phasor::client {
namespace {

namespace fs = std::filesystem;

/// It says how TensorFlow's Python objects were laid out, and is no weight.
constexpr std::string_view kObjectGraphKey = "_CHECKPOINTABLE_OBJECT_GRAPH";

/// Reads the files of one listing, and reports on all of them as one job.
class ListingReader {
 public:
  ListingReader(const FileListing& listing, const Progress& progress) : progress_(progress) {
    for (const fs::path& file : listing.files) total_ += fs::file_size(file);
  }

  void Read(const fs::path& file, StreamHasher& hasher) {
    buffer_.resize(256 << 10);
    InputFile input(file);
    while (const std::size_t count = input.Read(buffer_)) {
      hasher.Add({buffer_.data(), count});
      done_ += count;
      if (progress_) progress_("Digesting", done_, total_);
    }
  }

 private:
  const Progress& progress_;
  std::string buffer_;
  std::uint64_t done_ = 0;
  std::uint64_t total_ = 0;
};

/// Hashes the files' names and contents, or returns "" if there are none. Stored keys depend on
/// this rule, so it must not change.
std::string DigestWhole(const FileListing& listing, const Progress& progress) {
  if (listing.files.empty()) return {};
  ListingReader reader(listing, progress);
  StreamHasher hasher;
  hasher.Add(listing.aliases);
  for (const fs::path& file : listing.files) {
    const std::string name = listing.NameOf(file);
    hasher.Add(std::format("{} {} {}\n", name.size(), name, fs::file_size(file)));
    reader.Read(file, hasher);
  }
  return hasher.Finish();
}

FileListing ListVariables(const ModelSource& source) {
  return source.checkpoint.empty() ? ListFolder(source.variables)
                                   : ListCheckpoint(source.checkpoint);
}

void AddTensors(const Checkpoint& checkpoint, const Progress& progress,
                rpc::WeightTable::Builder table) {
  const std::vector<TensorDigest> digests = DigestTensors(checkpoint, progress);
  const std::span<const CheckpointEntry> entries = checkpoint.entries();
  auto tensors = table.initTensors(
      entries.size() - std::ranges::count(entries, kObjectGraphKey, &CheckpointEntry::key));
  for (capnp::uint i = 0; const auto& [entry, digest] : std::views::zip(entries, digests)) {
    if (entry.key() == kObjectGraphKey) continue;
    auto tensor = tensors[i++];
    tensor.setKey({entry.key().c_str(), entry.key().size()});
    tensor.setType(entry.type);
    tensor.setShape(kj::arrayPtr(entry.shape.data(), entry.shape.size()));
    tensor.setBytes(digest.bytes);
    tensor.setDigest(digest.digest);
  }
}

/// Returns a packed LoadOptions.
std::string DigestVariables(const ModelSource& source, FileListing files,
                            const Progress& progress) {
  capnp::MallocMessageBuilder message;
  auto load = message.initRoot<rpc::LoadOptions>();
  auto table = load.initWeights();
  try {
    const Checkpoint checkpoint(source.CheckpointPrefix());
    AddTensors(checkpoint, progress, table);
    std::erase_if(files.files, [&](const fs::path& file) { return checkpoint.Owns(file); });
  } catch (const UnreadableCheckpoint& unreadable) {
    table.setUnread(unreadable.brief());
    table.setMissing(unreadable.cause() == UnreadableCheckpoint::Cause::kMissing);
  }
  load.setVariablesDigest(DigestWhole(files, progress));
  kj::VectorOutputStream packed;
  capnp::writePackedMessage(packed, message);
  return {packed.getArray().begin(), packed.getArray().end()};
}

void AddVariables(const ModelSource& source, const FileListing& files, const Progress& progress,
                  DigestCache& cache, rpc::LoadOptions::Builder load) {
  const std::string packed =
      cache.Get(files, [&] { return DigestVariables(source, files, progress); });
  kj::ArrayInputStream bytes(kj::arrayPtr(packed.data(), packed.size()).asBytes());
  capnp::PackedMessageReader message(bytes, {.traversalLimitInWords = kj::maxValue});
  const auto digested = message.getRoot<rpc::LoadOptions>();
  load.setVariablesDigest(digested.getVariablesDigest());
  load.setWeights(digested.getWeights());
}

void AddAssets(const FileListing& files, const Progress& progress, DigestCache& cache,
               rpc::WeightTable::Builder table) {
  ListingReader reader(files, progress);
  StreamHasher hasher;
  auto assets = table.initAssets(files.files.size() + (files.aliases.empty() ? 0 : 1));
  capnp::uint i = 0;
  for (const fs::path& file : files.files) {
    assets[i].setName(files.NameOf(file));
    assets[i++].setDigest(cache.Get({files.root, {file}}, [&] {
      reader.Read(file, hasher);
      return hasher.Finish();
    }));
  }
  if (files.aliases.empty()) return;
  // Links between folders count as the contents of the folder itself.
  assets[i].setName(".");
  assets[i].setDigest(hasher.Add(files.aliases).Finish());
}

}  // namespace

void AddDigests(const ModelSource& source, const ClientOptions& options,
                rpc::LoadOptions::Builder load) {
  WithFileErrors([&] {
    const FileListing variables = ListVariables(source);
    const FileListing assets = ListFolder(source.assets);
    if (variables.files.empty() && assets.files.empty()) return;
    DigestCache cache(options.home, source.graph);
    if (!variables.files.empty()) AddVariables(source, variables, options.progress, cache, load);
    if (!assets.files.empty()) AddAssets(assets, options.progress, cache, load.getWeights());
    cache.Save();
  });
}

std::string DigestAsset(const fs::path& file, const Progress& progress) {
  StreamHasher hasher;
  ListingReader({.files = {file}}, progress).Read(file, hasher);
  return hasher.Finish();
}

void AddWholeDigests(const ModelSource& source, const Progress& progress,
                     rpc::WeightTable::Builder table) {
  WithFileErrors([&] {
    table.setWholeVariablesDigest(DigestWhole(ListVariables(source), progress));
    table.setWholeAssetsDigest(DigestWhole(ListFolder(source.assets), progress));
  });
}

}  // namespace phasor::client
