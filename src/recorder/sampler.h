// The work of a run's thread: ticks, and the watch on memory between them.
#ifndef AUTOMETRIC_RECORDER_SAMPLER_H
#define AUTOMETRIC_RECORDER_SAMPLER_H

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "os/resource_limits.h"
#include "os/self.h"
#include "recorder/child_reporter.h"
#include "recorder/log_writer.h"
#include "recorder/memory_poller.h"
#include "recorder/node_monitor.h"
#include "recorder/phase_tracker.h"
#include "recorder/process_tree.h"
#include "recorder/run_observer.h"
#include "recorder/start_record.h"
#include "recorder/watched_process.h"

namespace autometric {

// After the constructor, the thread allocates nothing, and holds the journal's
// mutex only to write: never while it reads the system.
class Sampler {
 public:
  Sampler(const Options& options, LogWriter& writer, PhaseTracker& tracker);

  // For the start record.
  const StartRecord& heading() const { return heading_; }

  // Throws std::runtime_error.
  void start_thread();

  // Asks for a last sample. True once the thread has let go of this object.
  bool stop_thread(std::int64_t deadline_ns);

  // These two need the journal's mutex.
  void wake_by(std::int64_t due_ns);
  const Status& totals() const { return totals_; }

 private:
  using Occasion = SampleReason;

  static void* thread_body(void* sampler) noexcept;
  void work();
  bool may_hold(std::int64_t next_tick_ns);
  void tick(std::int64_t now_ns, Occasion occasion);
  void watch(std::int64_t now_ns);
  void write_sample(std::size_t index, Occasion occasion);
  void add_to_totals(const TreeTotals& family, Occasion occasion);
  void write_system(std::int64_t now_ns);
  void read_group();
  std::int64_t memory_use();
  bool is_outlived(std::size_t index);
  void plan_look(std::int64_t now_ns);

  LogWriter& writer_;
  PhaseTracker& tracker_;
  const std::vector<RunObserver*> observers_;
  const std::int64_t interval_ns_;
  const std::size_t main_;
  std::vector<WatchedProcess> subjects_;
  os::ResourceLimits limits_;
  const std::int64_t cores_;
  std::unique_ptr<NodeMonitor> node_;
  ProcessTree tree_;
  ChildReporter children_;
  StartRecord heading_;
  MemoryPoller watch_;

  const Metric first_oom_kills_;
  Metric oom_kills_;
  Metric group_bytes_;
  std::int64_t detailed_ns_ = 0;
  std::int64_t flushed_ns_ = 0;
  std::int64_t look_ns_ = never_ns;

  // Under the journal's mutex.
  Status totals_;
  std::int64_t wake_ns_ = 0;
  std::int64_t sampled_ns_ = 0;
  double byte_seconds_ = 0;
  std::int64_t ticked_ns_ = 0;
  std::int64_t ticked_cpu_ns_ = 0;

  os::WakeEvent wake_event_;
  std::atomic<bool> stopping_{false};
  std::atomic<bool> finished_{false};
};

}  // namespace autometric

#endif
