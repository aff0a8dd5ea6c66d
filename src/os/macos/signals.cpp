#include "os/signals.h"

#ifdef AUTOMETRIC_MACOS

#include <libproc.h>

#include "os/posix/signals_api.h"

namespace autometric::os {

void describe_sender(const siginfo_t& info, Signal& signal) {
  if (info.si_pid <= 0) return;
  signal.sender_pid = info.si_pid;
  proc_name(info.si_pid, signal.sender.data(), signal.sender.size() - 1);
}

// The dynamic linker could tell, but not from within a signal handler.
bool faulted_in_library(const void*) { return false; }

}  // namespace autometric::os

#endif
