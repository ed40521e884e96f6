#include "protocol/home.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <format>
#include <fstream>
#include <stdexcept>
#include <string>
#include <system_error>
#include <thread>
#include <utility>

namespace phasor {
namespace {

namespace fs = std::filesystem;

/// A daemon that is alive runs at least once a second.
constexpr std::chrono::seconds kLongestSilence{3};
/// Long enough for a daemon that is stopping to save its graphs.
constexpr std::chrono::seconds kLongestWaitForDaemon{120};

[[noreturn]] void Fail(const char* action, const fs::path& path, int code = errno) {
  throw std::system_error(code, std::generic_category(), action + (" " + path.string()));
}

class Descriptor {
 public:
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (fd_ >= 0) close(fd_);
  }

  int get() const { return fd_; }
  int Release() { return std::exchange(fd_, -1); }

 private:
  int fd_;
};

/// Calls bind() or connect(), and gives its errno or 0. An address holds only 107 bytes, so a
/// longer path is reached through a descriptor of its folder.
int Attach(int socket, const fs::path& path, int (*attach)(int, const sockaddr*, socklen_t)) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const bool fits = path.native().size() < sizeof address.sun_path;
  const Descriptor folder(fits ? -1 : open(path.parent_path().c_str(), O_PATH | O_CLOEXEC));
  if (!fits && folder.get() < 0) return errno;
  const fs::path name =
      fits ? path : fs::path("/proc/self/fd") / std::to_string(folder.get()) / path.filename();
  name.native().copy(address.sun_path, sizeof address.sun_path - 1);
  const auto* generic = reinterpret_cast<const sockaddr*>(&address);
  return TEMP_FAILURE_RETRY(attach(socket, generic, sizeof address)) == 0 ? 0 : errno;
}

int NewSocket(const fs::path& path) {
  const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (fd < 0) Fail("cannot make a socket for", path);
  WidenSendBuffer(fd);
  return fd;
}

fs::path Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::string HostName() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

struct LockHolder {
  explicit LockHolder(const fs::path& lock) { std::ifstream(lock) >> pid >> host; }

  std::uint32_t pid = 0;
  std::string host;
};

std::optional<std::chrono::nanoseconds> CpuTimeOfDaemon(std::uint32_t pid) {
  clockid_t clock{};
  timespec time{};
  if (!IsDaemonProcess(pid) || clock_getcpuclockid(static_cast<pid_t>(pid), &clock) != 0 ||
      clock_gettime(clock, &time) != 0) {
    return std::nullopt;
  }
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

std::optional<ucred> PeerOf(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return std::nullopt;
  return peer;
}

}  // namespace

std::string_view Version() { return PHASOR_VERSION; }

Home Home::FromEnvironment() {
  if (const fs::path home = Variable("PHASOR_HOME"); !home.empty()) return Home(home);
  // The XDG specification says to ignore a relative path.
  if (const fs::path state = Variable("XDG_STATE_HOME"); state.is_absolute()) {
    return Home(state / "phasor");
  }
  fs::path user = Variable("HOME");
  if (user.empty()) Fail("HOME is not set; name a state folder in", "PHASOR_HOME", ENOENT);
  return Home(user / ".local/state/phasor");
}

Home::Home(const fs::path& folder) : folder_(fs::absolute(folder)) {}

int Home::Connect() const {
  Descriptor fd(NewSocket(socket()));
  // Without this, connect() waits for ever on a listener whose queue is full.
  const timeval timeout{.tv_sec = kLongestSilence.count()};
  setsockopt(fd.get(), SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
  const int error = Attach(fd.get(), socket(), connect);
  if (error == EAGAIN) FailUnanswered();
  if (error == ENOENT || error == ECONNREFUSED) return -1;
  if (error != 0) Fail("cannot connect to", socket(), error);
  if (!PeerIsSameUser(fd.get())) Fail("another user's daemon listens on", socket(), EACCES);
  return fd.Release();
}

int Home::Listen() const {
  Descriptor fd(NewSocket(socket()));
  unlink(socket().c_str());
  if (const int error = Attach(fd.get(), socket(), bind)) Fail("cannot bind", socket(), error);
  // Nobody can connect before listen(), so the socket is never open to others.
  if (chmod(socket().c_str(), S_IRUSR | S_IWUSR) != 0 || listen(fd.get(), SOMAXCONN) != 0) {
    Fail("cannot listen on", socket());
  }
  return fd.Release();
}

bool Home::IsServed() const { return Descriptor(Connect()).get() >= 0; }

void Home::AwaitUnlockedOrServed() const {
  const Descriptor fd(open(lock().c_str(), O_RDONLY | O_CLOEXEC));
  if (fd.get() < 0 && errno == ENOENT) return;
  if (fd.get() < 0) Fail("cannot open", lock());
  DaemonTimeout timeout;
  // A successor may take the lock first. It listens, which a daemon that is stopping does not.
  while (flock(fd.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK && !IsServed()) {
    const LockHolder holder(lock());
    if (timeout.HasExpired(holder.host == HostName() ? holder.pid : 0)) FailUnanswered();
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

void Home::RecordHolder(int lock_fd) {
  // A full disk must not keep the daemon from starting, so failures are ignored.
  if (ftruncate(lock_fd, 0) != 0 || lseek(lock_fd, 0, SEEK_SET) != 0) return;
  dprintf(lock_fd, "%d %s\n", getpid(), HostName().c_str());
}

void Home::FailUnanswered() const {
  const LockHolder holder(lock());
  const std::string last = holder.host.empty() ? ""
                                               : std::format(" (last taken by process {} on {})",
                                                             holder.pid, holder.host);
  throw std::runtime_error(std::format(
      "the lock {}{} is held, but no daemon answers on the socket; if that folder is on a shared "
      "file system, set PHASOR_HOME to a folder on this machine, and otherwise end the process "
      "that holds the lock",
      lock().native(), last));
}

bool DaemonTimeout::HasExpired(std::uint32_t pid) {
  const Clock::time_point now = Clock::now();
  const auto earlier = std::exchange(cpu_time_, CpuTimeOfDaemon(pid));
  if (earlier && earlier != cpu_time_) last_sign_of_life_ = now;
  return now - last_sign_of_life_ > kLongestSilence || now - began_ > kLongestWaitForDaemon;
}

bool IsDaemonProcess(std::uint32_t pid) {
  std::string name;
  std::ifstream(std::format("/proc/{}/comm", pid)) >> name;
  return name == "phasord";
}

std::uint32_t PeerProcess(int socket) { return PeerOf(socket).value_or(ucred{}).pid; }

void WidenSendBuffer(int socket) {
  const int bytes = 1 << 20;
  setsockopt(socket, SOL_SOCKET, SO_SNDBUF, &bytes, sizeof bytes);
}

bool PeerIsSameUser(int socket) {
  const std::optional<ucred> peer = PeerOf(socket);
  return peer && peer->uid == geteuid();
}

}  // namespace phasor
