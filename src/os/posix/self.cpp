#include "os/self.h"

#ifdef AUTOMETRIC_POSIX

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "os/posix/api.h"

#ifdef AUTOMETRIC_MACOS
#include <crt_externs.h>
#endif

namespace autometric::os {
namespace {

char** first_variable() {
#ifdef AUTOMETRIC_MACOS
  return *_NSGetEnviron();  // A library cannot link to `environ`.
#else
  return environ;
#endif
}

int create_thread(void* (*body)(void*), void* argument,
                  std::size_t stack_bytes) {
  pthread_attr_t attributes;
  int code = pthread_attr_init(&attributes);
  if (code != 0) return code;
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_attr_setstacksize(&attributes, stack_bytes);
  pthread_t thread{};
  code = pthread_create(&thread, &attributes, body, argument);
  pthread_attr_destroy(&attributes);
  return code;
}

}  // namespace

bool supported() { return true; }

Pid own_pid() { return getpid(); }

std::int64_t steady_ns() { return clock_ns(CLOCK_MONOTONIC).value_or(0); }

std::int64_t wall_us() { return clock_ns(CLOCK_REALTIME).value_or(0) / 1000; }

Metric thread_cpu_ns() { return clock_ns(CLOCK_THREAD_CPUTIME_ID); }

Metric reaped_cpu_ns() {
  rusage usage{};
  if (getrusage(RUSAGE_CHILDREN, &usage) != 0) return std::nullopt;
  const std::int64_t seconds = usage.ru_utime.tv_sec + usage.ru_stime.tv_sec;
  return (seconds * 1'000'000 + usage.ru_utime.tv_usec +
          usage.ru_stime.tv_usec) *
         1000;
}

std::uint64_t random_bits() {
  std::uint64_t bits = 0;
  const int source = ::open("/dev/urandom", O_RDONLY | O_CLOEXEC);
  if (source >= 0) {
    if (::read(source, &bits, sizeof bits) < 0) bits = 0;
    ::close(source);
  }
  // Enough by itself in a sandbox without /dev.
  const auto moment = static_cast<std::uint64_t>(wall_us() ^ steady_ns());
  const auto process = static_cast<std::uint64_t>(own_pid());
  return bits ^ (moment * 0x9E3779B97F4A7C15U) ^ (process << 16);
}

std::string environment(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

void set_variable(const char* name, const std::string& value) {
  setenv(name, value.c_str(), 1);
}

std::vector<std::string> environment_entries() {
  char** entry = first_variable();
  std::vector<std::string> entries;
  while (entry != nullptr && *entry != nullptr) entries.emplace_back(*entry++);
  return entries;
}

std::uint64_t environment_stamp() {
#ifdef __GLIBC__
  // Its setenv() neither overwrites nor frees an entry, so addresses will do.
  const std::hash<const char*> hash;
#else
  const std::hash<std::string_view> hash;
#endif
  std::uint64_t stamp = 0;
  char** entry = first_variable();
  while (entry != nullptr && *entry != nullptr) {
    // Squares, because two addresses may well move by opposite amounts.
    const std::uint64_t part = hash(*entry++);
    stamp += part * part;
  }
  return stamp;
}

void pin_library() {
  Dl_info library{};
  if (dladdr(reinterpret_cast<void*>(&create_thread), &library) != 0) {
    dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  }
}

std::string start_thread(void* (*body)(void*), void* argument) {
  // The thread inherits this mask, so no signal can reach it even briefly.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  // glibc carves other libraries' thread-local storage out of the stack, and
  // refuses a stack that cannot hold it.
  int code = EINVAL;
  for (std::size_t kib = 512; code == EINVAL && kib <= 32768; kib *= 4) {
    code = create_thread(body, argument, kib * 1024);
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return code == 0 ? "" : std::strerror(code);
}

}  // namespace autometric::os

#endif
