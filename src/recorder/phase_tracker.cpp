#include "recorder/phase_tracker.h"

#include <cmath>

namespace autometric {
namespace {

constexpr double burst_seconds = 50;

// Folds wait for a tick, but at most this long and at least this long for each
// name, which bounds both what a death loses and what a loop can write.
constexpr std::int64_t longest_fold_ns = second_ns;
constexpr std::int64_t fold_ns_per_name = 5 * millisecond_ns;

// How long a folded stay must last to be written after all.
std::int64_t patience_ns(double changes_per_second) {
  const double seconds = 1 / std::clamp(changes_per_second, 1.0, 200.0);
  return std::llround(seconds * second_ns);
}

}  // namespace

PhaseTracker::PhaseTracker(LogWriter& writer, double changes_per_second)
    : writer_(writer),
      allowance_(changes_per_second,
                 std::max(burst_seconds * changes_per_second, 1.0)),
      patience_ns_(patience_ns(changes_per_second)) {}

void PhaseTracker::leave(std::size_t kept, const Snapshot& now,
                         bool completed) {
  while (!stays_.empty() &&
         (stays_.back().depth > kept || stays_.back().depth == 0)) {
    const Stay& stay = stays_.back();
    const std::string_view name = stay.label.escaped();
    const PhaseTotals tally =
        PhaseTotals::of(stay.before, now, stay.seen_bytes, completed);
    totals_.add(name, stay.depth, tally);
    if (announced_ == stays_.size()) {
      spell_stays(name, stay.depth, tally, false);
      writer_.commit(os::Priority::essential);
      --announced_;
    } else {
      if (folds_.entries().empty()) folding_since_ns_ = now.at_ns;
      folds_.add(name, stay.depth, tally);
      ++folded_;
    }
    stays_.pop_back();
    observe(tally.peak_bytes, now.at_ns);
  }
}

void PhaseTracker::enter(const PhaseStack& phases, const Snapshot& now) {
  const std::size_t open = stays_.size();
  for (std::size_t depth = open + 1; depth <= phases.depth(); ++depth) {
    stays_.emplace_back(phases.name_at(depth), depth, now);
  }
  if (stays_.empty()) stays_.emplace_back(format::default_phase, 0, now);
  if (stays_.size() > open && allowance_.allows(now.at_ns, 1)) announce();
}

std::string_view PhaseTracker::label() const {
  return stays_.empty() ? format::default_phase : stays_.back().label.escaped();
}

void PhaseTracker::observe(Metric resident_bytes, std::int64_t at_ns) {
  // An outer stay learns of it when the inner one ends.
  for (auto stay = stays_.rbegin(); stay != stays_.rend(); ++stay) {
    if (stay->before.at_ns > at_ns) continue;
    stay->seen_bytes = larger(stay->seen_bytes, resident_bytes);
    return;
  }
}

std::int64_t PhaseTracker::due_ns() const {
  const std::int64_t folds_ns =
      folds_.entries().empty() ? never_ns : folding_since_ns_ + longest_fold_ns;
  if (announced_ == stays_.size()) return folds_ns;
  return std::min(folds_ns, stays_[announced_].before.at_ns + patience_ns_);
}

void PhaseTracker::flush_due(std::int64_t now_ns, bool at_tick) {
  const auto names = static_cast<std::int64_t>(folds_.entries().size());
  const std::int64_t age_ns = now_ns - folding_since_ns_;
  if (names > 0 && (age_ns >= longest_fold_ns ||
                    (at_tick && age_ns >= names * fold_ns_per_name))) {
    write_folds();
  }
  if (announced_ < stays_.size() &&
      now_ns - stays_[announced_].before.at_ns >= patience_ns_) {
    announce();
  }
}

void PhaseTracker::write_folds() {
  for (const PhaseTotalsTable::Entry& entry : folds_.entries()) {
    spell_stays(entry.name, entry.depth, entry.tally, true);
    writer_.commit(os::Priority::essential);
  }
  folds_.clear();
}

std::string PhaseTracker::totals() {
  std::string lines;
  for (const PhaseTotalsTable::Entry& entry : totals_.entries()) {
    lines += spell_stays(entry.name, entry.depth, entry.tally, true).finish();
  }
  return lines;
}

void PhaseTracker::reopen_if_rotated(std::int64_t now_ns, bool force) {
  if (!writer_.reopen_if_rotated(now_ns, force)) return;
  for (std::size_t i = 0; i < announced_; ++i) write_enter(stays_[i]);
}

void PhaseTracker::announce() {
  for (; announced_ < stays_.size(); ++announced_) {
    write_enter(stays_[announced_]);
    // A late `enter` must not run up a debt that outlasts the loop.
    allowance_.take_one(stays_[announced_].before.at_ns);
  }
}

void PhaseTracker::write_enter(const Stay& stay) {
  namespace field = format::enter;
  const Snapshot& now = stay.before;
  std::array<Metric, field::fields> numbers;
  numbers[field::cpu_us] = micros(now.cpu_ns);
  numbers[field::resident_kib] = kib(now.memory.resident_bytes);
  numbers[field::virtual_kib] = kib(now.memory.virtual_bytes);
  numbers[field::peak_kib] = kib(now.peak_bytes);
  numbers[field::heap_kib] = kib(now.heap_bytes);
  numbers[field::malloc_kib] = kib(now.malloc_bytes);
  writer_.begin(format::kind::enter, now.at_ns)
      .number(static_cast<std::int64_t>(stay.depth))
      .escaped(stay.label.escaped())
      .numbers(numbers);
  writer_.commit(os::Priority::essential);
}

RecordBuilder& PhaseTracker::spell_stays(std::string_view name,
                                         std::size_t depth,
                                         const PhaseTotals& tally,
                                         bool folded) {
  namespace field = format::stay;
  const Snapshot& before = tally.before;
  const Snapshot& after = tally.after;
  const std::int64_t start_us = writer_.time_us(before.at_ns);
  std::array<Metric, field::fields> numbers;
  // Rounded so that a single stay begins exactly at the time of its `enter`.
  numbers[field::duration_us] = folded
                                    ? micros(tally.duration_ns)
                                    : writer_.time_us(after.at_ns) - start_us;
  numbers[field::cpu_us] = micros(tally.cpu_ns);
  numbers[field::resident_before_kib] = kib(before.memory.resident_bytes);
  numbers[field::resident_after_kib] = kib(after.memory.resident_bytes);
  numbers[field::virtual_before_kib] = kib(before.memory.virtual_bytes);
  numbers[field::virtual_after_kib] = kib(after.memory.virtual_bytes);
  numbers[field::peak_kib] = kib(tally.peak_bytes);
  numbers[field::peak_exact] = tally.peak_exact ? 1 : 0;
  numbers[field::completed] = tally.completed ? 1 : 0;
  numbers[field::heap_before_kib] = kib(before.heap_bytes);
  numbers[field::heap_after_kib] = kib(after.heap_bytes);
  numbers[field::malloc_before_kib] = kib(before.malloc_bytes);
  numbers[field::malloc_after_kib] = kib(after.malloc_bytes);
  if (folded) {
    numbers[field::count] = tally.count;
    numbers[field::start_us] = start_us;
    numbers[field::resident_growth_kib] = kib(tally.resident_growth_bytes);
    numbers[field::virtual_growth_kib] = kib(tally.virtual_growth_bytes);
    numbers[field::duration_min_us] = micros(tally.shortest_ns);
    numbers[field::duration_max_us] = micros(tally.longest_ns);
    numbers[field::duration_sd_ns] = std::llround(tally.duration_sd_ns());
  }
  return writer_
      .begin(folded ? format::kind::fold : format::kind::leave, after.at_ns)
      .number(static_cast<std::int64_t>(depth))
      .escaped(name)
      .numbers(numbers, folded ? field::fields : field::leave_fields);
}

}  // namespace autometric
