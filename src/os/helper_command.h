// Runs a shell command for the job, which must neither wait long for it nor
// lose memory to it.
#ifndef AUTOMETRIC_OS_HELPER_COMMAND_H
#define AUTOMETRIC_OS_HELPER_COMMAND_H

#include <cstdint>
#include <string>

#include "os/platform.h"

namespace autometric::os {

// What the command prints. At the deadline it is killed, without waiting for it
// to go, and the text is empty. It is never left as a child of the caller, and
// is the kernel's first choice when memory runs out.
#ifdef AUTOMETRIC_POSIX
std::string helper_output(const std::string& command, std::int64_t deadline_ns);
#else
inline std::string helper_output(const std::string&, std::int64_t) {
  return {};
}
#endif

}  // namespace autometric::os

#endif
