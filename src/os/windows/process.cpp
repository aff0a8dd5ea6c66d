// Resident memory is the working set, and virtual memory is the private commit
// charge, which is what job objects limit.
#include "os/platform.h"

#ifdef AUTOMETRIC_WINDOWS

#include "os/windows/api.h"

#include <algorithm>
#include <cstring>

#include "os/self.h"
#include "os/windows/metrics.h"

namespace autometric::os {
namespace {

// The slots of Process::slots_.
constexpr std::size_t opened_ns = 0;
constexpr std::size_t exit_reported = 1;
constexpr std::size_t last_activity = 2;
constexpr std::size_t activity_changes = 3;

HANDLE native(Handle handle) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a handle is not an address.
  return handle == no_handle ? nullptr : reinterpret_cast<HANDLE>(handle);
}

std::optional<PROCESS_MEMORY_COUNTERS_EX> counters_of(HANDLE process) {
  PROCESS_MEMORY_COUNTERS_EX counters{};
  auto* base = reinterpret_cast<PROCESS_MEMORY_COUNTERS*>(&counters);
  if (!GetProcessMemoryInfo(process, base, sizeof counters)) {
    return std::nullopt;
  }
  return counters;
}

std::optional<windows::Birth> birth_of(HANDLE process) {
  PROCESS_BASIC_INFORMATION basic{};
  const auto times = windows::times_of(process);
  if (!times || NtQueryInformationProcess(process, ProcessBasicInformation,
                                          &basic, sizeof basic, nullptr) < 0) {
    return std::nullopt;
  }
  return windows::Birth{static_cast<Pid>(basic.UniqueProcessId),
                        static_cast<Pid>(basic.InheritedFromUniqueProcessId),
                        times->created};
}

// Changes whenever the process has run.
std::int64_t activity_of(HANDLE process) {
  if (windows::has_exited(process)) return -1;
  ULONG64 cycles = 0;
  QueryProcessCycleTime(process, &cycles);
  return static_cast<std::int64_t>(cycles);
}

void copy_command(HANDLE process, std::array<char, 64>& command) {
  std::array<wchar_t, 1024> path{};
  DWORD length = path.size();
  if (!QueryFullProcessImageNameW(process, 0, path.data(), &length)) return;
  std::wstring_view name(path.data(), length);
  name.remove_prefix(name.rfind(L'\\') + 1);
  std::array<char, 3 * MAX_PATH> text{};
  std::size_t size =
      WideCharToMultiByte(CP_UTF8, 0, name.data(), name.size(), text.data(),
                          text.size() - 1, nullptr, nullptr);
  size = std::min(size, command.size() - 1);
  while (size > 0 && (text[size] & 0xC0) == 0x80) --size;
  std::memcpy(command.data(), text.data(), size);
}

}  // namespace

namespace windows {

OwnedHandle open_process(Pid pid) {
  return OwnedHandle(
      OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION | SYNCHRONIZE, FALSE, pid));
}

// An exit code would not do: a process can exit with STILL_ACTIVE.
bool has_exited(HANDLE process) {
  return WaitForSingleObject(process, 0) == WAIT_OBJECT_0;
}

std::optional<Times> times_of(HANDLE process) {
  FILETIME created, exited, kernel, user;
  if (!GetProcessTimes(process, &created, &exited, &kernel, &user)) {
    return std::nullopt;
  }
  return Times{units(created), 100 * (units(kernel) + units(user))};
}

// Both fields hold the commit charge, but some versions fill only one.
Memory memory_of(HANDLE process) {
  const auto counters = counters_of(process);
  if (!counters) return {};
  return {counters->WorkingSetSize,
          std::max(counters->PrivateUsage, counters->PagefileUsage)};
}

IoCounters io_counters_of(HANDLE process) {
  IO_COUNTERS counters{};
  if (!GetProcessIoCounters(process, &counters)) return {};
  return {counters.ReadTransferCount, counters.WriteTransferCount};
}

