// The state folder, where a client and its daemon meet. One daemon serves one home.
//
// To start one, run `phasord --on-demand` with PHASOR_HOME set. It detaches itself, and the process
// that was run exits with 0 once some daemon listens on the socket, or else says why on standard
// error. Racing clients may all do so: the lock lets one daemon through.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>

namespace phasor {

/// This release. A client compares it with its daemon's.
std::string_view Version();

/// Methods throw std::runtime_error, with the path in its message.
class Home {
 public:
  /// $PHASOR_HOME, else $XDG_STATE_HOME/phasor, else ~/.local/state/phasor.
  static Home FromEnvironment();
  explicit Home(const std::filesystem::path& folder);

  /// Absolute.
  const std::filesystem::path& folder() const { return folder_; }
  std::filesystem::path graphs() const { return folder_ / "graphs"; }
  std::filesystem::path socket() const { return folder_ / "phasord.sock"; }
  std::filesystem::path log() const { return folder_ / "phasord.log"; }
  /// The daemon holds an exclusive flock() on it until its process is gone. The file has the
  /// process id and host name of the last daemon that took it.
  std::filesystem::path lock() const { return folder_ / "phasord.lock"; }

  /// A blocking, close-on-exec socket connected to the daemon, which the caller closes; -1 if none
  /// listens. The home's path may have any length. A daemon of another user is an error.
  int Connect() const;

  /// For the daemon that holds the lock: a listening owner-only socket, in place of any stale one.
  int Listen() const;

  bool IsServed() const;

  /// Blocks while a daemon starts or stops: until the lock is free, or a daemon listens. Throws if
  /// the holder of the lock shows no sign of life.
  void AwaitUnlockedOrServed() const;

  /// Writes this process's id and host name to `lock_fd`. Call it after taking the lock.
  static void RecordHolder(int lock_fd);
  /// Throws the error for a home that is taken by something that does not answer.
  [[noreturn]] void FailUnanswered() const;

 private:
  std::filesystem::path folder_;
};

/// Decides how long to wait for a daemon: while its process is seen to run, or else a few seconds.
class DaemonTimeout {
 public:
  /// Call it between tries. `pid` is the daemon's, or 0 if it is unknown or on another machine.
  bool HasExpired(std::uint32_t pid);

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point began_ = Clock::now();
  Clock::time_point last_sign_of_life_ = began_;
  std::optional<std::chrono::nanoseconds> cpu_time_;
};

/// Whether `pid` is a phasord here. A daemon in a container reports an id that may belong to
/// another process outside it.
bool IsDaemonProcess(std::uint32_t pid);

/// The process at the other end of a connected Unix socket, or 0 if it cannot be seen from here.
std::uint32_t PeerProcess(int socket);

/// Enlarges the send buffer to hold a whole chunk of a file, which saves context switches.
void WidenSendBuffer(int socket);

/// Whether the other end of a connected Unix socket runs as this process's user.
bool PeerIsSameUser(int socket);

}  // namespace phasor
