// One run, from its start record to its end: the caller's side of it.
#ifndef AUTOMETRIC_RECORDER_ACTIVE_RUN_H
#define AUTOMETRIC_RECORDER_ACTIVE_RUN_H

#include <functional>
#include <optional>
#include <string_view>

#include "recorder/log_writer.h"
#include "recorder/options.h"
#include "recorder/phase_stack.h"
#include "recorder/phase_tracker.h"
#include "recorder/sampler.h"

namespace autometric {

class ActiveRun {
 public:
  // Throws std::runtime_error, with no thread started and no record written.
  ActiveRun(const Options& options, const PhaseStack& phases,
            Metric heap_bytes);

  // Ends the current stay at this moment, although it is recorded only with the
  // next change.
  void pause();
  void resume() { paused_.reset(); }

  // The first `kept` levels of `phases` are as they were.
  void change_phase(const PhaseStack& phases, std::size_t kept, bool completed,
                    Metric heap_bytes);

  void record_value(std::string_view name, std::optional<double> value);

  // False if the thread is stuck in the kernel. It will write nothing more, but
  // this object must then never be destroyed.
  bool finish(Ending ending, Metric heap_bytes, Status& status);

  // Writes a record whose fields `fill` adds.
  void write_record(std::string_view kind,
                    const std::function<void(RecordBuilder&)>& fill);

  Status status();

  // Only after finish().
  std::string phase_totals() { return tracker_.totals(); }

 private:
  Snapshot snapshot(Metric heap_bytes);
  Snapshot end_of_stay(const Snapshot& now);
  Status locked_status() const;

  const std::string path_;
  const std::int64_t interval_ns_;
  const std::vector<RunObserver*> observers_;
  LogWriter writer_;
  PhaseTracker tracker_;
  Sampler sampler_;

  // The thread has its own, so that neither waits for the other's readings.
  os::Process main_;
  bool main_is_open_ = false;
  Metric first_cpu_ns_;
  Metric peak_bytes_;
  std::optional<Snapshot> paused_;
};

}  // namespace autometric

#endif
