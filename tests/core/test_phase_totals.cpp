#include <cmath>
#include <string>

#include "check.h"
#include "recorder/phase_totals.h"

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

PhaseTotals lasting(std::int64_t ns, bool completed = true) {
  return PhaseTotals::of(at(0, 10, 50), at(ns, 12, 50), {}, completed);
}

}  // namespace

TEST(tally_peak_is_exact_only_if_the_mark_rose) {
  const PhaseTotals rose =
      PhaseTotals::of(at(0, 10, 50), at(1, 10, 90), 20, true);
  CHECK(rose.peak_exact && rose.peak_bytes == 90);
  const PhaseTotals stayed =
      PhaseTotals::of(at(0, 10, 90), at(1, 15, 90), 20, true);
  CHECK(!stayed.peak_exact && stayed.peak_bytes == 20);

  PhaseTotals both = rose;
  both.add(stayed);
  CHECK(both.peak_exact && both.peak_bytes == 90);
  // Another phase raised the mark, so a later stay may have reached 199 unseen.
  both.add(PhaseTotals::of(at(0, 10, 200), at(1, 10, 200), 20, true));
  CHECK(!both.peak_exact && both.peak_bytes == 90);
}

TEST(tally_adds_exactly) {
  PhaseTotals tally = lasting(2);
  for (const int ns : {4, 4, 4, 5, 5, 7}) tally.add(lasting(ns));
  CHECK(tally.completed);
  tally.add(lasting(9, false));
  CHECK(tally.count == 8 && tally.duration_ns == 40 && !tally.completed);
  CHECK(tally.shortest_ns == 2 && tally.longest_ns == 9);
  CHECK(std::abs(tally.duration_sd_ns() - 2) < 1e-9);
  CHECK(tally.resident_growth_bytes == 16 && !tally.virtual_growth_bytes);
}

TEST(tally_table_counts_a_million_names_in_the_room_that_it_has) {
  PhaseTotalsTable table;
  const std::size_t room = table.entries().capacity();
  for (std::size_t i = 0; i < 1'000'000; ++i) {
    table.add(std::to_string(i), 1 + i % 20, lasting(3));
  }
  table.add("__DEFAULT__", 0, lasting(3));
  std::int64_t count = 0;
  for (const auto& entry : table.entries()) count += entry.tally.count;
  CHECK(count == 1'000'001 && table.entries().capacity() == room);
  CHECK(table.entries().front().name == "0");
  CHECK(table.entries().at(PhaseTotalsTable::max_names).name == "__OTHER__");
  CHECK(table.entries().back().name == "__DEFAULT__");
}
