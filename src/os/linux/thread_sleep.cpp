#include "os/thread_sleep.h"

#ifdef AUTOMETRIC_LINUX

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <ctime>

namespace autometric::os {
namespace {

// A timer on a CPU clock can only send a signal. This one is sent to the
// sleeping thread alone, which has it blocked, and by default it is ignored.
constexpr int wake_signal = SIGURG;

// The kernel's own layouts. The C library hides the thread's id, and before
// glibc 2.34 it has the timer functions in a library of their own.
struct ThreadSignalEvent {
  sigval value{};
  int signal = wake_signal;
  int notify = 4;  // SIGEV_THREAD_ID
  int thread = 0;
  std::array<char, 64> padding{};
};

struct KernelTime {
  long seconds = 0;
  long ns = 0;
};

}  // namespace

ThreadSleep::ThreadSleep() : process_(getpid()) {
  clockid_t clock = 0;
  if (pthread_getcpuclockid(pthread_self(), &clock) == 0) cpu_clock_ = clock;
}

// Zero stops the timer.
bool ThreadSleep::set_timer(std::int64_t cpu_ns) {
  ThreadSignalEvent event;
  event.thread = sleeper_;
  if (timer_ < 0 && (cpu_clock_ == 0 || syscall(SYS_timer_create, cpu_clock_,
                                                &event, &timer_) != 0)) {
    return false;
  }
  const std::array<KernelTime, 2> repeat_and_first{
      {{}, {0, static_cast<long>(cpu_ns)}}};
  return syscall(SYS_timer_settime, timer_, 0, &repeat_and_first, nullptr) == 0;
}

bool ThreadSleep::sleep_until(std::int64_t deadline_ns, Metric cpu_ns) {
  if (sleeper_ == 0) sleeper_ = static_cast<Pid>(syscall(SYS_gettid));
  if (cpu_ns.has_value() != is_timer_set_) {
    is_timer_set_ = set_timer(cpu_ns.value_or(0)) && cpu_ns;
  }
  sigset_t awaited;
  sigemptyset(&awaited);
  sigaddset(&awaited, wake_signal);
  while (!is_woken_.exchange(false)) {
    const std::int64_t left_ns = deadline_ns - steady_ns();
    if (left_ns <= 0) break;
    const timespec left{static_cast<time_t>(left_ns / 1'000'000'000),
                        static_cast<long>(left_ns % 1'000'000'000)};
    siginfo_t info{};
    if (sigtimedwait(&awaited, &info, &left) > 0 && info.si_code == SI_TIMER) {
      is_timer_set_ = false;
      return true;
    }
  }
  return false;
}

void ThreadSleep::finish() {
  if (timer_ >= 0) syscall(SYS_timer_delete, timer_);
  sleeper_ = 0;
}

void ThreadSleep::wake() {
  is_woken_ = true;
  if (const Pid thread = sleeper_) {
    syscall(SYS_tgkill, process_, thread, wake_signal);
  }
}

}  // namespace autometric::os

#endif
