// Routines for .C() that crash, install signal handlers as other libraries do,
// and forbid checked reads of memory.
#define _GNU_SOURCE
#include <errno.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <unistd.h>

void write_to_null(void) { *(volatile int*)NULL = 1; }
void call_abort(void) { abort(); }

static int recurse(volatile char* outer) {
  volatile char frame[1024] = {0};
  return outer[0] == 0 ? recurse(frame) + frame[1] : 0;
}

void overflow_stack(void) { recurse(""); }

// Calls the handler that it has replaced, if there was one.
static struct sigaction replaced;
static volatile sig_atomic_t handled = 0;

static void chain(int number, siginfo_t* info, void* context) {
  ++handled;
  if (replaced.sa_handler == SIG_DFL || replaced.sa_handler == SIG_IGN) return;
  if (replaced.sa_flags & SA_SIGINFO) {
    replaced.sa_sigaction(number, info, context);
  } else {
    replaced.sa_handler(number);
  }
}

void install_chain(int* number) {
  struct sigaction action = {.sa_sigaction = chain, .sa_flags = SA_SIGINFO};
  sigaction(*number, &action, &replaced);
}

void count_handled(int* count) { *count = handled; }
void ignore_signal(int* number) { signal(*number, SIG_IGN); }

void handler_address(int* number, double* address) {
  struct sigaction action;
  sigaction(*number, NULL, &action);
  *address = (double)(size_t)action.sa_handler;
}

#ifdef __linux__
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

// As older versions of Docker do, for this process alone.
void forbid_checked_reads(int* status) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 1, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  struct sock_fprog program = {sizeof rules / sizeof rules[0], rules};
  *status = prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
            prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}
#endif
