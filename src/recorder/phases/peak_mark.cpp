#include "recorder/phases/peak_mark.h"

#include "os/own_memory.h"
#include "os/self.h"

namespace autometric {
namespace {

// The kernel's count of resident pages is no more exact than this.
constexpr std::int64_t mark_tolerance_bytes = 256 << 10;

}  // namespace

PeakSince PeakMark::read() {
  if (self_.pid() != os::own_pid()) {
    is_open_ =
        self_.open(os::own_pid(), os::Keep::memory) == os::ProcessState::alive;
    preserved_bytes_ = since_ns_ = 0;
  }
  return {is_open_ ? self_.peak_bytes() : std::nullopt, since_ns_};
}

bool PeakMark::reset(Metric bytes) {
  os::Memory memory;
  if (!bytes || self_.read(memory) != os::ProcessState::alive) return false;
  if (can_reset_ &&
      *bytes <= memory.resident_bytes.value_or(0) + mark_tolerance_bytes) {
    return true;
  }
  if (*bytes > preserved_bytes_) {
    if (!os::preserve_peak()) return false;
    preserved_bytes_ = *bytes;
  }
  can_reset_ = self_.reset_peak();
  return can_reset_;
}

}  // namespace autometric
