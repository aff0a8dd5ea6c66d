#include "os/runner/events.h"

#ifdef AUTOMETRIC_POSIX

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <stdexcept>

#include "os/runner/host.h"
#include "os/self.h"

namespace autometric::runner {
namespace {

// PIPE and XFSZ are here to be ignored: a failed write must not end the runner.
constexpr std::array<int, 9> handled{SIGINT,  SIGTERM, SIGHUP,
                                     SIGQUIT, SIGUSR1, SIGUSR2,
                                     SIGCHLD, SIGPIPE, SIGXFSZ};
std::array<struct sigaction, handled.size()> first_actions;
sigset_t first_mask;
std::array<int, 2> queue{-1, -1};

// Goes through the pipe `queue` in one piece. Number 0 only ends a wait.
struct Notice {
  int number;
  int code;
  pid_t sender;
};

void post(const Notice& notice) {
  const int saved = errno;
  // A pipe that is full will end the wait anyway.
  [[maybe_unused]] const ssize_t size = write(queue[1], &notice, sizeof notice);
  errno = saved;
}

void on_signal(int number, siginfo_t* info, void* /*context*/) {
  post({number, info->si_code, info->si_pid});
}

bool was_ignored(int number) {
  const auto at = std::find(handled.begin(), handled.end(), number);
  return first_actions[at - handled.begin()].sa_handler == SIG_IGN;
}

#ifdef AUTOMETRIC_LINUX
bool is_from_terminal(const Notice& notice) {
  // A hangup goes to the session's leader alone, and to the rest as that exits.
  if (notice.number == SIGHUP && getsid(0) == getpid()) return false;
  return notice.code == SI_KERNEL;
}
#else
// macOS does not mark the terminal's signals, so a key is presumed whenever one
// could have been pressed.
bool is_from_terminal(const Notice& notice) {
  if (notice.number != SIGINT && notice.number != SIGQUIT) return false;
  OwnedFile terminal;
  return terminal.open_to_read("/dev/tty") == 0 &&
         tcgetpgrp(static_cast<int>(terminal.handle())) == getpgrp();
}
#endif

// A script's `&` has INT ignored so that Ctrl-C passes it by, yet `kill -INT`
// is still meant.
Request request_of(int number, bool from_terminal) {
  if (number == SIGUSR1 || number == SIGUSR2) return Request::notify;
  if (was_ignored(number) && (number != SIGINT || from_terminal)) {
    return Request::notify;
  }
  return number == SIGTERM ? Request::terminate : Request::interrupt;
}

int timeout_ms(std::int64_t deadline_ns) {
  if (deadline_ns == never) return -1;
  const std::int64_t ms = (deadline_ns - os::steady_ns() + 999'999) / 1'000'000;
  return static_cast<int>(std::clamp<std::int64_t>(ms, 0, 3'600'000));
}

}  // namespace

void listen_for_events() {
  if (pipe(queue.data()) != 0) throw std::runtime_error(describe_error(errno));
  for (const int end : queue) {
    fcntl(end, F_SETFD, FD_CLOEXEC);
    fcntl(end, F_SETFL, O_NONBLOCK);
  }
  sigset_t caught;
  sigemptyset(&caught);
  for (std::size_t i = 0; i < handled.size(); ++i) {
    struct sigaction action {};
    sigfillset(&action.sa_mask);
    if (handled[i] == SIGPIPE || handled[i] == SIGXFSZ) {
      action.sa_handler = SIG_IGN;
    } else {
      action.sa_sigaction = on_signal;
      action.sa_flags = SA_SIGINFO | SA_RESTART | SA_NOCLDSTOP;
      sigaddset(&caught, handled[i]);
    }
    sigaction(handled[i], &action, &first_actions[i]);
  }
  sigprocmask(SIG_UNBLOCK, &caught, &first_mask);
}

void restore_signals() {
  for (std::size_t i = 0; i < handled.size(); ++i) {
    sigaction(handled[i], &first_actions[i], nullptr);
  }
  sigprocmask(SIG_SETMASK, &first_mask, nullptr);
}

std::vector<Signal> wait_for_event(std::int64_t deadline_ns) {
  pollfd ready{queue[0], POLLIN, 0};
  poll(&ready, 1, timeout_ms(deadline_ns));
  std::vector<Signal> signals;
  Notice notice{};
  while (read(queue[0], &notice, sizeof notice) == sizeof notice) {
    if (notice.number == 0 || notice.number == SIGCHLD) continue;
    const bool from_terminal = is_from_terminal(notice);
    signals.push_back({notice.number, request_of(notice.number, from_terminal),
                       notice.sender, from_terminal});
  }
  return signals;
}

void wake_runner() { post({}); }

void die_of(int signal) {
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace autometric::runner

#endif
