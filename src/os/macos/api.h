// What the files for macOS share.
#ifndef AUTOMETRIC_OS_MACOS_API_H
#define AUTOMETRIC_OS_MACOS_API_H

#include <libproc.h>
#include <sys/resource.h>

#include <optional>

#include "os/macos/metrics.h"

namespace autometric::os::macos {

// A sysctl that is an integer of 32 or 64 bits.
Metric setting(const char* name);

Timebase timebase();

// These answer for zombies too, and only for the caller's user or for root.
std::optional<proc_bsdinfo> identity(Pid pid);
std::optional<rusage_info_v4> usage(Pid pid);

// Stores the ids that match a PROC_*_ONLY filter, and returns how many.
std::size_t list_pids(std::uint32_t filter, std::uint32_t value, Pid* found,
                      std::size_t capacity);

}  // namespace autometric::os::macos

#endif
