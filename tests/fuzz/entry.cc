// libFuzzer's hooks. PHASOR_FUZZ_TARGET names the target, and if PHASOR_FUZZ_CORPUS names a folder,
// its seeds are written there first.

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>

#include "tests/fuzz/targets.h"

namespace {

using phasor::fuzz::Target;

const Target& Chosen() {
  const char* name = std::getenv("PHASOR_FUZZ_TARGET");
  const auto targets = phasor::fuzz::Targets();
  const auto found = std::ranges::find(targets, name == nullptr ? "" : name, &Target::name);
  if (found == targets.end()) throw std::invalid_argument("PHASOR_FUZZ_TARGET names no target");
  return *found;
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const char* corpus = std::getenv("PHASOR_FUZZ_CORPUS");
  if (corpus == nullptr) return 0;
  for (int number = 0; const std::string& seed : Chosen().seeds()) {
    std::ofstream(std::filesystem::path(corpus) / ("seed-" + std::to_string(number++))) << seed;
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const Target& target = Chosen();
  target.run({reinterpret_cast<const char*>(data), size});
  return 0;
}
