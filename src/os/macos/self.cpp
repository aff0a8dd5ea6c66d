#include "os/platform.h"

#ifdef AUTOMETRIC_MACOS

#include <mach/mach_time.h>
#include <malloc/malloc.h>
#include <pthread.h>
#include <sys/sysctl.h>

#include <algorithm>

#include "os/macos/api.h"
#include "os/self.h"

namespace autometric::os {

// Both processors are little-endian, so a short answer fills the low half.
Metric macos::setting(const char* name) {
  std::int64_t value = 0;
  std::size_t size = sizeof value;
  if (sysctlbyname(name, &value, &size, nullptr, 0) != 0) return std::nullopt;
  return value;
}

Timebase macos::timebase() {
  static const Timebase base = [] {
    mach_timebase_info_data_t reported{};
    mach_timebase_info(&reported);
    return kernel_timebase({reported.numer, reported.denom},
                           setting("sysctl.proc_translated") == 1,
                           setting("hw.tbfrequency"));
  }();
  return base;
}

bool is_fork() {
  const auto info = macos::identity(own_pid());
  return info && (info->pbi_flags & PROC_FLAG_EXEC) == 0;
}

Metric malloc_bytes() {
  malloc_statistics_t all_zones{};
  malloc_zone_statistics(nullptr, &all_zones);
  return all_zones.size_in_use;
}

// There is only atexit(), which is not told the exit code.
bool call_on_exit(void (*)(int)) { return false; }

struct WakeEvent::State {
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
  bool rung = false;
};

WakeEvent::WakeEvent() : state_(std::make_unique<State>()) {}

WakeEvent::~WakeEvent() {
  pthread_cond_destroy(&state_->changed);
  pthread_mutex_destroy(&state_->mutex);
}

// An absolute wait here would follow the wall clock. The relative one counts
// Mach time, which is never set.
void WakeEvent::wait_until(std::int64_t deadline_ns) {
  constexpr std::int64_t second_ns = 1'000'000'000;
  pthread_mutex_lock(&state_->mutex);
  while (!state_->rung) {
    const std::int64_t now_ns = steady_ns();
    if (now_ns >= deadline_ns) break;
    const std::int64_t left_ns = std::min(deadline_ns - now_ns, 60 * second_ns);
    const timespec left{left_ns / second_ns, left_ns % second_ns};
    pthread_cond_timedwait_relative_np(&state_->changed, &state_->mutex, &left);
  }
  state_->rung = false;
  pthread_mutex_unlock(&state_->mutex);
}

void WakeEvent::ring() {
  pthread_mutex_lock(&state_->mutex);
  state_->rung = true;
  pthread_cond_signal(&state_->changed);
  pthread_mutex_unlock(&state_->mutex);
}

}  // namespace autometric::os

#endif
