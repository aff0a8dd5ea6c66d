#ifndef AUTOMETRIC_OS_TIMEBASE_H
#define AUTOMETRIC_OS_TIMEBASE_H

#include <cstdint>

namespace autometric::os {

// Nanoseconds for each tick of a clock.
struct Timebase {
  std::uint64_t numerator = 1;
  std::uint64_t denominator = 1;
};

inline Timebase timebase_of(std::uint64_t ticks_per_second) {
  return {1'000'000'000, ticks_per_second};
}

// Multiplying first would overflow after 13 minutes of a 24 MHz clock.
inline std::int64_t ticks_to_ns(std::uint64_t ticks, Timebase base) {
  return static_cast<std::int64_t>(ticks / base.denominator * base.numerator +
                                   ticks % base.denominator * base.numerator /
                                       base.denominator);
}

}  // namespace autometric::os

#endif
