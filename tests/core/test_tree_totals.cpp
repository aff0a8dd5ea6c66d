#include <vector>

#include "check.h"
#include "recorder/tree_totals.h"

namespace {

using autometric::Counters;
using autometric::Footprint;
using autometric::TreeTotals;

void count(TreeTotals& family, const std::vector<Counters>& members,
           Footprint each = {}) {
  family.begin_count();
  for (const Counters& member : members) family.count(member, each);
  family.end_count();
}

}  // namespace

TEST(family_counts_a_reaped_child_once) {
  TreeTotals family;
  family.head.reaped_cpu_ns = 1000;
  family.start_here();
  count(family, {{40}});
  CHECK(family.members_cpu_ns() == 40);
  family.bury({40}, true);
  count(family, {});
  CHECK(family.members_cpu_ns() == 40);
  family.head.reaped_cpu_ns += 55;
  count(family, {{7, 3}});
  CHECK(family.members_cpu_ns() == 65);
}

TEST(family_keeps_what_no_parent_is_told) {
  TreeTotals family;
  family.knows_traffic = true;
  family.bury({40, 5, 0, 900}, false);
  count(family, {{10, 0, 0, 100}});
  CHECK(family.members_cpu_ns() == 55 && family.write_bytes() == 1000);
  CHECK(!TreeTotals().write_bytes());

  TreeTotals ignoring;
  ignoring.bury({40}, true);
  ignoring.bury({30}, true);
  count(ignoring, {{1}});
  CHECK(ignoring.members_cpu_ns() == 71);
}

TEST(family_counts_shared_memory_once_as_forks_come_and_go) {
  TreeTotals family;
  family.head_footprint.resize(500);
  count(family, {{}, {}}, {500, 500});
  CHECK(family.memory_bytes() == 500);
  // A reading finds 480 shared, and then each fork gains 100.
  family.shared_bytes = family.head_footprint.shared_bytes = 480;
  count(family, {{}, {}}, {600, 480});
  CHECK(family.memory_bytes() == 480 + 20 + 2 * 120);
  count(family, {});
  family.head_footprint.resize(100);
  CHECK(family.memory_bytes() == 100);
}
