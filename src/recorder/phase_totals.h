// Totals over stays in a phase, and a table of them by name in bounded memory.
#ifndef AUTOMETRIC_RECORDER_PHASE_TOTALS_H
#define AUTOMETRIC_RECORDER_PHASE_TOTALS_H

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "os/process.h"
#include "recorder/metric_math.h"

namespace autometric {

// The main process at a phase change.
struct Snapshot {
  std::int64_t at_ns = 0;
  Metric cpu_ns;  // Since the start of the run.
  os::Memory memory;
  Metric peak_bytes;  // The kernel's high-water mark.
  Metric heap_bytes;
  Metric malloc_bytes;
};

struct PhaseTotals {
  // One stay. `seen_bytes` is the most resident memory seen during it.
  static PhaseTotals of(const Snapshot& before, const Snapshot& after,
                        Metric seen_bytes, bool completed);

  void add(const PhaseTotals& later);
  double duration_sd_ns() const;

  Snapshot before;  // Of the first stay.
  Snapshot after;   // Of the last.
  std::int64_t count = 0;
  std::int64_t duration_ns = 0;
  std::int64_t shortest_ns = 0;
  std::int64_t longest_ns = 0;
  double squared_deviations = 0;
  Metric cpu_ns;
  Metric resident_growth_bytes;
  Metric virtual_growth_bytes;
  Metric peak_bytes;
  bool peak_exact = false;
  bool completed = true;
};

// Names that find no room are counted together as __OTHER__. Only the
// constructor allocates.
class PhaseTotalsTable {
 public:
  static constexpr std::size_t max_names = 1024;

  struct Entry {
    std::string_view name;
    std::size_t depth;
    PhaseTotals tally;
  };

  PhaseTotalsTable();
  PhaseTotalsTable(const PhaseTotalsTable&) = delete;
  PhaseTotalsTable& operator=(const PhaseTotalsTable&) = delete;

  void add(std::string_view name, std::size_t depth, const PhaseTotals& tally);
  const std::vector<Entry>& entries() const { return entries_; }
  void clear();

 private:
  std::uint16_t& slot(std::string_view name, std::size_t depth);

  std::vector<Entry> entries_;
  std::vector<char> names_;
  std::array<std::uint16_t, 2 * max_names> slots_{};  // Entry number, from 1.
};

}  // namespace autometric

#endif
