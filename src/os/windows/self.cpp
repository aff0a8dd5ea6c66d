#include "os/platform.h"

#ifdef AUTOMETRIC_WINDOWS

#include "os/windows/api.h"

#include <bcrypt.h>
#include <malloc.h>
#include <pthread.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "os/self.h"
#include "os/timebase.h"
#include "os/windows/metrics.h"

namespace autometric::os {

using windows::OwnedHandle;

std::wstring windows::widen(std::string_view text) {
  std::wstring wide(text.size(), L'\0');
  wide.resize(MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text.data(),
                                  text.size(), wide.data(), wide.size()));
  return wide;
}

std::string windows::narrow(std::wstring_view text) {
  std::string bytes(3 * text.size(), '\0');
  bytes.resize(WideCharToMultiByte(CP_UTF8, 0, text.data(), text.size(),
                                   bytes.data(), bytes.size(), nullptr,
                                   nullptr));
  return bytes;
}

bool supported() { return true; }
Pid own_pid() { return static_cast<Pid>(GetCurrentProcessId()); }
bool is_fork() { return false; }

std::int64_t steady_ns() {
  LARGE_INTEGER ticks;
  LARGE_INTEGER frequency;
  QueryPerformanceCounter(&ticks);
  QueryPerformanceFrequency(&frequency);
  return ticks_to_ns(ticks.QuadPart, timebase_of(frequency.QuadPart));
}

std::int64_t wall_us() {
  FILETIME now;
  GetSystemTimePreciseAsFileTime(&now);
  return windows::units_to_unix_us(windows::units(now));
}

Metric thread_cpu_ns() {
  FILETIME created, exited, kernel, user;
  if (!GetThreadTimes(GetCurrentThread(), &created, &exited, &kernel, &user)) {
    return std::nullopt;
  }
  return 100 * (windows::units(kernel) + windows::units(user));
}

// Should the generator fail, the clock and the id still tell runs apart.
std::uint64_t random_bits() {
  std::uint64_t bits = 0;
  BCryptGenRandom(nullptr, reinterpret_cast<PUCHAR>(&bits), sizeof bits,
                  BCRYPT_USE_SYSTEM_PREFERRED_RNG);
  return bits ^ steady_ns() ^ (std::uint64_t{GetCurrentProcessId()} << 32);
}

// It visits every block, which costs less than the garbage collection that
// comes before each call.
Metric malloc_bytes() {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the C library's choice of type.
  auto* const heap = reinterpret_cast<HANDLE>(_get_heap_handle());
  if (!HeapLock(heap)) return std::nullopt;
  std::int64_t bytes = 0;
  PROCESS_HEAP_ENTRY block{};
  while (HeapWalk(heap, &block)) {
    if ((block.wFlags & PROCESS_HEAP_ENTRY_BUSY) != 0) bytes += block.cbData;
  }
  const bool complete = GetLastError() == ERROR_NO_MORE_ITEMS;
  HeapUnlock(heap);
  return complete ? Metric(bytes) : std::nullopt;
}

std::string environment(const char* name) {
  const std::wstring key = windows::widen(name);
  std::wstring value(GetEnvironmentVariableW(key.c_str(), nullptr, 0), L'\0');
  const DWORD size =
      GetEnvironmentVariableW(key.c_str(), value.data(), value.size());
  if (size >= value.size()) return {};
  return windows::narrow({value.data(), size});
}

std::vector<std::string> environment_entries() {
  std::vector<std::string> entries;
  wchar_t* const block = GetEnvironmentStringsW();
  if (block == nullptr) return entries;
  for (const wchar_t* next = block; *next != L'\0';) {
    const std::wstring_view entry = next;
    entries.push_back(windows::narrow(entry));
    next += entry.size() + 1;
  }
  FreeEnvironmentStringsW(block);
  return entries;
}

void set_variable(const char* name, const std::string& value) {
  SetEnvironmentVariableW(windows::widen(name).c_str(),
                          windows::widen(value).c_str());
}

std::uint64_t environment_stamp() {
  wchar_t* const block = GetEnvironmentStringsW();
  if (block == nullptr) return 0;
  std::size_t size = 0;
  while (block[size] != L'\0')
    size += std::wstring_view(block + size).size() + 1;
  const std::uint64_t stamp = std::hash<std::wstring_view>()({block, size});
  FreeEnvironmentStringsW(block);
  return stamp;
}

// atexit() is not told the exit code, and in a library it runs only after the
// other threads have been killed, whatever locks they held.
bool call_on_exit(void (*)(int)) { return false; }

void pin_library() {
  static const wchar_t inside = 0;
  HMODULE library = nullptr;
  GetModuleHandleExW(
      GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
      &inside, &library);
}

// Windows handles Ctrl-C on a thread of its own, so there is nothing to block.
std::string start_thread(void* (*body)(void*), void* argument) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_t thread{};
  const int error = pthread_create(&thread, &attributes, body, argument);
  pthread_attr_destroy(&attributes);
  return error == 0 ? "" : std::strerror(error);
}

struct WakeEvent::State {
  OwnedHandle bell;
  OwnedHandle timer;
};

// An ordinary timer fires on the system's tick, every 15.6 ms. The exact kind
// came with Windows 10 (1803).
WakeEvent::WakeEvent() : state_(std::make_unique<State>()) {
  constexpr DWORD high_resolution = 0x2;
  for (const DWORD kind : {high_resolution, DWORD{0}}) {
    state_->timer = OwnedHandle(
        CreateWaitableTimerExW(nullptr, nullptr, kind, TIMER_ALL_ACCESS));
    if (state_->timer) break;
  }
  state_->bell = OwnedHandle(CreateEventW(nullptr, FALSE, FALSE, nullptr));
  if (!state_->timer || !state_->bell) {
    throw std::runtime_error("Cannot create a timer: " +
                             Output::describe(GetLastError()));
  }
}

WakeEvent::~WakeEvent() = default;

// A negative due time is relative, and so ignores changes to the wall clock.
void WakeEvent::wait_until(std::int64_t deadline_ns) {
  const HANDLE either[] = {state_->bell.get(), state_->timer.get()};
  for (auto now_ns = steady_ns(); now_ns < deadline_ns; now_ns = steady_ns()) {
    const std::int64_t left_ns =
        std::min<std::int64_t>(deadline_ns - now_ns, 60'000'000'000);
    LARGE_INTEGER due;
    due.QuadPart = -(left_ns / 100 + 1);
    const DWORD woken =
        SetWaitableTimer(either[1], &due, 0, nullptr, nullptr, FALSE)
            ? WaitForMultipleObjects(2, either, FALSE, INFINITE)
            : WaitForSingleObject(either[0], left_ns / 1'000'000 + 1);
    if (woken == WAIT_OBJECT_0) return;
  }
  ResetEvent(either[0]);
}

void WakeEvent::ring() { SetEvent(state_->bell.get()); }

}  // namespace autometric::os

#endif
