#include "os/self.h"

#ifdef AUTOMETRIC_LINUX

#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

#include "os/linux/files.h"
#include "os/posix/api.h"

namespace autometric::os {
namespace {

// Memory that a fork finds zeroed, or null before Linux 4.14. Emulators that
// only pretend to take advice also accept advice that does not exist.
std::atomic<Pid>* map_wiped_on_fork() {
  constexpr int wipe_on_fork = 18;  // MADV_WIPEONFORK
  constexpr std::size_t bytes = sizeof(std::atomic<Pid>);
  void* const page = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const bool is_wiped = page != MAP_FAILED && madvise(page, bytes, -1) != 0 &&
                        madvise(page, bytes, wipe_on_fork) == 0;
  return is_wiped ? new (page) std::atomic<Pid>(0) : nullptr;
}

std::atomic<Pid>* const known_pid = map_wiped_on_fork();

}  // namespace

Pid cached_own_pid() {
  if (known_pid == nullptr) return own_pid();
  if (*known_pid == 0) *known_pid = own_pid();
  return *known_pid;
}

bool is_fork() {
  std::array<char, 1024> buffer;
  const Text text = File(Path("/proc/self/stat")).read(buffer);
  const std::optional<ProcStat> stat = parse_stat(text.value_or(""));
  return stat && stat->forked;
}

#ifdef __GLIBC__

Metric malloc_bytes() {
#if __GLIBC_PREREQ(2, 33)
  const struct mallinfo2 info = mallinfo2();
  return static_cast<std::int64_t>(info.uordblks + info.hblkhd);
#else
  // Each of these fields wraps at 4 GB, so neither can be trusted in a process
  // that has that much address space.
  std::array<char, 128> buffer;
  Text sizes = File(Path("/proc/self/statm")).read(buffer);
  const Metric pages = sizes ? take_number(*sizes) : std::nullopt;
  if (!pages || *pages * getpagesize() >= std::int64_t{1} << 32) {
    return std::nullopt;
  }
  const struct mallinfo info = mallinfo();
  return std::int64_t{static_cast<unsigned>(info.uordblks)} +
         static_cast<unsigned>(info.hblkhd);
#endif
}

bool call_on_exit(void (*hook)(int)) {
  const auto relay = [](int exit_code, void* target) {
    reinterpret_cast<void (*)(int)>(target)(exit_code & 0xFF);
  };
  return on_exit(relay, reinterpret_cast<void*>(hook)) == 0;
}

#else

Metric malloc_bytes() { return std::nullopt; }
bool call_on_exit(void (*)(int)) { return false; }

#endif

struct WakeEvent::State {
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t condition{};
  bool rung = false;
};

WakeEvent::WakeEvent() : state_(std::make_unique<State>()) {
  pthread_condattr_t attributes;
  pthread_condattr_init(&attributes);
  pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
  pthread_cond_init(&state_->condition, &attributes);
  pthread_condattr_destroy(&attributes);
}

WakeEvent::~WakeEvent() { pthread_cond_destroy(&state_->condition); }

void WakeEvent::wait_until(std::int64_t deadline_ns) {
  timespec deadline{};
  deadline.tv_sec = deadline_ns / 1'000'000'000;
  deadline.tv_nsec = deadline_ns % 1'000'000'000;
  State& state = *state_;
  pthread_mutex_lock(&state.mutex);
  int code = 0;
  while (!state.rung && code == 0) {
    code = pthread_cond_timedwait(&state.condition, &state.mutex, &deadline);
  }
  state.rung = false;
  pthread_mutex_unlock(&state.mutex);
}

void WakeEvent::ring() {
  pthread_mutex_lock(&state_->mutex);
  state_->rung = true;
  pthread_cond_signal(&state_->condition);
  pthread_mutex_unlock(&state_->mutex);
}

bool has_room(int descriptor, bool socket, const Write& write) {
  int capacity = 0;
  int queued = 0;
  socklen_t size = sizeof capacity;
  if (socket) {
    // A socket's queue counts the kernel's overhead, as its capacity does.
    getsockopt(descriptor, SOL_SOCKET, SO_SNDBUF, &capacity, &size);
    ioctl(descriptor, TIOCOUTQ, &queued);
  } else {
    // A write that does not fit the rest of a page begins the next one.
    const int page = getpagesize();
    const int wasted =
        std::min(static_cast<int>(write.largest_bytes), page / 2);
    capacity = fcntl(descriptor, F_GETPIPE_SZ) / page * (page - wasted);
    ioctl(descriptor, FIONREAD, &queued);
  }
  if (capacity > 0 && queued > 0 &&
      queued + static_cast<std::int64_t>(write.bytes) >
          usable_bytes(capacity, write.priority)) {
    return false;
  }
  // A socket is written without waiting. The job's own writes can use up the
  // pages of a pipe.
  pollfd pipe{descriptor, POLLOUT, 0};
  return socket || poll(&pipe, 1, 0) > 0;
}

}  // namespace autometric::os

#endif
