#include "protocol/client/daemon_process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <fstream>
#include <string>
#include <vector>

#include "protocol/client/failure.h"
#include "text/words.h"

namespace phasor::client {
namespace {

/// Runs `phasord --on-demand` with `error_fd` as its standard error. Returns 0 or an errno.
int Spawn(const Home& home, std::string program, int error_fd, pid_t& child) {
  constexpr std::string_view kHomeVariable = "PHASOR_HOME=";
  std::string home_variable = std::string(kHomeVariable) + home.folder().native();
  std::vector<char*> variables = {home_variable.data()};
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!std::string_view(*variable).starts_with(kHomeVariable)) variables.push_back(*variable);
  }
  variables.push_back(nullptr);
  std::string flag = "--on-demand";
  const std::array<char*, 3> words = {program.data(), flag.data(), nullptr};

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, error_fd, STDERR_FILENO);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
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

}  // namespace

void StartDaemon(const Home& home, std::filesystem::path program) {
  if (program.empty()) {
    program = std::filesystem::read_symlink("/proc/self/exe").replace_filename("phasord");
  }
  // Unlike a pipe, a file in memory needs no reader while the child runs.
  const kj::AutoCloseFd complaints(memfd_create("phasord-errors", MFD_CLOEXEC));
  pid_t child = 0;
  if (const int error = Spawn(home, program, complaints.get(), child)) {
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
  if (said.empty()) Fail(kNoDaemon, "the daemon did not start; see {}", home.log().native());
  Fail(kNoDaemon, "the daemon did not start: {}", said);
}

kj::AutoCloseFd WatchProcess(std::uint32_t pid) {
  // A daemon in a container gives a number that is another process's here.
  std::string name;
  std::ifstream(std::format("/proc/{}/comm", pid)) >> name;
  if (name != "phasord") return {};
  return kj::AutoCloseFd(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
}

}  // namespace phasor::client
