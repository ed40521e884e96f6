#include "daemon/process/home_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <format>
#include <system_error>

namespace phasor {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void Fail(int code, std::string_view action, const fs::path& path) {
  throw std::system_error(code, std::generic_category(),
                          std::format("{} {}", action, path.native()));
}

bool HoldsOnlyOurFiles(const Home& home) {
  return std::ranges::all_of(fs::directory_iterator(home.folder()), [&](const auto& entry) {
    return entry.path() == home.graphs() ||
           entry.path().filename().native().starts_with("phasord.");
  });
}

void PrepareFolder(const Home& home) {
  std::error_code error;
  fs::create_directories(home.folder(), error);
  if (error) Fail(error.value(), "cannot make the state folder", home.folder());
  struct stat status{};
  if (stat(home.folder().c_str(), &status) != 0) Fail(errno, "cannot read", home.folder());
  if (status.st_uid != geteuid()) {
    Fail(EACCES, "set PHASOR_HOME to a folder of your own; another user owns", home.folder());
  }
  // A folder with other uses keeps its mode. What we put in it is private all the same.
  if (HoldsOnlyOurFiles(home)) fs::permissions(home.folder(), fs::perms::owner_all);
}

}  // namespace

std::optional<HomeLock> HomeLock::Acquire(const Home& home) {
  PrepareFolder(home);
  const int fd =
      open(home.lock().c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR);
  if (fd < 0) Fail(errno, "cannot open", home.lock());

  while (flock(fd, LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) Fail(errno, "cannot lock", home.lock());
    if (home.IsServed()) {
      close(fd);
      return std::nullopt;
    }
    home.AwaitUnlockedOrServed();
  }
  Home::RecordHolder(fd);
  return HomeLock(fd, home);
}

bool HomeLock::Holds() const {
  struct stat held{};
  struct stat named{};
  return fstat(fd_, &held) == 0 && stat(home_.lock().c_str(), &named) == 0 &&
         held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

}  // namespace phasor
