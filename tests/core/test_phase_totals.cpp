#include <cmath>
#include <string>

#include "check.h"
#include "recorder/phases/phase_totals.h"

namespace {

using autometric::PhaseTotals;
using autometric::PhaseTotalsTable;
using autometric::Snapshot;

Snapshot at(std::int64_t ns, std::int64_t resident, std::int64_t peak) {
  Snapshot snapshot;
  snapshot.at_ns = ns;
  snapshot.cpu_ns = ns / 2;
  snapshot.memory.resident_bytes = resident;
  snapshot.peak_bytes = peak;
  return snapshot;
}

autometric::Peaks seen(std::int64_t bytes) { return {bytes, {}, {}}; }

PhaseTotals lasting(std::int64_t ns, bool completed = true) {
  return PhaseTotals::of(at(0, 10, 50), at(ns, 12, 50), {}, 0, completed);
}

}  // namespace

TEST(totals_peak_is_exact_only_if_the_mark_rose) {
  const PhaseTotals rose =
      PhaseTotals::of(at(0, 10, 50), at(1, 10, 90), seen(20), 0, true);
  CHECK(rose.peak_exact && rose.peak_bytes == 90);
  const PhaseTotals below =
      PhaseTotals::of(at(0, 10, 90), at(1, 15, 90), seen(20), 0, true);
  CHECK(!below.peak_exact && below.peak_bytes == 20);

  PhaseTotals both = rose;
  both.add(below);
  CHECK(both.peak_exact && both.peak_bytes == 90);
  // Another phase raised the mark, so a later call may have reached 199 unseen.
  both.add(PhaseTotals::of(at(0, 10, 200), at(1, 10, 200), seen(20), 0, true));
  CHECK(!both.peak_exact && both.peak_bytes == 90);
}

TEST(totals_adds_exactly) {
  PhaseTotals totals = lasting(2);
  for (const int ns : {4, 4, 4, 5, 5, 7}) totals.add(lasting(ns));
  CHECK(totals.completed);
  totals.add(lasting(9, false));
  CHECK(totals.count == 8 && totals.duration_ns == 40 && !totals.completed);
  CHECK(totals.shortest_ns == 2 && totals.longest_ns == 9);
  CHECK(std::abs(totals.duration_sd_ns() - 2) < 1e-9);
  CHECK(totals.resident_growth_bytes == 16 && !totals.virtual_growth_bytes);
}

TEST(totals_table_counts_a_million_names_in_the_room_that_it_has) {
  PhaseTotalsTable table;
  // The names, __OTHER__ at eight depths, and __DEFAULT__.
  const std::size_t room = PhaseTotalsTable::max_names + 9;
  for (std::size_t i = 0; i < 1'000'000; ++i) {
    table.add(std::to_string(i), 1 + i % 20, lasting(3));
  }
  table.add("__DEFAULT__", 0, lasting(3));
  std::int64_t count = 0;
  for (const auto& entry : table.entries()) count += entry.totals.count;
  CHECK(count == 1'000'001 && table.entries().capacity() == room);
  CHECK(table.entries().front().name == "0");
  CHECK(table.entries().at(PhaseTotalsTable::max_names).name == "__OTHER__");
  CHECK(table.entries().back().name == "__DEFAULT__");
}
