#include <random>
#include <thread>

#include "engine/base/column.h"
#include "engine/base/frozen_bytes.h"
#include "engine/base/hash_index.h"
#include "tests/support/catch.h"

namespace phasor {
namespace {

TEST_CASE("frozen bytes stay as they were, whatever is done to their column meanwhile") {
  const unsigned seed = GENERATE(range(0U, 12U));
  CAPTURE(seed);
  std::mt19937 random(seed);
  Journal journal;
  auto column = std::make_unique<Column<std::uint32_t>>(&journal, 100'000 + random() % 100'000);
  std::ranges::generate(column->Edit(0, column->size()), std::ref(random));
  const std::vector<std::byte> before(column->contents().begin(), column->contents().end());

  const std::shared_ptr<FrozenBytes> frozen = column->Freeze();
  std::vector<std::byte> read(frozen->size());
  const std::size_t piece = 1 + random() % 50'000;
  const auto read_between = [&](std::size_t first, std::size_t end) {
    for (; first < end; first += piece) {
      frozen->ReadNext(std::span(read).subspan(first, std::min(piece, end - first)));
    }
  };
  // The last third is read after all the edits, the first before them, and the second during them.
  read_between(0, read.size() / 3);
  std::thread reader(read_between, read.size() / 3, 2 * read.size() / 3);
  for (int batch = 0; batch < 10; ++batch) {
    journal.Begin();
    column->GrowTo(column->size() + random() % 100'000);
    for (int writes = seed % 2 == 0 ? 3 : 5000; writes > 0; --writes) {
      std::ranges::fill(column->Edit(random() % (column->size() - 9), 1 + random() % 9), 0);
    }
    random() % 2 == 0 ? journal.Commit() : journal.Rollback();
  }
  if (seed % 3 == 0) column.reset();
  if (seed % 3 == 1) {
    column->Clear();
    column->GrowTo(300'000);
  }
  reader.join();
  read_between(2 * read.size() / 3, read.size());
  CHECK((read == before));
}

TEST_CASE("erasing many ids from an index leaves the others findable") {
  enum class Id : std::uint32_t {};
  const std::uint32_t count = GENERATE(1U, 11U, 13U, 700U, 1500U);
  std::mt19937 random(count);
  HashIndex<Id> index;
  std::vector<std::uint32_t> hashes(count + 1);
  for (std::uint32_t i = 1; i <= count; ++i) {
    // Many at the top, so that runs wrap round the table's end.
    index.Insert(hashes[i] = i % 4 == 0 ? ~0U - i : random(), Id{i});
  }
  for (std::uint32_t i = 1; i <= count; i += 3) index.Erase(hashes[i], Id{i});
  for (std::uint32_t i = 1; i <= count; ++i) {
    const Id found = index.Find(hashes[i], [i](Id id) { return id == Id{i}; });
    REQUIRE((found == Id{i}) == (i % 3 != 1));
  }
}

}  // namespace
}  // namespace phasor
