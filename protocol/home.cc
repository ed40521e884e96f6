#include "protocol/home.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <string>
#include <system_error>
#include <thread>
#include <utility>

namespace phasor {
namespace {

namespace fs = std::filesystem;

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
  const int error = Attach(fd.get(), socket(), connect);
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

void Home::AwaitUnlocked() const {
  const Descriptor fd(open(lock().c_str(), O_RDONLY | O_CLOEXEC));
  if (fd.get() < 0 && errno == ENOENT) return;
  if (fd.get() < 0) Fail("cannot open", lock());
  // A successor may take the lock first. It listens, which a daemon that is stopping does not.
  while (flock(fd.get(), LOCK_SH | LOCK_NB) != 0 && !IsServed()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

void WidenSendBuffer(int socket) {
  const int bytes = 1 << 20;
  setsockopt(socket, SOL_SOCKET, SO_SNDBUF, &bytes, sizeof bytes);
}

bool PeerIsSameUser(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

}  // namespace phasor
