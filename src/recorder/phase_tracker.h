// Keeps a run's open stays in phases, and writes or folds each one.
#ifndef AUTOMETRIC_RECORDER_PHASE_TRACKER_H
#define AUTOMETRIC_RECORDER_PHASE_TRACKER_H

#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "recorder/log_writer.h"
#include "recorder/phase_stack.h"
#include "recorder/phase_totals.h"
#include "recorder/token_bucket.h"

namespace autometric {

inline constexpr std::int64_t never_ns =
    std::numeric_limits<std::int64_t>::max();

// Every call needs the journal's mutex, and leaves flushing to the caller. Only
// enter() allocates.
class PhaseTracker {
 public:
  PhaseTracker(LogWriter& writer, double changes_per_second);

  // Ends the stays deeper than `kept`, and the stay outside any phase.
  void leave(std::size_t kept, const Snapshot& now, bool completed);

  // Begins a stay for each level that has none.
  void enter(const PhaseStack& phases, const Snapshot& now);

  // The innermost phase, escaped.
  std::string_view label() const;

  // Counts towards the peak of the stays that were open at `at_ns`.
  void observe(Metric resident_bytes, std::int64_t at_ns);

  // When attend() next has something to write.
  std::int64_t due_ns() const;

  // Writes the `enter` of a folded stay that has lasted, and folds that are
  // due.
  void flush_due(std::int64_t now_ns, bool at_tick);
  void write_folds();

  // Checks on the log file, and tells a new one where the process is.
  void reopen_if_rotated(std::int64_t now_ns, bool force = false);

  std::int64_t folded() const { return folded_; }

  // Of the whole run, as fold records that are not written. Allocates.
  std::string totals();

 private:
  struct Stay {
    Stay(std::string_view name, std::size_t level, const Snapshot& now)
        : depth(level), before(now), label(name) {}

    std::size_t depth;
    Snapshot before;
    Metric seen_bytes;
    Label label;
  };

  void announce();
  void write_enter(const Stay& stay);
  RecordBuilder& spell_stays(std::string_view name, std::size_t depth,
                             const PhaseTotals& tally, bool folded);

  LogWriter& writer_;
  TokenBucket allowance_;
  std::int64_t patience_ns_;
  std::vector<Stay> stays_;
  std::size_t announced_ = 0;  // How many stays, from the outermost.
  std::int64_t folded_ = 0;
  std::int64_t folding_since_ns_ = 0;
  PhaseTotalsTable folds_;
  PhaseTotalsTable totals_;
};

}  // namespace autometric

#endif
