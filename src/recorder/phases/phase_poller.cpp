#include "recorder/phases/phase_poller.h"

#include <cstdlib>

namespace autometric {
namespace {

// Nanoseconds of CPU time a second, and at once.
constexpr double phase_polling_rate = 0.0018 * second_ns;
constexpr double phase_polling_burst = 5 * millisecond_ns;

// One costly poll must not hide a spike of 100 ms. So a debt that this much
// time would repay is spread over the next polls, which wait no longer than the
// gap.
constexpr std::int64_t overdraft_ns = 2 * second_ns;
constexpr std::int64_t overdrawn_gap_ns = 80 * millisecond_ns;

// While memory rises, a peak is missed by at most the growth between two polls.
constexpr std::int64_t missed_bytes = 10'000'000;
constexpr std::int64_t missed_share = 20;  // A twentieth of the rise.
constexpr std::int64_t rising_gap_ns = 2 * millisecond_ns;

// A spike of 100 ms is seen while it still rises, at either of these.
constexpr std::int64_t changing_gap_ns = 25 * millisecond_ns;
constexpr std::int64_t steady_gap_ns = 50 * millisecond_ns;
constexpr std::int64_t steady_after_ns = second_ns;

constexpr std::int64_t noise_bytes = 1'000'000;
constexpr std::int64_t idle_cpu_share = 50;  // A fiftieth of a core.

// A few more polls find a child that was started just before the job slept.
constexpr int most_idle_polls = 3;

}  // namespace

PhasePoller::PhasePoller(bool wakes_on_cpu)
    : wakes_on_cpu_(wakes_on_cpu),
      budget_(phase_polling_rate, phase_polling_burst) {}

std::int64_t PhasePoller::next_ns() const {
  return std::max(planned_ns_, affordable_ns_);
}

void PhasePoller::note_activity(std::int64_t now_ns, bool poll_at_once) {
  changed_ns_ = now_ns;
  idle_polls_ = 0;
  // A late first poll would charge the phase for children that were there.
  if (poll_at_once && affordable_ns_ > now_ns && advances_.take_one(now_ns)) {
    affordable_ns_ = now_ns;
  }
  // No earlier than a poll that is planned already, so that a loop of short
  // phases need not wake the thread.
  planned_ns_ =
      std::min(planned_ns_, poll_at_once ? now_ns : now_ns + changing_gap_ns);
}

void PhasePoller::note_reading(std::int64_t now_ns, std::int64_t memory_bytes,
                               std::int64_t cpu_ns) {
  const std::int64_t growth_bytes = memory_bytes - memory_bytes_;
  if (std::abs(growth_bytes) >= noise_bytes) changed_ns_ = now_ns;
  const bool is_busy = changed_ns_ > read_ns_ ||
                       (cpu_ns - cpu_ns_) * idle_cpu_share > now_ns - read_ns_;
  idle_polls_ = is_busy ? 0 : std::min(idle_polls_ + 1, most_idle_polls);
  if (growth_bytes <= 0 || read_ns_ == 0) trough_bytes_ = memory_bytes;
  memory_bytes_ = memory_bytes;
  const bool sleeps = idle_polls_ == most_idle_polls && wakes_on_cpu_;
  planned_ns_ = sleeps ? never_ns : now_ns + gap_ns(now_ns, growth_bytes);
  read_ns_ = now_ns;
  cpu_ns_ = cpu_ns;
}

std::int64_t PhasePoller::gap_ns(std::int64_t now_ns,
                                 std::int64_t growth_bytes) const {
  if (idle_polls_ > 0) return changing_gap_ns << idle_polls_;
  if (growth_bytes < noise_bytes) {
    const bool is_steady = now_ns - changed_ns_ >= steady_after_ns;
    return is_steady ? steady_gap_ns : changing_gap_ns;
  }
  // A rise that began since the last reading is faster than it looks.
  const bool is_new = memory_bytes_ - trough_bytes_ <= growth_bytes;
  if (is_new) return 2 * rising_gap_ns;
  const std::int64_t step_bytes =
      std::max(missed_bytes, (memory_bytes_ - trough_bytes_) / missed_share);
  const double step_ns = static_cast<double>(now_ns - read_ns_) *
                         static_cast<double>(step_bytes) /
                         static_cast<double>(growth_bytes);
  return static_cast<std::int64_t>(
      std::clamp<double>(step_ns, rising_gap_ns, changing_gap_ns));
}

void PhasePoller::note_cost(std::int64_t now_ns, std::int64_t cost_ns) {
  budget_.allows(now_ns, 0);
  budget_.spend(static_cast<double>(cost_ns));
  const std::int64_t wait_ns = budget_.ns_until_solvent();
  affordable_ns_ = now_ns + std::max(std::min(wait_ns, overdrawn_gap_ns),
                                     wait_ns - overdraft_ns);
}

}  // namespace autometric
