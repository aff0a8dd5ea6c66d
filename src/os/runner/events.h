// What can end one of the runner's waits: a signal, a child's exit, or a word
// from another thread. Signals belong to the process, so this state does too.
#ifndef AUTOMETRIC_OS_RUNNER_EVENTS_H
#define AUTOMETRIC_OS_RUNNER_EVENTS_H

#include <cstdint>
#include <limits>
#include <vector>

#include "os/platform.h"

namespace autometric::runner {

inline constexpr std::int64_t never = std::numeric_limits<std::int64_t>::max();

enum class Request {
  notify,     // USR1, USR2, or a signal that the caller chose to ignore.
  interrupt,  // INT, QUIT, HUP, Ctrl-C.
  terminate,  // TERM.
};

struct Signal {
  int number = 0;
  Request request = Request::notify;
  os::Pid sender = 0;
  bool from_terminal = false;  // The whole foreground group has it already.
};

// Starts to catch signals. Throws std::runtime_error.
void listen_for_events();

// Gives the process the signal mask and dispositions that the runner was
// started with. Safe between fork and exec.
void restore_signals();

// Returns after an event, or once os::steady_ns() reaches the deadline.
std::vector<Signal> wait_for_event(std::int64_t deadline_ns);

// From any thread: ends the current wait, or else the next.
void wake_runner();

// Ends the runner as if it had not caught the signal, where the system can.
void die_of(int signal);

}  // namespace autometric::runner

#endif
