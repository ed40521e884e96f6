#include "protocol/client/output/scratch.h"

#include <fcntl.h>
#include <kj/io.h>
#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <set>
#include <thread>

namespace phasor::client {
namespace {

namespace fs = std::filesystem;

void RemoveFolder(const fs::path& folder) {
  // Another thread may add a file meanwhile, though none once the folder itself is gone.
  constexpr int kAttempts = 100;
  std::error_code error;
  for (int i = 0; i < kAttempts && (i == 0 || error); ++i) fs::remove_all(folder, error);
}

void DieOf(int signal) {
  std::signal(signal, SIG_DFL);
  kill(getpid(), signal);
}

/// Knows a process's scratch folders, and removes them before the process ends.
class Cleaner {
 public:
  /// A forked child has neither its parent's thread nor its folders, so it gets a new Cleaner.
  static Cleaner& OfThisProcess() {
    Cleaner* known = current.load();
    if (known != nullptr && known->process_ == getpid()) return *known;
    auto* made = new Cleaner;  // Never freed, since a signal may come at any time.
    if (!current.compare_exchange_strong(known, made)) return *known;
    made->Start();
    return *made;
  }

  std::mutex mutex;
  std::set<fs::path> folders;

 private:
  Cleaner() { sem_init(&signalled_, /*pshared=*/0, 0); }

  static Cleaner* Running() {
    Cleaner* cleaner = current.load();
    return cleaner->process_ == getpid() ? cleaner : nullptr;
  }

  /// Removing a folder is not safe inside a signal handler, so a thread does it.
  static void OnSignal(int signal) {
    Cleaner* cleaner = Running();
    if (cleaner == nullptr) return DieOf(signal);
    cleaner->signal_ = signal;
    sem_post(&cleaner->signalled_);
  }

  static void OnExit() {
    Cleaner* cleaner = Running();
    if (cleaner == nullptr) return;
    const std::lock_guard lock(cleaner->mutex);
    for (const fs::path& folder : cleaner->folders) RemoveFolder(folder);
    // The program may be exiting only because it finished first.
    if (cleaner->signal_ != 0) DieOf(cleaner->signal_);
  }

  void Start() {
    std::thread([this] {
      while (sem_wait(&signalled_) != 0) {
      }
      mutex.lock();  // For good, so that no output is begun or published from here on.
      for (const fs::path& folder : folders) RemoveFolder(folder);
      DieOf(signal_);
    }).detach();
    std::atexit(OnExit);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
      struct sigaction action{};
      if (sigaction(signal, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) continue;
      action.sa_handler = OnSignal;
      action.sa_flags = SA_RESTART;
      sigaction(signal, &action, nullptr);
    }
  }

  static inline std::atomic<Cleaner*> current;
  pid_t process_ = getpid();
  sem_t signalled_{};
  std::atomic<int> signal_;
};

void SyncToDisk(const fs::path& path) {
  const kj::AutoCloseFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  // A folder can be writable and yet not readable.
  if (file.get() < 0 && errno == EACCES) return;
  CheckCall(file.get() >= 0 && fsync(file.get()) == 0, path);
}

}  // namespace

void CheckCall(bool succeeded, const fs::path& path) {
  if (succeeded) return;
  throw fs::filesystem_error("", path, std::error_code(errno, std::generic_category()));
}

Scratch::Scratch(const fs::path& parent) {
  std::string name = fs::absolute(parent / ".phasor-XXXXXX");
  Cleaner& cleaner = Cleaner::OfThisProcess();
  const std::lock_guard lock(cleaner.mutex);
  CheckCall(mkdtemp(name.data()) != nullptr, name);
  path_ = name;
  cleaner.folders.insert(path_);
}

Scratch::~Scratch() {
  Cleaner& cleaner = Cleaner::OfThisProcess();
  const std::lock_guard lock(cleaner.mutex);
  RemoveFolder(path_);
  cleaner.folders.erase(path_);
}

void Scratch::Publish(const std::function<void()>& move_out) const {
  for (const auto& entry : fs::recursive_directory_iterator(path_)) SyncToDisk(entry);
  {
    const std::lock_guard lock(Cleaner::OfThisProcess().mutex);
    move_out();
  }
  SyncToDisk(path_.parent_path());
}

}  // namespace phasor::client
