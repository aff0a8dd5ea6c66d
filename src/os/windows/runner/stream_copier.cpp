#include "os/platform.h"

#ifdef AUTOMETRIC_WINDOWS

#include "os/windows/api.h"

#include <algorithm>

#include "os/runner/stream_copier.h"

namespace autometric::runner {
namespace {

// Nothing once the pipe is empty and has no writer.
os::Metric pending_bytes(const OwnedFile& pipe) {
  DWORD pending = 0;
  if (PeekNamedPipe(reinterpret_cast<HANDLE>(pipe.handle()), nullptr, 0,
                    nullptr, &pending, nullptr) == 0) {
    return std::nullopt;
  }
  return pending;
}

}  // namespace

// An anonymous pipe cannot be waited on, so it is polled: often while the
// command is talking, and less so while it is not.
bool StreamCopier::copy_until_stopped() {
  DWORD pause_ms = 1;
  while (true) {
    const bool stopped = !pending_bytes(stop_reader);
    const os::Metric pending = pending_bytes(source);
    if (!pending) return false;
    for (std::int64_t left = *pending; left > 0;) {
      const std::size_t size = copy_some();
      if (size == 0) return false;
      left -= static_cast<std::int64_t>(size);
    }
    if (stopped) return true;
    pause_ms = *pending > 0 ? 0 : std::min<DWORD>(2 * pause_ms + 1, 30);
    Sleep(pause_ms);
  }
}

// Windows has no SIGPIPE: once the runner has gone, writes to the pipe fail and
// the writer lives on.
void StreamCopier::hand_over() {}

}  // namespace autometric::runner

#endif
