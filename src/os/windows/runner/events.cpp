#include "os/platform.h"

#ifdef AUTOMETRIC_WINDOWS

#include "os/windows/api.h"

#include <algorithm>
#include <atomic>
#include <csignal>
#include <stdexcept>

#include "os/runner/events.h"
#include "os/runner/host.h"
#include "os/self.h"

namespace autometric::runner {
namespace {

HANDLE wake_event = nullptr;
std::atomic<bool> key_pressed{false};
std::atomic<bool> console_closed{false};

// Every process on the console gets these events, each in a new thread.
BOOL WINAPI on_console_event(DWORD event) {
  const bool key = event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
  (key ? key_pressed : console_closed) = true;
  wake_runner();
  // Windows ends the process when the handler of a closing console returns, or
  // after a few seconds, which are enough to end the log.
  if (!key) Sleep(INFINITE);
  return TRUE;
}

DWORD timeout_ms(std::int64_t deadline_ns) {
  if (deadline_ns == never) return INFINITE;
  const std::int64_t ms = (deadline_ns - os::steady_ns() + 999'999) / 1'000'000;
  return static_cast<DWORD>(std::clamp<std::int64_t>(ms, 0, 3'600'000));
}

}  // namespace

void listen_for_events() {
  wake_event = CreateEventW(nullptr, FALSE, FALSE, nullptr);
  if (wake_event == nullptr) {
    throw std::runtime_error(describe_error(static_cast<int>(GetLastError())));
  }
  SetConsoleCtrlHandler(on_console_event, TRUE);
}

// Handlers are not inherited.
void restore_signals() {}

std::vector<Signal> wait_for_event(std::int64_t deadline_ns) {
  WaitForSingleObject(wake_event, timeout_ms(deadline_ns));
  std::vector<Signal> signals;
  if (key_pressed.exchange(false)) {
    signals.push_back({SIGINT, Request::interrupt, 0, true});
  }
  if (console_closed.exchange(false)) {
    signals.push_back({SIGTERM, Request::terminate, 0, true});
  }
  return signals;
}

void wake_runner() { SetEvent(wake_event); }

void die_of(int /*signal*/) {}

}  // namespace autometric::runner

#endif
