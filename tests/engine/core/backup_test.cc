#include "engine/load/backup.h"

#include "engine/base/digest.h"
#include "engine/questions/describe.h"
#include "engine/questions/watcher.h"
#include "tests/engine/support/random_editor.h"
#include "tests/engine/support/scenario.h"
#include "tests/support/catch.h"

namespace phasor::testing {
namespace {

/// All that a user can learn of a graph, other than its order and the ids of new nodes.
std::string Observed(Scenario& s) {
  std::string text = std::format("revision {}\nphases {}\nreplaced {}\n", s.engine.revision(),
                                 s.Phases(), s.Replaced());
  const WatchLine line = Watcher({}).Poll(s.engine).value_or(WatchLine());
  text += "stale " + Spaced(line.stale) + "\nready " + Spaced(line.ready) + "\n";
  for (const Job& job : line.jobs) text += job.tensor + " " + job.key + "\n";
  for (const std::string& tensor : line.replaced) {
    text += GetValue(s.engine, tensor).value_or("none") + "\n";
  }
  return text + Exported(s.engine);
}

std::string RefusalOf(std::string_view file) {
  const Result<Engine> engine = Attempt([&] { return ReadBackup(file); });
  REQUIRE_FALSE(engine);
  CHECK(engine.error().kind == ErrorKind::kBadFile);
  return engine.error().message;
}

std::string Sealed(const std::string& contents) { return contents + Digest::Of(contents).Hex(); }

TEST_CASE("a restored backup answers as its graph does, and goes on alike") {
  for (std::uint32_t seed = 0; seed < 20; ++seed) {
    RandomEditor editor(seed, 14);
    Scenario original;
    Scenario copy;
    for (int step = 0; step < 150; ++step) {
      const std::string batch = editor.NextBatch(original.engine);
      CAPTURE(seed, step, batch);
      REQUIRE(copy.Try(batch).empty() == original.Try(batch).empty());
      REQUIRE(Observed(copy) == Observed(original));
      if (!editor.OneIn(5)) continue;
      copy.engine = ReadBackup(WriteBackup(original.engine));
      REQUIRE(Observed(copy) == Observed(original));
      for (const std::string_view node : GetOrder(original.engine)) {
        REQUIRE(DescribeNode(copy.engine, node).id == DescribeNode(original.engine, node).id);
      }
    }
  }
}

TEST_CASE("a restored graph does not reuse the id of a removed node") {
  Scenario s("a = Const(); b = Neg(a)");
  const std::uint64_t removed = DescribeNode(s.engine, "b").id;
  s.Edit("remove b");
  s.engine = ReadBackup(WriteBackup(s.engine));
  s.Edit("c = Neg(a)");
  CHECK(DescribeNode(s.engine, "c").id > removed);
}

TEST_CASE("what is not a whole backup is refused, whatever its checksum says") {
  using Catch::Matchers::StartsWith;
  Scenario s("first = Const(); other = Neg(first)");
  const std::string file = WriteBackup(s.engine);
  CHECK_THAT(RefusalOf(""), StartsWith("the backup is empty"));
  CHECK_THAT(RefusalOf(Exported(s.engine)), StartsWith("this is not a file that"));
  for (std::size_t size = 16; size < file.size(); ++size) {
    CHECK_THAT(RefusalOf(file.substr(0, size)), StartsWith("the backup is truncated"));
  }
  CHECK_THAT(RefusalOf(Sealed("Phasor backup 2\n")), StartsWith("the backup comes from a newer"));

  std::string cyclic = file.substr(0, file.size() - 32);
  cyclic.replace(cyclic.rfind("first"), 5, "other");
  CHECK_THAT(RefusalOf(Sealed(cyclic)), StartsWith("the backup holds no valid graph"));
}

}  // namespace
}  // namespace phasor::testing
