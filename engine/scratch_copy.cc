#include "engine/scratch_copy.h"

#include <algorithm>
#include <map>

namespace phasor {
namespace {

class SnapshotInMemory final : public SnapshotWriter, public SnapshotReader {
 public:
  void Write(Section section, std::span<const std::byte> bytes) override {
    sections_[std::string(section.name)].assign(bytes.begin(), bytes.end());
  }
  std::optional<std::size_t> Size(Section section) override {
    const auto found = sections_.find(section.name);
    return found != sections_.end() ? std::optional(found->second.size()) : std::nullopt;
  }
  bool Read(Section section, std::span<std::byte> bytes) override {
    // Each section is freed as it is read, so that there are never two whole copies.
    const auto taken = sections_.extract(std::string(section.name));
    if (taken) std::ranges::copy(taken.mapped(), bytes.begin());
    return !taken.empty();
  }

 private:
  std::map<std::string, std::vector<std::byte>, std::less<>> sections_;
};

}  // namespace

Engine ScratchCopy(const Engine& engine) {
  SnapshotInMemory snapshot;
  engine.Save(snapshot);
  return OrRefuse(Engine::Restore(snapshot));
}

}  // namespace phasor
