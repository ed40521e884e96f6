#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <stdexcept>
#include <string>

namespace phasor {

/// The contents of a folder, by file name.
using Files = std::map<std::string, std::string>;

/// Starts with these files, and is deleted with this object.
class TemporaryFolder {
 public:
  explicit TemporaryFolder(const Files& files = {}) {
    std::string pattern = std::filesystem::temp_directory_path() / "phasor-test-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make " + pattern);
    path_ = pattern;
    for (const auto& [name, bytes] : files) {
      std::filesystem::create_directories((path_ / name).parent_path());
      std::ofstream(path_ / name) << bytes;
    }
  }
  ~TemporaryFolder() { std::filesystem::remove_all(path_); }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }

  Files Read() const {
    Files files;
    for (const std::filesystem::path& file : std::filesystem::directory_iterator(path_)) {
      std::string& bytes = files[file.filename()];
      bytes.resize(std::filesystem::file_size(file));
      std::ifstream(file).read(bytes.data(), static_cast<std::streamsize>(bytes.size()));
    }
    return files;
  }

 private:
  std::filesystem::path path_;
};

}  // namespace phasor
