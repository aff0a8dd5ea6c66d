#include <vector>

#include "check.h"
#include "recorder/process/tree_totals.h"

namespace {

using autometric::Counters;
using autometric::ProcessMemory;
using autometric::TreeTotals;

void count(TreeTotals& totals, const std::vector<Counters>& children,
           ProcessMemory each = {}) {
  totals.begin_sum();
  for (const Counters& child : children) totals.add(child, each);
  totals.end_sum();
}

constexpr std::int64_t mb = 1'000'000;

autometric::os::Memory memory_of(std::int64_t anonymous, std::int64_t mapped) {
  return {(anonymous + mapped) * mb, {}, mapped * mb};
}

ProcessMemory fork_of(std::int64_t anonymous, std::int64_t parent,
                      std::int64_t faulted) {
  ProcessMemory memory;
  memory.update(memory_of(anonymous, 0));
  memory.note_faults(faulted * mb);
  memory.inherit(parent * mb, true);
  return memory;
}

}  // namespace

TEST(tree_counts_a_reaped_child_once) {
  TreeTotals totals;
  totals.root.reaped_cpu_ns = 1000;
  totals.start_here();
  count(totals, {{40}});
  CHECK(totals.descendants_cpu_ns() == 40);
  totals.add_exited({40}, true);
  count(totals, {});
  CHECK(totals.descendants_cpu_ns() == 40);
  totals.root.reaped_cpu_ns += 55;
  count(totals, {{7, 3}});
  CHECK(totals.descendants_cpu_ns() == 65);
}

TEST(tree_keeps_what_no_parent_is_told) {
  TreeTotals totals;
  totals.knows_io = true;
  totals.add_exited({40, 5, 0, 900}, false);
  count(totals, {{10, 0, 0, 100}});
  CHECK(totals.descendants_cpu_ns() == 55 && totals.write_bytes() == 1000);
  CHECK(!TreeTotals().write_bytes());

  TreeTotals ignoring;
  ignoring.add_exited({40}, true);
  ignoring.add_exited({30}, true);
  count(ignoring, {{1}});
  CHECK(ignoring.descendants_cpu_ns() == 71);
}

TEST(tree_counts_shared_memory_once_as_forks_come_and_go) {
  TreeTotals totals;
  totals.root_memory.update(memory_of(500, 0));
  ProcessMemory fork = fork_of(500, 500, 0);
  count(totals, {{}, {}}, fork);
  CHECK(totals.memory_bytes() == 500 * mb);
  // A reading finds 480 shared, and then each fork gains 100.
  const autometric::os::Sharing sharing{500 * mb, 180 * mb, 20 * mb, 0, 0};
  totals.root_memory.apply(sharing);
  fork.apply(sharing);
  for (int process = 0; process < 3; ++process) totals.add_sharing(sharing);
  fork.update(memory_of(600, 0));
  count(totals, {{}, {}}, fork);
  CHECK(totals.memory_bytes() == (480 + 20 + 2 * 120) * mb);
  count(totals, {});
  totals.root_memory.update(memory_of(100, 0));
  CHECK(totals.memory_bytes() == 100 * mb);
}

TEST(tree_does_not_add_up_what_forks_map_between_readings) {
  TreeTotals totals;
  totals.root_memory.update(memory_of(50, 0));
  ProcessMemory fork = fork_of(50, 50, 0);
  fork.update(memory_of(50, 300));
  count(totals, std::vector<Counters>(8), fork);
  CHECK(totals.memory_bytes() == 350 * mb);
  CHECK(totals.uncertain_bytes() == 8 * 300 * mb);
}

TEST(tree_does_not_charge_forks_with_what_their_parent_has_since_freed) {
  TreeTotals totals;
  totals.root_memory.update(memory_of(50, 0));
  count(totals, std::vector<Counters>(8), fork_of(350, 50, 1));
  CHECK(totals.memory_bytes() == 350 * mb);
}

TEST(tree_suspects_copies_where_faults_bring_no_new_pages) {
  ProcessMemory fork = fork_of(300, 300, 0);
  fork.update(memory_of(400, 0));
  fork.note_faults(100 * mb);
  CHECK(fork.own_bytes() == 100 * mb && fork.uncertain_bytes() == 0);
  fork.note_faults(300 * mb);
  CHECK(fork.own_bytes() == 100 * mb && fork.uncertain_bytes() == 200 * mb);
}
