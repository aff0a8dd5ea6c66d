#include "os/runner/stream_copier.h"

#ifdef AUTOMETRIC_POSIX

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "os/runner/events.h"

namespace autometric::runner {
namespace {

pollfd readable(const OwnedFile& file) {
  return {static_cast<int>(file.handle()), POLLIN, 0};
}

}  // namespace

bool StreamCopier::copy_until_stopped() {
  std::array<pollfd, 2> watched{readable(source), readable(stop_reader)};
  while (true) {
    if (poll(watched.data(), watched.size(), -1) < 0) continue;
    if (watched[1].revents != 0) break;
    if (copy_some() == 0) return false;
  }
  // Only what is there now: a descendant may go on writing for ever.
  int pending = 0;
  ioctl(watched[0].fd, FIONREAD, &pending);
  while (pending > 0) {
    const std::size_t size = copy_some();
    if (size == 0) return false;
    pending -= static_cast<int>(size);
  }
  return poll(watched.data(), 1, 0) <= 0 || copy_some() > 0;
}

void StreamCopier::detach() {
  if (fork() != 0) return;
  restore_signals();
  // It ends with the last writer, whatever signals that one survives.
  for (const int signal : {SIGINT, SIGQUIT, SIGHUP, SIGPIPE, SIGXFSZ}) {
    std::signal(signal, SIG_IGN);
  }
  close_all_but({source.handle(), file.handle(), echo});
  while (copy_some() > 0) {
  }
  _exit(0);
}

}  // namespace autometric::runner

#endif
