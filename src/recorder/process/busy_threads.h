// Counts a process's threads that are running or waiting for a CPU. Unlike CPU
// time, this shows four busy workers on two cores as four.
#ifndef AUTOMETRIC_RECORDER_PROCESS_BUSY_THREADS_H
#define AUTOMETRIC_RECORDER_PROCESS_BUSY_THREADS_H

#include <cstdint>

#include "os/process.h"
#include "recorder/run/metric_math.h"
#include "recorder/run/token_bucket.h"

namespace autometric {

// A thread counts if it is runnable now, and the process has had that many
// runnable on average since the last reading. One that only wakes does not.
class BusyThreads {
 public:
  static constexpr std::int64_t shortest_gap_ns = 50 * millisecond_ns;

  BusyThreads() = default;
  BusyThreads(std::int64_t since_ns, std::int64_t cpu_ns)
      : since_ns_(since_ns), cpu_ns_(cpu_ns), runnable_ns_(cpu_ns) {}

  // `info` is this moment's, or empty. Threads are read one by one only if CPU
  // time leaves the answer open and `budget` allows.
  void update(os::Process& process, const os::ProcessInfo& info,
              std::int64_t now_ns, std::int64_t cpu_ns, TokenBucket& budget);

  std::int64_t count() const { return count_; }

 private:
  std::int64_t since_ns_ = 0;
  std::int64_t cpu_ns_ = 0;
  std::int64_t runnable_ns_ = 0;
  Metric main_cpu_ns_;
  std::int64_t count_ = 0;
};

}  // namespace autometric

#endif
