#include "recorder/recorder.h"

#include <stdexcept>
#include <utility>

#include "recorder/active_run.h"

namespace autometric {
namespace {

// For a run that a thread may still use, or whose locks a thread held at a
// fork. The list keeps it reachable, so that leak checkers stay quiet.
void abandon(std::unique_ptr<ActiveRun>& run) {
  static auto* const abandoned = new std::vector<ActiveRun*>();
  if (run) abandoned->push_back(run.release());
}

}  // namespace

Recorder::Recorder() = default;

Recorder::~Recorder() { stop(); }

ActiveRun* Recorder::run() {
  if (run_ && owner_ != os::own_pid()) abandon(run_);
  return run_.get();
}

void Recorder::start(Options options) {
  const Metric heap_bytes = std::exchange(heap_bytes_, std::nullopt);
  if (active()) return;
  if (!os::supported())
    throw std::runtime_error("This system is not supported");
  if (options.watched.empty() || options.interval_ns <= 0) {
    throw std::runtime_error("A run needs a process and an interval");
  }
  for (RunObserver* observer : options.observers) observer->prepare(options);
  run_ = std::make_unique<ActiveRun>(options, phases_, heap_bytes);
  owner_ = os::own_pid();
}

void Recorder::stop(const Ending& ending) {
  const Metric heap_bytes = std::exchange(heap_bytes_, std::nullopt);
  if (!active()) return;
  phase_totals_.clear();
  if (!run_->finish(ending, heap_bytes, last_)) return abandon(run_);
  phase_totals_ = run_->phase_totals();
  run_.reset();
}

bool Recorder::active() { return run() != nullptr; }

Status Recorder::status() {
  if (active()) return run_->status();
  return owner_ == os::own_pid() ? last_ : Status();
}

void Recorder::set_phase(std::string_view label) {
  if (!phases_.differs(label)) return;
  const std::size_t before = phases_.depth();
  phases_.set(label);
  const std::size_t fresh = label == format::default_phase ? 0 : 1;
  follow_phases(phases_.depth() - fresh, before, true);
}

std::size_t Recorder::push_phase(std::string_view label) {
  const std::size_t before = phases_.depth();
  phases_.push(label);
  follow_phases(before, before, true);
  return phases_.levels();
}

void Recorder::pop_phase(std::size_t level, bool completed) {
  while (phases_.levels() >= level) {
    const std::size_t before = phases_.depth();
    const bool is_inner = phases_.levels() > level;
    if (!phases_.pop()) return;
    follow_phases(phases_.depth(), before, completed && !is_inner);
  }
}

void Recorder::follow_phases(std::size_t kept, std::size_t depth_before,
                             bool completed) {
  const Metric heap_bytes = std::exchange(heap_bytes_, std::nullopt);
  if (!active()) return;
  if (kept == depth_before && kept == phases_.depth()) return run_->resume();
  run_->change_phase(phases_, kept, completed, heap_bytes);
}

void Recorder::pause() {
  if (active()) run_->pause();
}

void Recorder::note_heap(std::int64_t live_bytes) { heap_bytes_ = live_bytes; }

void Recorder::record_value(std::string_view name,
                            std::optional<double> value) {
  if (active()) run_->record_value(name, value);
}

void Recorder::write_record(std::string_view kind,
                            const std::function<void(RecordBuilder&)>& fill) {
  if (active()) run_->write_record(kind, fill);
}

}  // namespace autometric
