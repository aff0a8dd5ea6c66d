// What the signal handler needs from each system. All of it is
// async-signal-safe.
#ifndef AUTOMETRIC_OS_POSIX_SIGNALS_API_H
#define AUTOMETRIC_OS_POSIX_SIGNALS_API_H

#include <csignal>

#include "os/signals.h"

namespace autometric::os {

// Fills in the sender, if a process sent the signal.
void describe_sender(const siginfo_t& info, Signal& signal);

// Whether the instruction that faulted is known to belong to a program or a
// library on disk, and not to code that was generated at run time.
bool faulted_in_library(const void* context);

}  // namespace autometric::os

#endif
