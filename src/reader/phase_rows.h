// Rows of the phases table: from the records that close a call of a phase, from
// those that never got closed, and from the samples of logs that have neither.
#ifndef AUTOMETRIC_READER_PHASE_ROWS_H
#define AUTOMETRIC_READER_PHASE_ROWS_H

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "reader/records.h"
#include "reader/rows.h"
#include "reader/running_totals.h"

namespace autometric::reader {

// From a leave or a fold record.
PhaseRow closed_phase(const Record& record);

// What is known of a process's latest state.
struct Progress {
  std::optional<Stamp> stamp;
  double resident = missing;
  double virtual_size = missing;
  double cpu_seconds = missing;
  double high_water = missing;
  LaterPeaks peaks;

  void see(Stamp when, double resident_now, double virtual_now);
};

// Works out which calls are open at the end, from records in any order.
class OpenPhases {
 public:
  void enter(const Record& record);
  void close(const Record& record, const PhaseRow& call);

  const Progress& progress() const { return progress_; }

  // Outermost first, measured up to `end_us`.
  std::vector<PhaseRow> rows(const Progress& sampled,
                             std::int64_t end_us) const;

 private:
  struct Entry {
    PhaseRow row;
    double cpu_seconds = missing;
    double high_water = missing;
  };

  // The latest record of each kind at one depth.
  struct Level {
    std::optional<Entry> entry;
    std::int64_t leave_sequence = -1;

    bool ends(const Stamp& entered) const;
  };

  PhaseRow measured(const Entry& entry, const Progress& sampled,
                    std::int64_t end_us) const;

  std::map<int, Level> levels_;
  Progress progress_;
};

// Guesses calls from samples in order of time. A sample stands for the time
// since the one before, as its CPU value does.
class PhaseEstimator {
 public:
  // Gives the call that this sample shows to have ended.
  std::optional<PhaseRow> add(const SampleRow& sample, const TextPool& pool);

  const std::optional<PhaseRow>& current() const { return current_; }
  double cpu_seconds() const { return cpu_seconds_; }

 private:
  std::optional<PhaseRow> current_;
  std::int64_t previous_us_ = 0;
  double cpu_seconds_ = missing;
};

}  // namespace autometric::reader

#endif
