// The sampling thread's sleep between ticks and polls.
#ifndef AUTOMETRIC_OS_THREAD_SLEEP_H
#define AUTOMETRIC_OS_THREAD_SLEEP_H

#include <atomic>
#include <cstdint>

#include "os/platform.h"
#include "os/self.h"

namespace autometric::os {

#ifdef AUTOMETRIC_LINUX

// Like WakeEvent, but it can also end when the thread that constructed it gets
// busy. So an idle job needs no polling at all.
class ThreadSleep {
 public:
  static constexpr bool can_wake_on_cpu = true;

  ThreadSleep();

  // For a thread of start_thread(), which calls finish() before it ends. True
  // if it woke because the other thread has used `cpu_ns` more of CPU time.
  bool sleep_until(std::int64_t deadline_ns, Metric cpu_ns);
  void finish();

  void wake();

 private:
  bool set_timer(std::int64_t cpu_ns);

  const Pid process_;
  int cpu_clock_ = 0;
  int timer_ = -1;
  bool is_timer_set_ = false;
  std::atomic<Pid> sleeper_{0};
  std::atomic<bool> is_woken_{false};
};

#else

class ThreadSleep {
 public:
  static constexpr bool can_wake_on_cpu = false;

  bool sleep_until(std::int64_t deadline_ns, Metric /*cpu_ns*/) {
    event_.wait_until(deadline_ns);
    return false;
  }
  void finish() {}
  void wake() { event_.ring(); }

 private:
  WakeEvent event_;
};

#endif

}  // namespace autometric::os

#endif
