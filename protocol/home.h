// The state folder, where a client and its daemon meet. One daemon serves one home.
//
// To start one, run `phasord --on-demand` with PHASOR_HOME set. It detaches itself, and the process
// that was run exits with 0 once some daemon listens on the socket, or else says why on standard
// error. Racing clients may all do so: the lock lets one daemon through.
#pragma once

#include <filesystem>
#include <string_view>

namespace phasor {

/// This release. A client compares it with its daemon's.
std::string_view Version();

/// Methods throw std::system_error, with the path in its message.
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
  /// The daemon holds an exclusive flock() on it until its process is gone.
  std::filesystem::path lock() const { return folder_ / "phasord.lock"; }

  /// A blocking, close-on-exec socket connected to the daemon, which the caller closes; -1 if none
  /// listens. The home's path may have any length. A daemon of another user is an error.
  int Connect() const;

  /// For the daemon that holds the lock: a listening owner-only socket, in place of any stale one.
  int Listen() const;

  bool IsServed() const;

  /// After asking the daemon to stop: blocks until its process has ended.
  void AwaitUnlocked() const;

 private:
  std::filesystem::path folder_;
};

/// Asks for room for a whole chunk of a file, which saves switches between the two processes.
void WidenSendBuffer(int socket);

/// Whether the other end of a connected Unix socket runs as this process's user.
bool PeerIsSameUser(int socket);

}  // namespace phasor
