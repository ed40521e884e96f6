#include "daemon/process/system.h"
#include "tests/support/catch.h"
#include "tests/support/temporary_folder.h"

namespace phasor {
namespace {

std::uint64_t UsableWith(const Files& files) {
  return UsableMemoryBytes(TemporaryFolder(files).path());
}

TEST_CASE("usable memory is the lowest limit of a control group and its ancestors") {
  const std::uint64_t machine = UsableWith({});
  CHECK(machine > 1'000'000);

  Files v2 = {{"proc/self/cgroup", "0::/user.slice/a:b.service\n"},
              {"sys/fs/cgroup/user.slice/a:b.service/memory.max", "max\n"}};
  CHECK(UsableWith(v2) == machine);
  v2["sys/fs/cgroup/user.slice/memory.max"] = "5000\n";
  CHECK(UsableWith(v2) == 5000);
  v2["sys/fs/cgroup/user.slice/a:b.service/memory.high"] = "4000\n";
  CHECK(UsableWith(v2) == 4000);

  // A container has its own group mounted as the root.
  CHECK(UsableWith({{"proc/self/cgroup", "0::/\n"}, {"sys/fs/cgroup/memory.max", "3000\n"}}) ==
        3000);
  Files v1 = {{"proc/self/cgroup", "5:cpu,cpuacct:/docker/1\n4:memory:/docker/1\n0::/\n"},
              {"sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n"}};
  CHECK(UsableWith(v1) == machine);
  v1["sys/fs/cgroup/memory/memory.limit_in_bytes"] = "2000\n";
  CHECK(UsableWith(v1) == 2000);
}

}  // namespace
}  // namespace phasor
