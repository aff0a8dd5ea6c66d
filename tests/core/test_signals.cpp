#include "os/platform.h"

#ifdef AUTOMETRIC_WINDOWS
#include "os/windows/api.h"
#elif defined(AUTOMETRIC_POSIX)
#include <sys/resource.h>
#endif

#include <array>
#include <cstdlib>
#include <string>

#include "check.h"
#include "os/checked_read.h"
#include "os/signals.h"
#include "support_spawn.h"

namespace {

namespace os = autometric::os;

#if defined(AUTOMETRIC_UNSUPPORTED)
constexpr bool is_unsupported = true;
#else
constexpr bool is_unsupported = false;
#endif

// The sanitizers have handlers of their own.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool is_sanitized = true;
#elif defined(__has_feature)
constexpr bool is_sanitized =
    __has_feature(address_sanitizer) || __has_feature(thread_sanitizer);
#else
constexpr bool is_sanitized = false;
#endif

void say_signal(const os::Signal& signal) {
  const bool is_fatal = signal.next == os::Signal::Next::termination;
  check::say(std::string(signal.name) + (is_fatal ? " fatal" : ""));
}

// Without a debugger's window, or a core file.
void crash_quietly() {
#ifdef AUTOMETRIC_WINDOWS
  SetUnhandledExceptionFilter([](EXCEPTION_POINTERS*) WINAPI -> LONG {
    return EXCEPTION_EXECUTE_HANDLER;
  });
#elif defined(AUTOMETRIC_POSIX)
  const rlimit none{0, 0};
  setrlimit(RLIMIT_CORE, &none);
#endif
}

struct Outcome {
  std::string heard;
  int status;
};

Outcome crash(const char* how, bool is_watched) {
  check::Child child("crashes");
  child.tell(is_watched ? "watch" : "plain");
  child.tell(how);
  std::string heard = child.hear();
  return {heard, child.wait()};
}

}  // namespace

HELPER(crashes) {
  crash_quietly();
  if (check::hear() == "watch") os::watch_signals(say_signal, nullptr);
  if (check::hear() == "abort") std::abort();
  volatile int* volatile nowhere = nullptr;
  return *nowhere;  // NOLINT(clang-analyzer-core.NullDereference)
}

TEST_UNLESS(is_unsupported || is_sanitized,
            a_crash_is_told_and_ends_as_before) {
  const Outcome fault = crash("fault", true);
  CHECK(fault.heard == "SEGV fatal");
  CHECK(fault.status != 0 && fault.status == crash("fault", false).status);
  const Outcome aborted = crash("abort", true);
  CHECK(aborted.heard == "ABRT fatal");
  CHECK(aborted.status != 0 && aborted.status == crash("abort", false).status);
}

TEST_UNLESS(is_unsupported, a_checked_read_gathers_or_fails) {
  const std::array<char, 4> text{'a', 'b', 'c', 'd'};
  const auto address = reinterpret_cast<std::uintptr_t>(text.data());
  std::array<os::MemoryRange, 2> ranges{{{address + 2, 2}, {address, 1}}};
  std::array<char, 4> copy{};
  CHECK(os::checked_read(ranges.data(), 2, copy.data()));
  CHECK(std::string(copy.data()) == "cda");
  for (const std::uintptr_t bad : {std::uintptr_t{8}, UINTPTR_MAX - 8}) {
    ranges[1].address = bad;
    CHECK(!os::checked_read(ranges.data(), 2, copy.data()));
  }
}
