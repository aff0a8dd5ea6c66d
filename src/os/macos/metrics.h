// From the structures of macOS to our metrics. These functions make no system
// call and name no system type, so every system can test them.
#ifndef AUTOMETRIC_OS_MACOS_METRICS_H
#define AUTOMETRIC_OS_MACOS_METRICS_H

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "os/node.h"
#include "os/output.h"
#include "os/process.h"
#include "os/timebase.h"

namespace autometric::os::macos {

// libproc counts CPU in the kernel's ticks: 1 ns on Intel, 125/3 ns on Apple
// silicon. Under Rosetta, mach_timebase_info() reports Intel's all the same,
// and only the frequency of the hardware tells the truth.
inline Timebase kernel_timebase(Timebase reported, bool translated,
                                Metric ticks_per_second) {
  const bool valid = reported.numerator > 0 && reported.denominator > 0;
  if (valid && !translated) return reported;
  if (ticks_per_second.value_or(0) > 0) {
    return timebase_of(ticks_per_second.value_or(0));
  }
  return translated ? Timebase{125, 3} : Timebase{};
}

// `Usage` is rusage_info_v4.
template <class Usage>
std::int64_t own_cpu_ns(const Usage& usage, Timebase base) {
  return ticks_to_ns(usage.ri_user_time + usage.ri_system_time, base);
}

template <class Usage>
std::int64_t reaped_cpu_ns(const Usage& usage, Timebase base) {
  return ticks_to_ns(usage.ri_child_user_time + usage.ri_child_system_time,
                     base);
}

template <class Usage>
std::int64_t peak_footprint_bytes(const Usage& usage) {
  return std::max(usage.ri_lifetime_max_phys_footprint,
                  usage.ri_phys_footprint);
}

// `Info` is proc_bsdinfo.
template <class Info>
std::int64_t start_us(const Info& info) {
  return info.pbi_start_tvsec * 1'000'000 + info.pbi_start_tvusec;
}

// `Pages` is vm_statistics64. Use is Activity Monitor's: anonymous pages that
// cannot be purged, wired pages and the compressor's. The counts have 32 bits.
template <class Pages>
void add_memory(const Pages& pages, std::int64_t page_bytes, Metric total_bytes,
                NodeReading& reading) {
  reading.swap_in_bytes = pages.swapins * page_bytes;
  reading.swap_out_bytes = pages.swapouts * page_bytes;
  if (!total_bytes) return;
  const std::int64_t anonymous = std::max<std::int64_t>(
      0, std::int64_t{pages.internal_page_count} - pages.purgeable_count);
  const std::int64_t used =
      std::min(*total_bytes,
               (anonymous + pages.wire_count + pages.compressor_page_count) *
                   page_bytes);
  reading.memory_used_bytes = used;
  reading.memory_available_bytes = *total_bytes - used;
}

// `Load` is processor_cpu_load_info: hundredths of a second in the states user,
// system, idle and nice.
template <class Load>
void add_cpu(const Load* cores, std::size_t count, NodeReading& reading) {
  constexpr std::int64_t tick_us = 10'000;
  std::int64_t busy = 0;
  std::int64_t idle = 0;
  for (std::size_t core = 0; core < count; ++core) {
    const auto& ticks = cores[core].cpu_ticks;
    busy += std::int64_t{ticks[0]} + ticks[1] + ticks[3];
    idle += ticks[2];
  }
  reading.busy_us = busy * tick_us;
  reading.idle_us = idle * tick_us;
}

// `Volume` is statfs. Blocks that are free but kept for root count for nothing.
template <class Volume>
Metric fullness_of(const Volume& volume) {
  if (volume.f_bfree > volume.f_blocks) return std::nullopt;
  const double used = volume.f_blocks - volume.f_bfree;
  const double size = used + volume.f_bavail;
  if (size == 0) return std::nullopt;
  return static_cast<std::int64_t>(used * 10'000 / size);
}

// A pipe starts with 16 KiB, and a FIFO or a local socket has 8 KiB.
inline bool leaves_room(std::int64_t free_bytes, std::int64_t bytes,
                        Priority priority) {
  return free_bytes - bytes >= (priority == Priority::routine ? 4096 : 2048);
}

}  // namespace autometric::os::macos

#endif
