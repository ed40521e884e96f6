// A file is a protobuf message, in which stamps and values take turns, and then its hash. No
// process locks it: the hash shows if two have written at once.
#include "protocol/client/digest_cache.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <tuple>

#include "protocol/client/checkpoint/fields.h"
#include "protocol/client/checkpoint/stream_hasher.h"
#include "protocol/home.h"

namespace phasor::client {
namespace {

namespace fs = std::filesystem;

enum CacheField : std::uint8_t { kCachedStamp = 1, kCachedValue };

constexpr std::size_t kCacheHashBytes = 32;
constexpr std::size_t kMostCachedModels = 1000;
constexpr std::uintmax_t kMostCachedBytes = 256 << 20;

/// Another release may digest by another rule.
std::string HashOfCache(std::string_view message) {
  return StreamHasher().Add(Version()).Add(message).Finish();
}

/// Empty unless the home exists and is this user's.
fs::path CacheFolder(const fs::path& given) {
  try {
    const fs::path home = (given.empty() ? Home::FromEnvironment() : Home(given)).folder();
    struct stat status{};
    if (stat(home.c_str(), &status) == 0 && status.st_uid == geteuid()) return home / "digests";
    return {};
  } catch (const std::runtime_error&) {
    return {};
  }
}

void TrimCache(const fs::path& folder) {
  std::vector<std::tuple<fs::file_time_type, std::uintmax_t, fs::path>> files;
  for (const auto& entry : fs::directory_iterator(folder)) {
    files.emplace_back(entry.last_write_time(), entry.file_size(), entry.path());
  }
  std::ranges::sort(files, std::greater());
  std::size_t count = 0;
  std::uintmax_t bytes = 0;
  for (const auto& [time, size, path] : files) {
    bytes += size;
    if (++count > kMostCachedModels || bytes > kMostCachedBytes) fs::remove(path);
  }
}

}  // namespace

DigestCache::DigestCache(const fs::path& home, const fs::path& model) : file_(CacheFolder(home)) {
  if (file_.empty()) return;
  std::error_code absent;
  file_ /= StreamHasher().Add(fs::canonical(model, absent).native()).Finish();
  std::ostringstream contents;
  contents << std::ifstream(file_).rdbuf();
  const std::string_view bytes = contents.view();
  const std::string_view message = bytes.substr(0, bytes.size() - kCacheHashBytes);
  if (bytes.substr(message.size()) != HashOfCache(message)) return;
  std::string stamp;
  ForEachField(message, [&](const ProtoField& field) {
    (field.number == kCachedStamp ? stamp : stored_[stamp]) = field.bytes;
  });
}

std::string DigestCache::Get(const FileListing& files,
                             const std::function<std::string()>& compute) {
  // The stamp is taken first, so that a write during `compute` makes the entry out of date.
  const Stamp stamp = StampOf({files});
  if (!stamp.reliable) return compute();
  auto known = stored_.extract(stamp.hash);
  changed_ |= known.empty();
  return used_[stamp.hash] = known.empty() ? compute() : std::move(known.mapped());
}

void DigestCache::Save() const {
  if (!changed_ || file_.empty()) return;
  std::string message;
  for (const auto& [stamp, value] : used_) {
    message += BytesField(kCachedStamp, stamp) + BytesField(kCachedValue, value);
  }
  mkdir(file_.parent_path().c_str(), S_IRWXU);
  mknod(file_.c_str(), S_IFREG | S_IRUSR | S_IWUSR, 0);
  std::ofstream(file_) << message << HashOfCache(message);
  try {
    TrimCache(file_.parent_path());
  } catch (const fs::filesystem_error&) {  // Another client may be trimming too.
  }
}

}  // namespace phasor::client