Pid parent_of(HANDLE process) {
  const auto child = birth_of(process);
  if (!child) return 0;
  const OwnedHandle holder = open_process(child->creator);
  const auto parent = birth_of(holder.get());
  return parent && is_parent(*parent, *child) ? parent->pid : 0;
}

}  // namespace windows

// Ids are multiples of four, and Windows would round any other down to one.
ProcessState Process::open(Pid pid, Keep /*keep*/, const char* root) {
  close();
  pid_ = pid;
  root_ = root;
  if (pid <= 0) return ProcessState::gone;
  windows::OwnedHandle process = windows::open_process(pid);
  if (!process) {
    return GetLastError() == ERROR_INVALID_PARAMETER ? ProcessState::gone
                                                     : ProcessState::unreadable;
  }
  if (static_cast<Pid>(GetProcessId(process.get())) != pid)
    return ProcessState::gone;
  const auto times = windows::times_of(process.get());
  if (!times) return ProcessState::unreadable;
  start_ = windows::units_to_unix_us(times->created);
  slots_[opened_ns] = steady_ns();
  handles_[0] = reinterpret_cast<Handle>(process.release());
  return windows::has_exited(native(handles_[0])) ? ProcessState::zombie
                                                  : ProcessState::alive;
}

void Process::close() {
  if (handles_[0] != no_handle) CloseHandle(native(handles_[0]));
  handles_.fill(no_handle);
  slots_.fill(0);
  pid_ = 0;
  start_ = 0;
}

// Windows charges CPU time in steps of 15.6 ms, so a process can start a child,
// or exit, with no change in it, and callers would take it for idle. Its exact
// count of cycles has no fixed rate, so each change in that adds a nanosecond.
Metric Process::cpu_ns() {
  HANDLE process = native(handles_[0]);
  const auto times = windows::times_of(process);
  if (!times) return std::nullopt;
  const std::int64_t activity = activity_of(process);
  if (std::exchange(slots_[last_activity], activity) != activity) {
    ++slots_[activity_changes];
  }
  return times->cpu_ns + slots_[activity_changes];
}

Metric Process::peak_bytes() {
  const auto counters = counters_of(native(handles_[0]));
  return counters ? Metric(counters->PeakWorkingSetSize) : std::nullopt;
}

ProcessState Process::read(Memory& memory) {
  memory = {};
  HANDLE process = native(handles_[0]);
  const Memory seen = windows::memory_of(process);
  if (windows::has_exited(process)) {
    return slots_[exit_reported] != 0 ? ProcessState::gone
                                      : ProcessState::zombie;
  }
  memory = seen;
  return seen.resident_bytes ? ProcessState::alive : ProcessState::unreadable;
}

// Our own handle would keep an exited process a zombie for ever. It is one for
// a single reading of its ProcessInfo, so that its last CPU time gets counted.
ProcessState Process::read(ProcessInfo& info) {
  info = {};
  const ProcessState state = read(info.memory);
  if (state == ProcessState::gone) return state;
  if (state == ProcessState::zombie) slots_[exit_reported] = 1;
  HANDLE process = native(handles_[0]);
  const std::int64_t age_us = wall_us() - start_;
  info.age_ns = std::max<std::int64_t>(0, age_us) * 1000;
  info.parent = windows::parent_of(process);
  copy_command(process, info.command);
  return state;
}

Detail Process::detail() {
  Detail detail;
  detail.peak_bytes = peak_bytes();
  windows::add_snapshot_detail(pid_, slots_[opened_ns], detail);
  return detail;
}

IoCounters Process::io_counters() {
  return windows::io_counters_of(native(handles_[0]));
}

// Without fork(), processes share little but their libraries.
std::optional<Sharing> Process::sharing() { return std::nullopt; }

Metric Process::main_thread_cpu_ns() const { return std::nullopt; }
Metric Process::reaped_cpu_ns() const { return std::nullopt; }
bool Process::reset_peak() { return false; }
ThreadActivity Process::thread_activity() { return {}; }

}  // namespace autometric::os

#endif
