#include "protocol/client/file_listing.h"

#include <sys/stat.h>

#include <algorithm>
#include <ctime>
#include <map>
#include <regex>
#include <set>

#include "protocol/client/checkpoint/stream_hasher.h"

namespace phasor::client {
namespace {

namespace fs = std::filesystem;

/// The coarsest file times in use, FAT's, step by two seconds.
constexpr std::time_t kClockStepSeconds = 2;

}  // namespace

FileListing ListFolder(const fs::path& root) {
  if (root.empty()) return {};
  FileListing listing = {.root = root / ""};
  std::map<fs::path, std::string> seen;
  for (std::set<fs::path> folders = {root}; !folders.empty();) {
    const fs::path folder = folders.extract(folders.begin()).value();
    const std::string way = folder.lexically_relative(root);
    if (const auto [first, is_new] = seen.emplace(fs::canonical(folder), way); !is_new) {
      listing.aliases += std::format("{} {} is {}\n", way.size(), way, first->second);
      continue;
    }
    for (const auto& entry : fs::directory_iterator(folder)) {
      const fs::path name = entry.path().filename();
      if (entry.is_directory()) {
        folders.insert(entry.path());
      } else if (entry.is_regular_file() && name != ".DS_Store" && name != "Thumbs.db") {
        listing.files.push_back(entry.path());
      }
    }
  }
  std::ranges::sort(listing.files);
  return listing;
}

FileListing ListCheckpoint(const fs::path& prefix) {
  if (prefix.empty()) return {};
  FileListing listing = {.root = prefix};
  const std::string start = prefix.filename();
  const bool indexed = fs::exists(prefix.native() + ".index");
  const std::regex ending(indexed ? R"(\.index|\.data-\d+-of-\d+)" : R"(((\.data)?-\d+-of-\d+)?)");
  for (const auto& entry :
       fs::directory_iterator(prefix.has_parent_path() ? prefix.parent_path() : ".")) {
    const std::string name = entry.path().filename();
    if (name.starts_with(start) && std::regex_match(name.substr(start.size()), ending) &&
        entry.is_regular_file()) {
      listing.files.push_back(prefix.parent_path() / name);
    }
  }
  std::ranges::sort(listing.files);
  return listing;
}

Stamp StampOf(const std::vector<FileListing>& listings) {
  Stamp stamp;
  StreamHasher hasher;
  const std::time_t now = std::time(nullptr);
  for (const FileListing& listing : listings) {
    hasher.Add(listing.aliases);
    for (const fs::path& file : listing.files) {
      struct stat status{};
      // The change time, unlike the modification time, cannot be set back.
      if (file == "-" || stat(file.c_str(), &status) != 0 || !S_ISREG(status.st_mode) ||
          status.st_ctim.tv_sec + kClockStepSeconds >= now) {
        stamp.reliable = false;
      }
      const std::string name =
          listing.root.empty() ? file.filename().native() : listing.NameOf(file);
      hasher.Add(std::format("{} {} {} {} {}.{} {}.{}\n", name, status.st_dev, status.st_ino,
                             status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                             status.st_ctim.tv_sec, status.st_ctim.tv_nsec));
    }
  }
  stamp.hash = hasher.Finish();
  return stamp;
}

}  // namespace phasor::client
