#include "recorder/active_run.h"

namespace autometric {
namespace {

// How long stopping waits for a thread that hangs on a dead file server.
constexpr std::int64_t stop_patience_ns = 2 * second_ns;

using Lock = std::unique_lock<std::mutex>;

Lock lock_by(std::mutex& mutex, std::int64_t deadline_ns) {
  Lock lock(mutex, std::defer_lock);
  os::WakeEvent pause;
  while (!lock.try_lock() && os::steady_ns() < deadline_ns) {
    pause.wait_until(os::steady_ns() + millisecond_ns);
  }
  return lock;
}

}  // namespace

ActiveRun::ActiveRun(const Options& options, const PhaseStack& phases,
                     Metric heap_bytes)
    : path_(options.path),
      interval_ns_(options.interval_ns),
      observers_(options.observers),
      writer_(Identity::fresh()),
      tracker_(writer_, options.phase_rate),
      sampler_(options, writer_, tracker_) {
  const os::Pid pid = options.watched[main_index(options.watched)].pid;
  main_is_open_ = main_.open(pid, os::Keep::all) == os::ProcessState::alive;
  if (main_is_open_) first_cpu_ns_ = options.launched ? 0 : main_.cpu_ns();
  writer_.open(options.path);
  writer_.set_observers(observers_);
  const Snapshot now = snapshot(heap_bytes);
  // Nothing may throw once the thread runs, so the records are made first.
  write_heading(writer_.begin(format::kind::start, writer_.start_ns()),
                sampler_.heading(), options, now);
  writer_.keep_as_heading();
  tracker_.enter(phases, now);
  const Lock lock(writer_.mutex());
  sampler_.start_thread();
  writer_.write_heading();
  writer_.flush();
  for (RunObserver* observer : observers_) observer->on_start(writer_);
}

Snapshot ActiveRun::snapshot(Metric heap_bytes) {
  Snapshot now;
  now.at_ns = os::steady_ns();
  if (!main_is_open_) return now;
  const Metric cpu_ns = main_.cpu_ns();
  const os::ProcessState life = main_.read(now.memory);
  if (life == os::ProcessState::gone) return now;
  now.cpu_ns = increase(first_cpu_ns_, cpu_ns);
  if (life != os::ProcessState::alive) return now;
  peak_bytes_ = larger(peak_bytes_,
                       larger(main_.peak_bytes(), now.memory.resident_bytes));
  now.peak_bytes = peak_bytes_;
  if (heap_bytes) {
    now.heap_bytes = heap_bytes;
    now.malloc_bytes = os::malloc_bytes();
  }
  return now;
}

void ActiveRun::pause() { paused_ = snapshot({}); }

// A collection is not the phase's work, but what it leaves is the phase's
// growth.
Snapshot ActiveRun::end_of_stay(const Snapshot& now) {
  Snapshot end = now;
  if (paused_) {
    tracker_.observe(paused_->memory.resident_bytes, paused_->at_ns);
    end.at_ns = paused_->at_ns;
    end.cpu_ns = paused_->cpu_ns;
    paused_.reset();
  }
  return end;
}

void ActiveRun::change_phase(const PhaseStack& phases, std::size_t kept,
                             bool completed, Metric heap_bytes) {
  const Snapshot now = snapshot(heap_bytes);
  const Lock lock(writer_.mutex());
  tracker_.reopen_if_rotated(now.at_ns);
  for (RunObserver* observer : observers_) {
    observer->before_phase_change(writer_, tracker_.label());
  }
  tracker_.leave(kept, end_of_stay(now), completed);
  tracker_.enter(phases, now);
  writer_.flush();
  sampler_.wake_by(tracker_.due_ns());
}

void ActiveRun::record_value(std::string_view name,
                             std::optional<double> value) {
  const std::int64_t now_ns = os::steady_ns();
  const Lock lock(writer_.mutex());
  tracker_.reopen_if_rotated(now_ns);
  writer_.begin(format::kind::value, now_ns)
      .escaped(tracker_.label())
      .text(name)
      .real(value);
  writer_.commit(os::Priority::routine);
  writer_.flush();
}

void ActiveRun::write_record(std::string_view kind,
                             const std::function<void(RecordBuilder&)>& fill) {
  const Lock lock(writer_.mutex());
  fill(writer_.begin(kind, os::steady_ns()));
  writer_.commit(os::Priority::essential);
  writer_.flush();
}

bool ActiveRun::finish(Ending ending, Metric heap_bytes,
                       Status& status) {
  const bool is_released =
      sampler_.stop_thread(os::steady_ns() + stop_patience_ns);
  {
    const Lock lock = lock_by(writer_.mutex(), os::steady_ns() + second_ns / 4);
    for (RunObserver* observer : observers_) {
      if (lock) observer->before_phase_change(writer_, tracker_.label());
    }
  }
  for (RunObserver* observer : observers_) observer->on_stop(ending);
  const Snapshot now = snapshot(heap_bytes);
  const Lock lock = lock_by(writer_.mutex(), now.at_ns + stop_patience_ns / 4);
  if (!lock) {
    writer_.abandon();
    status = Status();
    status.path = path_;
    status.dropped = 1;
    status.error = "The destination has stopped responding";
    return false;
  }
  tracker_.leave(0, end_of_stay(now), !ending.failed());
  tracker_.write_folds();
  writer_.flush();
  const Status& totals = sampler_.totals();
  const Metric cpu_ns = larger(totals.tree_cpu_ns, ending.tree_cpu_ns);
  const Metric peak_bytes =
      larger(larger(totals.peak_bytes, peak_bytes_), ending.peak_bytes);
  writer_.begin(format::kind::end, os::steady_ns())
      .keyed_text("ending", ending.how)
      .keyed("exit_code", ending.exit_code)
      .keyed("signal", ending.signal)
      .keyed_text("last_error", ending.last_error)
      .keyed("tree_cpu", micros(cpu_ns))
      .keyed("peak", kib(peak_bytes))
      .keyed("oom_kills", totals.oom_kills)
      .keyed("dropped", writer_.dropped());
  writer_.commit(os::Priority::essential);
  writer_.close();
  status = locked_status();
  status.tree_cpu_ns = cpu_ns;
  status.peak_bytes = peak_bytes;
  return is_released;
}

Status ActiveRun::status() {
  const Lock lock(writer_.mutex());
  Status status = locked_status();
  status.active = true;
  return status;
}

Status ActiveRun::locked_status() const {
  Status status = sampler_.totals();
  writer_.report(status);
  status.path = path_;
  status.interval_ns = interval_ns_;
  status.folded = tracker_.folded();
  for (RunObserver* observer : observers_) observer->report(status);
  return status;
}

}  // namespace autometric
