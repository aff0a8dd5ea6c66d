#include "os/runner/stream_copier.h"

#ifdef AUTOMETRIC_POSIX

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef AUTOMETRIC_LINUX
#include <sys/prctl.h>
#endif

#include <array>
#include <csignal>

namespace autometric::runner {
namespace {

pollfd readable(const OwnedFile& file) {
  return {static_cast<int>(file.handle()), POLLIN, 0};
}

// The runner's death reads as the order to stop, after which copying goes on.
[[noreturn]] void copy_to_the_end(StreamCopier& copier,
                                  const OwnedFile& outcome) {
  setsid();
#ifdef AUTOMETRIC_LINUX
  // Killing the runner by name must not take this process too.
  prctl(PR_SET_NAME, "capture-output", 0, 0, 0);
#endif
  close_all_but({copier.source.handle(), copier.file.handle(), copier.echo,
                 copier.stop_reader.handle(), outcome.handle()});
  const bool has_writer = copier.copy_until_stopped();
  const StreamCopier::Errors errors{copier.file_error, copier.echo_error};
  write_all(outcome.handle(),
            {reinterpret_cast<const char*>(&errors), sizeof errors});
  while (has_writer && copier.copy_some() > 0) {
  }
  _exit(0);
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

void StreamCopier::hand_over() {
  OwnedFile reader;
  OwnedFile writer;
  if (open_pipe(reader, writer) != 0) return;
  // It ends with the last writer, whatever signals that one survives.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &before);
  const pid_t child = fork();
  if (child == 0) {
    const pid_t grandchild = fork();
    if (grandchild == 0) copy_to_the_end(*this, writer);
    _exit(grandchild > 0 ? 0 : 1);
  }
  int status = 1;
  if (child > 0) waitpid(child, &status, 0);
  sigprocmask(SIG_SETMASK, &before, nullptr);
  if (status != 0) return;
  outcome = std::move(reader);
  for (OwnedFile* given : {&source, &file, &stop_reader}) given->close();
}

}  // namespace autometric::runner

#endif
