#include "daemon/process/system.h"

#include <malloc.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <cstdlib>
#include <fstream>
#include <string>
#include <system_error>

namespace phasor {
namespace {

/// A block this large is mapped on its own, so a column grows by mremap() and a freed graph goes
/// back to the system. Left alone, glibc raises it to 32 MiB. Upload chunks stay below it.
constexpr int kMmapThreshold = 1 << 20;
/// Above the chunks in flight, so that the heap is not shrunk and grown for each.
constexpr int kTrimThreshold = 8 << 20;
/// A graph moves between threads, and an arena for each would strand its freed memory.
constexpr int kArenas = 4;

}  // namespace

void ConfigureProcess() {
  umask(S_IRWXG | S_IRWXO);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);

  mallopt(M_MMAP_THRESHOLD, kMmapThreshold);
  mallopt(M_TRIM_THRESHOLD, kTrimThreshold);
  mallopt(M_ARENA_MAX, kArenas);

  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
}

void CloseInheritedFiles() { closefrom(STDERR_FILENO + 1); }

void Detach() {
  if (daemon(/*nochdir=*/0, /*noclose=*/0) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot go into the background");
  }
}

void NotifyServiceManager(std::string_view state) {
  const char* name = std::getenv("NOTIFY_SOCKET");
  if (name == nullptr) return;
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t length = std::string_view(name).copy(address.sun_path, sizeof address.sun_path);
  if (address.sun_path[0] == '@') address.sun_path[0] = '\0';
  const int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  sendto(fd, state.data(), state.size(), MSG_DONTWAIT, reinterpret_cast<sockaddr*>(&address),
         offsetof(sockaddr_un, sun_path) + length);
  close(fd);
}

std::uint64_t UsableMemoryBytes(const std::filesystem::path& root) {
  std::uint64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  // A group's ancestors limit it too. A container may see only the last of them.
  const auto obey = [&](const std::filesystem::path& group, const char* mount, const char* file) {
    std::filesystem::path folder = root / mount;
    for (const std::filesystem::path& part : "." / group.relative_path()) {
      folder /= part;
      // No limit reads as "max".
      if (std::uint64_t limit = 0; std::ifstream(folder / file) >> limit) {
        bytes = std::min(bytes, limit);
      }
    }
  };
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string id, controllers, group; std::getline(groups, id, ':') &&
                                           std::getline(groups, controllers, ':') &&
                                           std::getline(groups, group);) {
    if (controllers == "memory") obey(group, "sys/fs/cgroup/memory", "memory.limit_in_bytes");
    if (!controllers.empty()) continue;
    for (const char* file : {"memory.max", "memory.high"}) obey(group, "sys/fs/cgroup", file);
  }
  return bytes;
}

std::uint32_t OpenFileLimit() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  return std::min<rlim_t>(files.rlim_cur, UINT32_MAX);
}

std::uint64_t ResidentBytes() {
  std::uint64_t mapped = 0;
  std::uint64_t resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  return resident * sysconf(_SC_PAGESIZE);
}

}  // namespace phasor
