// The Windows API, and what the files for Windows share. Include it before any
// standard header, since those fix the version of the API.
#ifndef AUTOMETRIC_OS_WINDOWS_API_H
#define AUTOMETRIC_OS_WINDOWS_API_H

// Windows 8. Older releases of Rtools aim lower by default.
#if !defined(_WIN32_WINNT) || _WIN32_WINNT < 0x0602
#undef _WIN32_WINNT
#define _WIN32_WINNT 0x0602
#endif
#define WIN32_LEAN_AND_MEAN
#define PSAPI_VERSION 2
#include <windows.h>
// These need the types of <windows.h>.
#include <psapi.h>
#include <winternl.h>

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "os/process.h"

namespace autometric::os::windows {

// Failure is null in some calls and INVALID_HANDLE_VALUE in others.
class OwnedHandle {
 public:
  OwnedHandle() = default;
  explicit OwnedHandle(HANDLE handle)
      : handle_(handle == INVALID_HANDLE_VALUE ? nullptr : handle) {}
  ~OwnedHandle() {
    if (handle_ != nullptr) CloseHandle(handle_);
  }
  OwnedHandle(OwnedHandle&& other) noexcept : handle_(other.release()) {}
  OwnedHandle& operator=(OwnedHandle other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }

  explicit operator bool() const { return handle_ != nullptr; }
  HANDLE get() const { return handle_; }
  HANDLE release() { return std::exchange(handle_, nullptr); }

 private:
  HANDLE handle_ = nullptr;
};

// Empty for text that is not valid UTF-8.
std::wstring widen(std::string_view text);
std::string narrow(std::wstring_view text);

// In units of 100 ns.
inline std::int64_t units(const FILETIME& time) {
  return static_cast<std::int64_t>((std::uint64_t{time.dwHighDateTime} << 32) |
                                   time.dwLowDateTime);
}

struct Times {
  std::int64_t created = 0;  // In units of 100 ns.
  std::int64_t cpu_ns = 0;
};

// The handle keeps the id from being used again while it is open.
OwnedHandle open_process(Pid pid);
bool has_exited(HANDLE process);
std::optional<Times> times_of(HANDLE process);
Memory memory_of(HANDLE process);
IoCounters io_counters_of(HANDLE process);

// 0 once the parent is gone, whoever has its id now.
Pid parent_of(HANDLE process);

// Adds what only a list of all processes tells, from a list made after
// `since_ns`.
void add_snapshot_detail(Pid pid, std::int64_t since_ns, Detail& detail);

}  // namespace autometric::os::windows

#endif
