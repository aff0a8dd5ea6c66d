// What the POSIX files need from each system.
#ifndef AUTOMETRIC_OS_POSIX_API_H
#define AUTOMETRIC_OS_POSIX_API_H

#include <cstddef>
#include <cstdint>
#include <ctime>

#include "os/output.h"

namespace autometric::os {

struct Write {
  std::size_t bytes;
  std::size_t largest_bytes;  // Of this write and those before it.
  Priority priority;
};

// Whether a pipe or a socket can take `write` without blocking, and with room
// left for the job's own output.
bool has_room(int descriptor, bool socket, const Write& write);

// How much of a pipe's or a socket's capacity records may fill.
inline std::int64_t usable_bytes(std::int64_t capacity, Priority priority) {
  return capacity / 16 * (priority == Priority::essential ? 13 : 11);
}

inline Metric clock_ns(clockid_t clock) {
  timespec now{};
  if (clock_gettime(clock, &now) != 0) return std::nullopt;
  return std::int64_t{now.tv_sec} * 1'000'000'000 + now.tv_nsec;
}

}  // namespace autometric::os

#endif
