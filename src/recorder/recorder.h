// The core's front door: the current phase, and at most one run. Call it from
// one thread. start() throws a std::runtime_error that says why nothing was
// started.
#ifndef AUTOMETRIC_RECORDER_RECORDER_H
#define AUTOMETRIC_RECORDER_RECORDER_H

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "recorder/options.h"
#include "recorder/phase_stack.h"

namespace autometric {

class ActiveRun;
class RecordBuilder;

class Recorder {
 public:
  Recorder();
  ~Recorder();
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  // Does nothing while a run is active.
  void start(Options options);

  // Writes a last sample and the end record; nothing is written afterwards.
  void stop(const Ending& ending = {});

  // False in a forked child, until it starts a run of its own.
  bool active();

  // Of the active run, else of the last one in this process.
  Status status();

  // The last finished run's totals by phase, as a log of fold records.
  const std::string& phase_totals() const { return phase_totals_; }

  // Phases are kept whether or not a run is active.
  const PhaseStack& phases() const { return phases_; }
  void set_phase(std::string_view label);
  // Gives the number of the new level.
  std::size_t push_phase(std::string_view label);

  // Closes that level. Any still open inside it were jumped out of, and close
  // as not completed.
  void pop_phase(std::size_t level, bool completed);

  // For a caller that collects garbage at a phase change: pause() before, so
  // that the time is not charged to the phase, and note_heap() after.
  void pause();
  void note_heap(std::int64_t live_bytes);

  void record_value(std::string_view name, std::optional<double> value);

  // Writes a record whose fields `fill` adds, if a run is active.
  void write_record(std::string_view kind,
                    const std::function<void(RecordBuilder&)>& fill);

 private:
  ActiveRun* run();
  void follow_phases(std::size_t kept, std::size_t depth_before,
                     bool completed);

  PhaseStack phases_;
  std::unique_ptr<ActiveRun> run_;
  Status last_;
  std::string phase_totals_;
  os::Metric heap_bytes_;
  os::Pid owner_ = 0;
};

}  // namespace autometric

#endif
