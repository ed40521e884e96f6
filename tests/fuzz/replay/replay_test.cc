// The fuzz targets without a fuzzer: their seeds, and blind damage to them.

#include <random>

#include "tests/fuzz/targets.h"
#include "tests/support/catch.h"

namespace phasor::fuzz {
namespace {

constexpr int kDamagedCopies = 200;

std::string Damaged(std::string bytes, std::mt19937& random) {
  const std::size_t at = random() % bytes.size();
  switch (random() % 4) {
    case 0:
      return bytes.substr(0, at);
    case 1:
      return bytes.erase(at, random() % 8);
    case 2:
      return bytes.insert(at, bytes.substr(random() % bytes.size(), random() % 40));
    default:
      bytes[at] = static_cast<char>(bytes[at] ^ (1 << random() % 8));
      return bytes;
  }
}

TEST_CASE("each seed is accepted, and each damaged copy is refused or gives a sound graph") {
  for (const Target& target : Targets()) {
    const std::vector<std::string> seeds = target.seeds();
    REQUIRE_FALSE(seeds.empty());
    std::mt19937 random(1);
    int refused = 0;
    for (std::size_t seed = 0; seed < seeds.size(); ++seed) {
      CAPTURE(target.name, seed);
      CHECK(target.run(seeds[seed]));
      for (int copy = 0; copy < kDamagedCopies; ++copy) {
        CAPTURE(copy);
        refused += target.run(Damaged(seeds[seed], random)) ? 0 : 1;
      }
    }
    CHECK(refused > 0);
  }
}

}  // namespace
}  // namespace phasor::fuzz
