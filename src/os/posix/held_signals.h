#ifndef AUTOMETRIC_OS_POSIX_HELD_SIGNALS_H
#define AUTOMETRIC_OS_POSIX_HELD_SIGNALS_H

#include <pthread.h>

#include <cerrno>
#include <csignal>

namespace autometric::os {

// A write to a closed pipe, or past `ulimit -f`, raises a signal that ends the
// job. This holds both back, and takes the one that a failed write raised.
class HeldSignals {
 public:
  HeldSignals() {
    sigset_t held;
    sigemptyset(&held);
    sigaddset(&held, SIGPIPE);
    sigaddset(&held, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &held, &before_);
  }
  ~HeldSignals() {
    if (!was_held(SIGPIPE) || !was_held(SIGXFSZ)) {
      pthread_sigmask(SIG_SETMASK, &before_, nullptr);
    }
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;

  void discard(int error_code) const {
    if (error_code != EPIPE && error_code != EFBIG) return;
    int raised = error_code == EPIPE ? SIGPIPE : SIGXFSZ;
    sigset_t set;
    if (was_held(raised) || sigpending(&set) != 0) return;
    if (sigismember(&set, raised) != 1) return;
    sigemptyset(&set);
    sigaddset(&set, raised);
    sigwait(&set, &raised);
  }

 private:
  bool was_held(int signal) const { return sigismember(&before_, signal) == 1; }

  sigset_t before_{};
};

}  // namespace autometric::os

#endif
