// Decides when to poll memory for the peak of the open phase. The kernel's
// high-water mark shows a peak only if it is higher than all earlier ones.
#ifndef AUTOMETRIC_RECORDER_PHASES_PHASE_POLLER_H
#define AUTOMETRIC_RECORDER_PHASES_PHASE_POLLER_H

#include <cstdint>

#include "recorder/run/metric_math.h"
#include "recorder/run/token_bucket.h"

namespace autometric {

// Polls come quickly while memory rises, slowly while the job only computes,
// and not at all while it is idle.
class PhasePoller {
 public:
  // A job that has been idle counts as busy after this much CPU time.
  static constexpr std::int64_t busy_after_cpu_ns = 5 * millisecond_ns;

  // Without `wakes_on_cpu`, an idle job must still be polled now and then.
  explicit PhasePoller(bool wakes_on_cpu);

  // When the next poll is due, or never_ns.
  std::int64_t next_ns() const;

  // Whether the thread should also wake when the job gets busy.
  bool is_idle() const { return idle_polls_ > 0; }

  // A phase has begun, or the job has become busy.
  void note_activity(std::int64_t now_ns, bool poll_at_once);

  // `cpu_ns` is the job's CPU time so far, without the sampling thread's.
  void note_reading(std::int64_t now_ns, std::int64_t memory_bytes,
                    std::int64_t cpu_ns);

  // The sampling thread's CPU time, which is kept within a budget.
  void note_cost(std::int64_t now_ns, std::int64_t cost_ns);

 private:
  std::int64_t gap_ns(std::int64_t now_ns, std::int64_t growth_bytes) const;

  const bool wakes_on_cpu_;
  TokenBucket budget_;
  TokenBucket advances_{1, 4};  // Polls taken before the budget allows them.
  std::int64_t planned_ns_ = never_ns;
  std::int64_t affordable_ns_ = 0;
  std::int64_t read_ns_ = 0;
  std::int64_t changed_ns_ = 0;
  std::int64_t memory_bytes_ = 0;
  std::int64_t trough_bytes_ = 0;  // Where the present rise began.
  std::int64_t cpu_ns_ = 0;
  int idle_polls_ = 0;
};

}  // namespace autometric

#endif
