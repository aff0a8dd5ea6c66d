#include "os/platform.h"

#ifdef AUTOMETRIC_MACOS

#include <sys/event.h>
#include <unistd.h>

#include "os/macos/metrics.h"
#include "os/posix/api.h"

namespace autometric::os {

// Only kqueue tells the free space of pipes, FIFOs and sockets alike: FIONREAD
// and SO_NWRITE read 0 on the writing end.
//
// A lost reader counts as no room, because macOS sends SIGPIPE to the process,
// not to the thread that wrote, so a signal mask would not hold it back.
bool has_room(int descriptor, bool /*socket*/, const Write& write) {
  const int queue = kqueue();
  if (queue < 0) return false;
  struct kevent event {};
  EV_SET(&event, descriptor, EVFILT_WRITE, EV_ADD, 0, 0, nullptr);
  const timespec no_wait{};
  const int ready = kevent(queue, &event, 1, &event, 1, &no_wait);
  ::close(queue);
  return ready == 1 && (event.flags & (EV_EOF | EV_ERROR)) == 0 &&
         macos::leaves_room(event.data, write.bytes, write.priority);
}

}  // namespace autometric::os

#endif
