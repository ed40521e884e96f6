#include "protocol/client/output/programs.h"

#include <fcntl.h>
#include <kj/io.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>
#include <thread>

namespace phasor::client {
namespace {

kj::AutoCloseFd Checked(int fd) {
  if (fd < 0) throw std::system_error(errno, std::system_category());
  return kj::AutoCloseFd(fd);
}

/// `streams` become its standard input, output and error.
pid_t Spawn(std::vector<std::string>& words, std::array<int, 3> streams, short flags) {
  std::vector<char*> pointers(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  for (int fd = 0; const int stream : streams)
    posix_spawn_file_actions_adddup2(&files, stream, fd++);
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  // The calling thread may block signals, and its program may ignore SIGPIPE, as Python does.
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigaddset(&signals, SIGPIPE);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(
      &attributes, static_cast<short>(flags | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF));

  pid_t child = 0;
  const int error =
      posix_spawnp(&child, pointers[0], &files, &attributes, pointers.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) throw std::system_error(error, std::system_category());
  return child;
}

std::string Contents(int fd) {
  lseek(fd, 0, SEEK_SET);
  const kj::String text = kj::FdInputStream(fd).readAllText();
  return {text.begin(), text.size()};
}

}  // namespace

ProgramResult RunProgram(std::vector<std::string> words, std::string_view input) {
  // Unlike pipes, files in memory need nobody at their other ends while the program runs.
  const auto in_memory = [] { return Checked(memfd_create("phasor", MFD_CLOEXEC)); };
  const std::array files = {in_memory(), in_memory(), in_memory()};
  kj::FdOutputStream(files[0].get()).write(input.data(), input.size());
  lseek(files[0], 0, SEEK_SET);

  const pid_t child = Spawn(words, {files[0], files[1], files[2]}, 0);
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return {status == 0, Contents(files[1]), Contents(files[2])};
}

void LaunchProgram(std::vector<std::string> words) {
  const kj::AutoCloseFd nothing = Checked(open("/dev/null", O_RDWR | O_CLOEXEC));
  const pid_t child = Spawn(words, {nothing, nothing, nothing}, POSIX_SPAWN_SETSID);
  // A caller that lives on would otherwise keep a zombie.
  std::thread([child] { waitpid(child, nullptr, 0); }).detach();
}

}  // namespace phasor::client
