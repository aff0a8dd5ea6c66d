// Clocks, the sampling thread, and facts about the calling process.
//
// Throughout this folder, whatever the sampling thread calls must not allocate:
// its first malloc() or free() would reserve a 64 MB arena, which counts
// against the job's `ulimit -v`. Only constructors, open() of a destination and
// functions that return strings may allocate. Paths and text are UTF-8.
#ifndef AUTOMETRIC_OS_SELF_H
#define AUTOMETRIC_OS_SELF_H

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "os/platform.h"

namespace autometric::os {

bool supported();
Pid own_pid();

// The same without a system call. A child of vfork() gets its parent's id.
#ifdef AUTOMETRIC_LINUX
Pid cached_own_pid();
#else
inline Pid cached_own_pid() { return own_pid(); }
#endif

// Whether this process was forked and has not run another program since.
bool is_fork();

std::int64_t steady_ns();
std::int64_t wall_us();
Metric thread_cpu_ns();

// Of the descendants that this process has waited for.
#ifdef AUTOMETRIC_POSIX
Metric reaped_cpu_ns();
#else
inline Metric reaped_cpu_ns() { return std::nullopt; }
#endif

// Differs between calls, processes and hosts. Not for secrets.
std::uint64_t random_bits();

// Bytes that malloc() has handed out and not got back, where that is known.
Metric malloc_bytes();

// Empty when the variable is not set.
std::string environment(const char* name);

void set_variable(const char* name, const std::string& value);

// Every variable, as "NAME=value".
std::vector<std::string> environment_entries();

// A number that changes with those entries, and is much quicker to get.
std::uint64_t environment_stamp();

// Has `hook` called with the exit code when the process exits normally. False
// where the system does not offer that.
bool call_on_exit(void (*hook)(int exit_code));

// Keeps this library mapped until the process ends, since a thread or an exit
// hook may still run its code after R has unloaded it.
void pin_library();

// Starts a detached thread with a small stack and all signals blocked. Returns
// the reason for a failure, or nothing.
std::string start_thread(void* (*body)(void*), void* argument);

// A sleep that another thread can cut short.
class WakeEvent {
 public:
  WakeEvent();
  ~WakeEvent();
  WakeEvent(const WakeEvent&) = delete;
  WakeEvent& operator=(const WakeEvent&) = delete;

  // Returns once steady_ns() reaches the deadline or ring() is called. A call
  // while nobody waits ends the next wait.
  void wait_until(std::int64_t deadline_ns);
  void ring();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace autometric::os

#endif
