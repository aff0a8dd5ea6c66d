// The kernel's high-water mark of this process's resident memory, as a mark
// that can be reset.
#ifndef AUTOMETRIC_RECORDER_PHASES_PEAK_MARK_H
#define AUTOMETRIC_RECORDER_PHASES_PEAK_MARK_H

#include <cstdint>

#include "os/process.h"
#include "recorder/run/metric_math.h"

namespace autometric {

// The most resident memory since a moment, which is 0 for the process's start.
struct PeakSince {
  Metric bytes;
  std::int64_t since_ns = 0;
};

class PeakMark {
 public:
  PeakSince read();

  // Lowers the mark, which was just read as `bytes`, to the present memory.
  // What the parent is told at exit stays the same. False where that cannot be
  // done.
  bool reset(Metric bytes);

  // After a reset: from now on the mark counts for whatever is open.
  void restart(std::int64_t now_ns) { since_ns_ = now_ns; }

 private:
  os::Process self_;
  bool is_open_ = false;
  bool can_reset_ = false;
  std::int64_t preserved_bytes_ = 0;
  std::int64_t since_ns_ = 0;
};

}  // namespace autometric

#endif
