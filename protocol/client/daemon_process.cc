#include "protocol/client/daemon_process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <string>
#include <system_error>
#include <vector>

#include "protocol/client/failure.h"
#include "text/words.h"

namespace phasor::client {
namespace {

/// The daemon outlives its caller, so it gets only its own settings and what loads, checks or
/// profiles a program. The rest, such as a service manager's NOTIFY_SOCKET, is the caller's alone.
bool ConcernsDaemon(std::string_view variable) {
  const std::string_view name = variable.substr(0, variable.find('='));
  constexpr std::array kPrefixes = {"PHASOR_", "LD_",   "GLIBC_", "MALLOC_", "OPENSSL_", "ASAN_",
                                    "LSAN_",   "TSAN_", "UBSAN_", "GCOV_",   "LLVM_"};
  if (name == "PHASOR_HOME") return false;
  return name == "PATH" || name == "TZ" || std::ranges::any_of(kPrefixes, [&](const char* prefix) {
           return name.starts_with(prefix);
         });
}

struct Launch {
  std::filesystem::path program;
  /// Null for a private daemon.
  const Home* home = nullptr;
  /// A private daemon's end of its socket.
  int socket = -1;
};

/// Runs phasord with `error_fd` as its standard error. Returns 0 or an errno.
int Spawn(const Launch& launch, int error_fd, pid_t& child) {
  std::vector<char*> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (ConcernsDaemon(*variable)) variables.push_back(*variable);
  }
  std::string home_variable = "PHASOR_HOME=";
  if (launch.home != nullptr) {
    variables.push_back(home_variable.append(launch.home->folder().native()).data());
  }
  variables.push_back(nullptr);
  std::string program = launch.program;
  std::string flag = launch.home != nullptr ? "--on-demand" : "--private";
  const std::array<char*, 3> words = {program.data(), flag.data(), nullptr};

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, error_fd, STDERR_FILENO);
  if (launch.socket >= 0) {
    posix_spawn_file_actions_adddup2(&files, launch.socket, STDIN_FILENO);
  } else {
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  }
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);

  // The daemon must not inherit the signals that this process blocks or ignores.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  const int error =
      posix_spawn(&child, program.c_str(), &files, &attributes, words.data(), variables.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return error;
}

/// Returns when the daemon has gone into the background.
void RunLauncher(Launch launch) {
  std::filesystem::path& program = launch.program;
  if (program.empty()) {
    program = std::filesystem::read_symlink("/proc/self/exe").replace_filename("phasord");
  }
  // Unlike a pipe, a file in memory needs no reader while the child runs.
  const kj::AutoCloseFd complaints(memfd_create("phasord-errors", MFD_CLOEXEC));
  pid_t child = 0;
  if (const int error = Spawn(launch, complaints.get(), child)) {
    Fail(kNoDaemon, "cannot start '{}': {}; phasor and phasord must be installed side by side",
         program.native(), std::strerror(error));
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (status == 0) return;

  std::array<char, 2000> buffer{};
  const ssize_t size = pread(complaints.get(), buffer.data(), buffer.size(), 0);
  const std::string_view said = Trimmed({buffer.data(), size > 0 ? std::size_t(size) : 0});
  if (!said.empty()) Fail(kNoDaemon, "the daemon did not start: {}", said);
  Fail(kNoDaemon, "the daemon did not start; run '{}' to see why", program.native());
}

}  // namespace

void StartDaemon(const Home& home, std::filesystem::path program) {
  RunLauncher({.program = std::move(program), .home = &home});
}

kj::AutoCloseFd StartPrivateDaemon(std::filesystem::path program) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot make a socket");
  }
  kj::AutoCloseFd ours(ends[0]);
  const kj::AutoCloseFd theirs(ends[1]);
  WidenSendBuffer(ours.get());
  RunLauncher({.program = std::move(program), .socket = theirs.get()});
  return ours;
}

kj::AutoCloseFd WatchProcess(std::uint32_t pid) {
  if (!IsDaemonProcess(pid)) return {};
  return kj::AutoCloseFd(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
}

}  // namespace phasor::client
