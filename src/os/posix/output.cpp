#include "os/output.h"

#ifdef AUTOMETRIC_POSIX

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstring>

#include "os/posix/api.h"
#include "os/posix/held_signals.h"

namespace autometric::os {
namespace {

constexpr int first_free_descriptor = 3;

int duplicate(int descriptor) {
  const int flags = fcntl(descriptor, F_GETFL);
  if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY) {
    errno = EBADF;
    return -1;
  }
  return fcntl(descriptor, F_DUPFD_CLOEXEC, first_free_descriptor);
}

int open_to_append(const char* path) {
  // Without O_NONBLOCK, opening a FIFO would wait for a reader.
  const int opened = ::open(
      path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOCTTY,
      0666);
  if (opened < 0 || opened >= first_free_descriptor) return opened;
  // A standard stream is closed, and the log must not take its place.
  const int moved = duplicate(opened);
  ::close(opened);
  return moved;
}

std::string absolute(const std::string& path) {
  std::array<char, 4096> folder{};
  if (path.empty() || path.front() == '/' ||
      getcwd(folder.data(), folder.size()) == nullptr) {
    return path;
  }
  return std::string(folder.data()) + "/" + path;
}

}  // namespace

// What write() uses is atomic, since a signal handler may call it at any time.
struct Output::State {
  std::atomic<int> descriptor{-1};
  std::string path;  // Empty for a duplicated descriptor.
  mode_t mode = 0;
  struct stat file {};
  std::atomic<int> lost{0};       // Why a deleted file could not be made again.
  std::atomic<bool> torn{false};  // The last write stopped inside a line.
  std::atomic<std::size_t> largest_bytes{0};

  bool is_ready(std::size_t bytes, Priority priority) const {
    if (S_ISREG(mode)) return true;
    if (S_ISFIFO(mode) || S_ISSOCK(mode)) {
      return has_room(descriptor, S_ISSOCK(mode),
                      {bytes, largest_bytes, priority});
    }
    pollfd device{descriptor, POLLOUT, 0};  // Such as a stopped terminal.
    return poll(&device, 1, 0) > 0;
  }

  // Only a file without `ulimit -f` can be written with no fear of a signal.
  int write(std::string_view bytes) {
    rlimit size{};
    if (S_ISREG(mode) && getrlimit(RLIMIT_FSIZE, &size) == 0) {
      if (size.rlim_cur == RLIM_INFINITY) return put(bytes);
      // macOS sends SIGXFSZ to the process, where holding it in one thread is
      // no help.
      struct stat now {};
      if (fstat(descriptor, &now) == 0 &&
          static_cast<rlim_t>(now.st_size) >= size.rlim_cur) {
        return EFBIG;
      }
    }
    const HeldSignals signals;
    const int code = put(bytes);
    signals.discard(code);
    return code;
  }

  int put(std::string_view bytes) {
    ssize_t count = 0;
    do {
      count = S_ISSOCK(mode)
                  ? send(descriptor, bytes.data(), bytes.size(), MSG_DONTWAIT)
                  : ::write(descriptor, bytes.data(), bytes.size());
    } while (count < 0 && errno == EINTR);
    if (count < 0) return errno;
    const bool is_whole = static_cast<std::size_t>(count) == bytes.size();
    torn.store(!is_whole, std::memory_order_relaxed);
    if (is_whole) return 0;
    return S_ISREG(mode) ? ENOSPC : EAGAIN;
  }
};

Output::Output() : state_(std::make_unique<State>()) {}

Output::~Output() { close(); }

int Output::open(const std::string& path) {
  close();
  State& state = *state_;
  const int named = stream_descriptor(path).value_or(-1);
  if (named < 0) state.path = absolute(path);
  state.descriptor =
      named < 0 ? open_to_append(state.path.c_str()) : duplicate(named);
  if (state.descriptor < 0 || fstat(state.descriptor, &state.file) != 0) {
    return errno;
  }
  state.mode = state.file.st_mode;
  return 0;
}

void Output::close() {
  State& state = *state_;
  const int descriptor = state.descriptor.exchange(-1);
  if (descriptor >= 0) ::close(descriptor);
  state.path.clear();
  state.lost = 0;
  state.torn = false;
  state.largest_bytes = 0;
}

int Output::write(std::string_view bytes, Priority priority) {
  State& state = *state_;
  if (state.descriptor < 0) return EBADF;
  if (state.lost != 0) return state.lost;
  if (bytes.size() > state.largest_bytes) state.largest_bytes = bytes.size();
  if (!state.is_ready(bytes.size(), priority)) return EAGAIN;
  const int code = state.torn ? state.write("\n") : 0;
  return code != 0 ? code : state.write(bytes);
}

// Small writes pack a pipe well, and macOS keeps no more than 512 bytes whole.
std::size_t Output::batch_bytes() const {
  return S_ISFIFO(state_->mode) ? 512 : max_write_bytes;
}

bool Output::reopen_if_rotated() {
  State& state = *state_;
  if (state.path.empty() || !S_ISREG(state.mode)) return false;
  struct stat now {};
  if (::stat(state.path.c_str(), &now) == 0 &&
      now.st_ino == state.file.st_ino && now.st_dev == state.file.st_dev) {
    const bool truncated = now.st_size < state.file.st_size;
    state.file = now;
    return truncated;
  }
  const int opened = open_to_append(state.path.c_str());
  if (opened < 0) {
    // A file that was moved is still a good place to write.
    const int code = errno;
    if (fstat(state.descriptor, &now) != 0 || now.st_nlink == 0) {
      state.lost = code;
    }
    return false;
  }
  ::close(state.descriptor.exchange(opened));
  state.lost = 0;
  state.torn = false;
  fstat(opened, &state.file);
  return true;
}

std::string Output::describe(int error_code) {
  if (error_code == EAGAIN) return "Nothing is reading the pipe fast enough";
  if (error_code == ETIMEDOUT) return "The file system is not responding";
  if (error_code == ENXIO) return "Nothing is reading the pipe";
  return std::strerror(error_code);
}

}  // namespace autometric::os

#endif
