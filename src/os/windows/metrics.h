// The rules and arithmetic of the files for Windows. These functions make no
// system call and name no system type, so every system can test them.
#ifndef AUTOMETRIC_OS_WINDOWS_METRICS_H
#define AUTOMETRIC_OS_WINDOWS_METRICS_H

#include <algorithm>
#include <bitset>
#include <cstdint>
#include <string>

#include "os/output.h"
#include "os/resource_limits.h"

namespace autometric::os::windows {

// Windows counts time in units of 100 ns, and dates from 1601.
inline std::int64_t units_to_unix_us(std::int64_t units) {
  return units / 10 - 11'644'473'600'000'000;
}

struct Birth {
  Pid pid = 0;
  Pid creator = 0;
  std::int64_t time = 0;
};

// A process keeps its creator's id for life, and ids are soon used again. A
// true parent is no younger than its child.
inline bool is_parent(const Birth& ancestor, const Birth& child) {
  return child.creator == ancestor.pid && child.pid != ancestor.pid &&
         ancestor.time <= child.time;
}

// A mask covers one group of at most 64 processors. A process that may use all
// of its group, or that spans groups (mask 0), is taken to be unconfined.
inline std::int64_t cores_allowed(std::uint64_t process_mask,
                                  std::uint64_t group_mask,
                                  std::int64_t node_cores) {
  if (process_mask == 0 || process_mask == group_mask) return node_cores;
  return static_cast<std::int64_t>(std::bitset<64>(process_mask).count());
}

// JOBOBJECT_CPU_RATE_CONTROL_INFORMATION, whose second word is a union.
struct CpuRate {
  std::uint32_t flags = 0;
  std::uint32_t value = 0;
};

// Rates are ten-thousandths of the whole node. A weight limits nothing.
inline void add_cpu_rate(CpuRate rate, Limits& limits) {
  constexpr std::uint32_t enabled = 0x1;
  constexpr std::uint32_t hard_cap = 0x4;
  constexpr std::uint32_t minimum_and_maximum = 0x10;
  if ((rate.flags & enabled) == 0 || !limits.node_cores) return;
  std::int64_t share = 0;
  if ((rate.flags & hard_cap) != 0) share = rate.value;
  if ((rate.flags & minimum_and_maximum) != 0) share = rate.value >> 16;
  if (share == 0) return;
  const std::int64_t cap =
      std::max<std::int64_t>(1, *limits.node_cores * share / 10);
  limits.millicores = std::min(limits.millicores.value_or(cap), cap);
}

// `Job` is JOBOBJECT_EXTENDED_LIMIT_INFORMATION. Both limits are on committed
// memory, which is what we report as virtual.
template <class Job>
void add_job_memory(const Job& job, Limits& limits) {
  constexpr std::uint32_t for_each_process = 0x100;
  constexpr std::uint32_t for_the_job = 0x200;
  const std::uint32_t flags = job.BasicLimitInformation.LimitFlags;
  if ((flags & for_each_process) != 0) {
    limits.virtual_bytes = job.ProcessMemoryLimit;
  }
  if ((flags & for_the_job) != 0) {
    limits.group_memory_bytes = job.JobMemoryLimit;
  }
}

// Whether to try a write, from a pipe's size and its WriteQuotaAvailable. That
// value also falls by the size of a read that is waiting, so next to nothing
// means either a full pipe or an eager reader, and only trying tells which. For
// the same reason the share left to the job is under a half: a reader's buffer
// is often half the pipe.
inline bool worth_writing(std::int64_t size, std::int64_t available,
                          std::int64_t bytes, Priority priority) {
  if (available < 64) return true;
  if (available == size) return bytes <= size;
  return available - bytes >= size / (priority == Priority::routine ? 4 : 8);
}

// Lifts the limit of 260 characters from an absolute, normalised path.
inline std::wstring unlimited_path(const std::wstring& path) {
  const auto begins = [&](const wchar_t* text) {
    return path.rfind(text, 0) == 0;
  };
  if (path.size() < 248 || begins(L"\\\\?\\") || begins(L"\\\\.\\")) {
    return path;
  }
  return begins(L"\\\\") ? L"\\\\?\\UNC" + path.substr(1) : L"\\\\?\\" + path;
}

}  // namespace autometric::os::windows

#endif
