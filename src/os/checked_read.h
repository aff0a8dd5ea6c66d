// Reads this process's own memory through the kernel, so that a bad pointer is
// an error and not a crash.
#ifndef AUTOMETRIC_OS_CHECKED_READ_H
#define AUTOMETRIC_OS_CHECKED_READ_H

#include <cstddef>
#include <cstdint>

namespace autometric::os {

struct MemoryRange {
  std::uintptr_t address;
  std::size_t bytes;
};

inline constexpr std::size_t max_memory_ranges = 128;

// Copies the ranges, in order, one after another into `out`. False if any is
// not readable, or the system forbids it. Safe in a signal handler.
bool checked_read(const MemoryRange* ranges, std::size_t count, void* out);

// The address of a symbol that R exports, or null. Looking it up at run time
// lets the package load on an R that has withdrawn the symbol.
void* r_symbol(const char* name);

}  // namespace autometric::os

#endif
