#include "os/platform.h"

#ifdef AUTOMETRIC_WINDOWS

#include "os/windows/api.h"

#include <atomic>
#include <csignal>

#include "os/signals.h"

namespace autometric::os {
namespace {

std::atomic<SignalListener> signal_listener;
LPTOP_LEVEL_EXCEPTION_FILTER previous_filter = nullptr;
void (*previous_abort_handler)(int) = SIG_DFL;

// The numbers are Linux's, which readers of a log expect.
void report_signal(int number, std::string_view name, bool is_fatal) {
  Signal signal;
  signal.number = number;
  signal.name = name;
  if (is_fatal) signal.next = Signal::Next::termination;
  if (const SignalListener listener = signal_listener) listener(signal);
}

BOOL WINAPI on_console_event(DWORD event) {
  if (event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT) {
    report_signal(interrupt_signal, "INT", false);
  } else if (event == CTRL_CLOSE_EVENT) {
    report_signal(1, "HUP", true);
  } else if (event == CTRL_SHUTDOWN_EVENT) {
    report_signal(15, "TERM", false);
  }
  return FALSE;  // The next handler decides.
}

LONG WINAPI on_unhandled_exception(EXCEPTION_POINTERS* exception) {
  switch (exception->ExceptionRecord->ExceptionCode) {
    case EXCEPTION_ACCESS_VIOLATION:
    case EXCEPTION_STACK_OVERFLOW:
      report_signal(11, "SEGV", true);
      break;
    case EXCEPTION_IN_PAGE_ERROR:
    case EXCEPTION_DATATYPE_MISALIGNMENT:
      report_signal(7, "BUS", true);
      break;
    case EXCEPTION_ILLEGAL_INSTRUCTION:
    case EXCEPTION_PRIV_INSTRUCTION:
      report_signal(4, "ILL", true);
      break;
    case EXCEPTION_INT_DIVIDE_BY_ZERO:
    case EXCEPTION_INT_OVERFLOW:
    case EXCEPTION_FLT_DIVIDE_BY_ZERO:
    case EXCEPTION_FLT_INVALID_OPERATION:
    case EXCEPTION_FLT_OVERFLOW:
      report_signal(8, "FPE", true);
      break;
    default:
      break;
  }
  return previous_filter != nullptr ? previous_filter(exception)
                                    : EXCEPTION_CONTINUE_SEARCH;
}

// abort() ends the process when this returns.
void on_abort(int number) {
  report_signal(6, "ABRT", previous_abort_handler == SIG_DFL);
  if (previous_abort_handler != SIG_DFL) previous_abort_handler(number);
}

}  // namespace

// Windows cannot show a handler without replacing it, so ours are installed
// once, and stay. Without a listener they only pass each event on.
void watch_signals(SignalListener listener, const void* /*host*/) {
  static bool is_installed = false;
  signal_listener = listener;
  if (std::exchange(is_installed, true)) return;
  SetConsoleCtrlHandler(on_console_event, TRUE);
  previous_filter = SetUnhandledExceptionFilter(on_unhandled_exception);
  previous_abort_handler = std::signal(SIGABRT, on_abort);
  if (previous_abort_handler == SIG_IGN) std::signal(SIGABRT, SIG_IGN);
}

std::vector<int> signals_without_other_handler() { return {}; }
void rewatch_signals() {}

void unwatch_signals() { signal_listener = nullptr; }

}  // namespace autometric::os

#endif
