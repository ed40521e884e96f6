#include "protocol/client/output/companions.h"

#include <fcntl.h>
#include <kj/io.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <boost/json/value.hpp>
#include <cerrno>

#include "protocol/client/input_file.h"
#include "protocol/client/model_source.h"
#include "protocol/client/output/scratch.h"

namespace phasor::client {
namespace {

namespace fs = std::filesystem;

/// Paths keep the spelling of `folder`, which may be empty for the current one.
std::vector<fs::path> EntriesOf(const fs::path& folder) {
  std::vector<fs::path> entries;
  for (const auto& entry : fs::directory_iterator(folder.empty() ? "." : folder)) {
    entries.push_back(folder / entry.path().filename());
  }
  std::ranges::sort(entries);
  return entries;
}

}  // namespace

bool IsSavedModelName(const fs::path& file) {
  return file.filename() == "saved_model.pb" || file.filename() == "saved_model.pbtxt";
}

std::string CheckpointNameOf(const fs::path& meta_graph) {
  const fs::path checkpoint = ResolvePath(meta_graph).checkpoint;
  return checkpoint.empty() ? meta_graph.stem() : checkpoint.filename();
}

std::vector<fs::path> CompanionsOf(const fs::path& in, const fs::path& graph) {
  const bool has_own_folder = fs::is_directory(in) || IsSavedModelName(graph);
  const bool is_meta_graph = graph.extension() == ".meta";
  if (!fs::is_regular_file(graph)) return {};
  if (!has_own_folder && !is_meta_graph) {
    const fs::path signature = graph.parent_path() / "signature.json";
    return graph.stem() == "graph" && fs::exists(signature) ? std::vector{signature}
                                                            : std::vector<fs::path>();
  }
  const std::string prefix = has_own_folder ? "" : CheckpointNameOf(graph);
  std::vector<fs::path> companions = EntriesOf(graph.parent_path());
  std::erase_if(companions, [&](const fs::path& entry) {
    const std::string name = entry.filename();
    if (has_own_folder) return name == graph.filename();
    return name != prefix && name != prefix + ".index" && !name.starts_with(prefix + ".data-");
  });
  return companions;
}

bool IsCheckpointOf(const fs::path& companion, const fs::path& graph) {
  return graph.extension() == ".meta" || companion.filename() == "variables";
}

bool HaveSameBytes(const fs::path& a, const fs::path& b) {
  if (!fs::is_regular_file(a) || !fs::is_regular_file(b)) return false;
  if (fs::equivalent(a, b)) return true;
  return fs::file_size(a) == fs::file_size(b) && HaveSameBytesAt(a, 0, b, 0, fs::file_size(a));
}

bool HaveSameBytesAt(const fs::path& a, std::uint64_t a_offset, const fs::path& b,
                     std::uint64_t b_offset, std::uint64_t size) {
  constexpr std::uint64_t kPieceBytes = 256 << 10;
  InputFile first(a);
  InputFile second(b);
  CheckCall(lseek(first.fd(), static_cast<off_t>(a_offset), SEEK_SET) >= 0, a);
  CheckCall(lseek(second.fd(), static_cast<off_t>(b_offset), SEEK_SET) >= 0, b);
  std::array<std::string, 2> pieces;
  for (std::uint64_t left = size; left > 0; left -= pieces[0].size()) {
    for (std::string& piece : pieces) piece.resize(std::min(left, kPieceBytes));
    if (first.Read(pieces[0]) != pieces[0].size() || second.Read(pieces[1]) != pieces[1].size() ||
        pieces[0] != pieces[1]) {
      return false;
    }
  }
  return true;
}

void CopyPlan::Take(const fs::path& source, const fs::path& name) {
  std::error_code broken;
  if (fs::is_regular_file(source, broken)) return items_.push_back({source, name});
  if (!fs::is_directory(source, broken)) {
    return Leave(source, fs::is_symlink(source) ? "it is a broken link" : "it is not a file");
  }
  const fs::path real = fs::canonical(source);
  if (std::ranges::contains(open_folders_, real)) {
    return Leave(source, "it links to a folder that holds it");
  }
  items_.push_back({source, name});
  open_folders_.push_back(real);
  for (const fs::path& entry : EntriesOf(source)) Take(entry, name / entry.filename());
  open_folders_.pop_back();
}

void CopyPlan::Skip(const fs::path& name) {
  std::erase_if(items_, [&](const Item& item) { return item.name == name; });
}

void CopyPlan::Leave(const fs::path& source, std::string reason) {
  std::error_code broken;
  if (fs::is_directory(source, broken) && fs::is_empty(source, broken)) return;
  left_.emplace(source, std::move(reason));
}

void CopyPlan::CopyInto(const fs::path& folder, const Progress& progress) const {
  std::uint64_t total = 0;
  std::uint64_t done = 0;
  for (const Item& item : items_) {
    if (fs::is_regular_file(item.source)) total += fs::file_size(item.source);
  }
  for (const Item& item : items_) {
    const fs::path path = folder / item.name;
    if (fs::is_directory(item.source)) {
      fs::create_directory(path);
      continue;
    }
    const InputFile source(item.source);
    const auto mode = static_cast<mode_t>(fs::status(item.source).permissions() & fs::perms::all);
    const kj::AutoCloseFd copy(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, mode));
    CheckCall(copy.get() >= 0, path);
    // In pieces, so that the caller can show progress or give up.
    while (const ssize_t count = sendfile(copy.get(), source.fd(), nullptr, 8 << 20)) {
      if (count < 0 && errno == EINTR) continue;
      CheckCall(count > 0, item.source);
      done += count;
      if (progress) progress("Copying", done, total);
    }
  }
}

void CopyPlan::Report(boost::json::object& answer) const {
  boost::json::array paths;
  boost::json::object reasons;
  for (const auto& [path, reason] : left_) {
    paths.emplace_back(path);
    reasons[path] = reason;
  }
  answer["left_behind"] = std::move(paths);
  answer["why_left_behind"] = std::move(reasons);
}

}  // namespace phasor::client
