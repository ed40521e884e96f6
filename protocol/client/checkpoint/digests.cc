#include "protocol/client/checkpoint/digests.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <tuple>

#include "protocol/client/checkpoint/crc32c.h"
#include "protocol/client/checkpoint/stream_hasher.h"
#include "protocol/client/checkpoint/value_reader.h"
#include "protocol/weights.capnp.h"
#include "text/format.h"

namespace phasor::client {
namespace {

constexpr std::uint64_t kBlockBytes = rpc::DIGEST_BLOCK_BYTES;
/// More threads than this would only wait for the disk or for memory.
constexpr std::uint64_t kMostThreads = 4;
/// Hashing less takes about as long as starting a thread.
constexpr std::uint64_t kLeastBytesOfAThread = 2 << 20;

/// One block of a tensor whose bytes are stored as they are hashed, or else a whole tensor.
struct DigestJob {
  const CheckpointEntry* entry;
  std::uint64_t start = 0;

  std::uint64_t bytes = 0;
  /// The hash of each block, end to end.
  std::string hashes;
  std::uint32_t crc = 0;
};

bool IsStoredAsHashed(const CheckpointEntry& entry) {
  return entry.element_size > 0 && entry.parts.size() == 1;
}

void RunJob(DigestJob& job, ValueReader& reader, StreamHasher& hasher) {
  std::uint64_t room = kBlockBytes;
  const ValueSink hash = [&](std::string_view piece) {
    for (; piece.size() >= room; room = kBlockBytes) {
      job.hashes += hasher.Add(piece.substr(0, room)).Finish();
      piece.remove_prefix(room);
    }
    hasher.Add(piece);
    room -= piece.size();
  };
  const CheckpointEntry& entry = *job.entry;
  if (IsStoredAsHashed(entry)) {
    job.bytes = std::min(kBlockBytes, entry.parts.front().size - job.start);
    job.crc = reader.ReadStretch(entry, job.start, job.bytes, hash);
  } else {
    job.bytes = reader.Read(entry, WholeBox(entry.shape), hash);
  }
  if (room < kBlockBytes) job.hashes += hasher.Finish();
}

void RunJobs(const Checkpoint& checkpoint, std::vector<DigestJob>& jobs, const Progress& progress) {
  std::uint64_t total = 0;
  for (const CheckpointEntry& entry : checkpoint.entries()) {
    for (const CheckpointPart& part : entry.parts) total += part.size;
  }
  // In the order of the files, which suits a disk.
  std::vector<DigestJob*> queue;
  queue.reserve(jobs.size());
  for (DigestJob& job : jobs) queue.push_back(&job);
  std::ranges::sort(queue, {}, [](const DigestJob* job) {
    const CheckpointPart& part = job->entry->parts.front();
    return std::tuple(part.shard, part.offset, job->start);
  });

  struct Abandoned {};
  std::atomic<bool> failed = false;
  std::atomic<std::size_t> next = 0;
  std::atomic<std::uint64_t> done = 0;
  const auto work = [&](bool reports) {
    try {
      ValueReader reader(checkpoint, [&](std::size_t bytes) {
        if (failed) throw Abandoned();
        done += bytes;
        if (reports && progress) progress("Digesting", std::min(done.load(), total), total);
      });
      StreamHasher hasher;
      for (std::size_t i = next++; i < queue.size(); i = next++) RunJob(*queue[i], reader, hasher);
    } catch (const Abandoned&) {  // The thread that failed says why.
    } catch (...) {
      failed = true;
      throw;
    }
  };
  const std::uint64_t threads =
      std::min({kMostThreads, std::uint64_t{std::thread::hardware_concurrency()},
                total / kLeastBytesOfAThread});
  std::vector<std::future<void>> helpers;
  // A helper that gets no thread finds the queue empty.
  while (helpers.size() + 1 < threads) helpers.push_back(std::async(work, false));
  work(true);
  for (std::future<void>& helper : helpers) helper.get();
}

}  // namespace

std::vector<TensorDigest> DigestTensors(const Checkpoint& checkpoint, const Progress& progress) {
  std::vector<DigestJob> jobs;
  for (const CheckpointEntry& entry : checkpoint.entries()) {
    jobs.push_back({&entry});
    const std::uint64_t size = IsStoredAsHashed(entry) ? entry.parts.front().size : 0;
    for (std::uint64_t start = kBlockBytes; start < size; start += kBlockBytes) {
      jobs.push_back({&entry, start});
    }
  }
  RunJobs(checkpoint, jobs, progress);

  std::vector<TensorDigest> digests;
  const ValueReader reader(checkpoint);
  StreamHasher hasher;
  auto job = jobs.begin();
  for (const CheckpointEntry& entry : checkpoint.entries()) {
    hasher.Add(std::format("{}[{}]", entry.type, Join(entry.shape, ",")));
    std::uint64_t bytes = 0;
    std::uint32_t crc = 0;
    for (; job != jobs.end() && job->entry == &entry; ++job) {
      hasher.Add(job->hashes);
      bytes += job->bytes;
      crc = JoinCrcs(crc, job->crc, job->bytes);
    }
    if (IsStoredAsHashed(entry)) reader.CheckCrc(entry, entry.parts.front(), crc);
    digests.push_back({bytes, hasher.Finish()});
  }
  return digests;
}

}  // namespace phasor::client
