// The readings of processes, against known loads, on every system.
#include "os/process.h"

#ifndef AUTOMETRIC_UNSUPPORTED

#include <algorithm>
#include <array>
#include <string>

#include "check.h"
#include "os/self.h"
#include "support_load.h"

using check::mib;
using check::ms;
using namespace autometric::os;

namespace {

#ifdef __SANITIZE_THREAD__
constexpr int shadow = 10;
#elif defined(__has_feature)
constexpr int shadow = __has_feature(thread_sanitizer) ? 10 : 1;
#else
constexpr int shadow = 1;
#endif

bool grew_by(Metric before, Metric after, std::int64_t least,
             std::int64_t most) {
  return before && after && *after - *before >= least &&
         *after - *before <= most;
}

Memory memory_of(Process& process) {
  Memory memory;
  CHECK(process.read(memory) == ProcessState::alive);
  return memory;
}

bool has_child(ChildFinder& finder, Pid parent, Pid child) {
  std::array<Pid, 64> found{};
  if (!finder.begin()) return false;
  const std::size_t count = finder.children(parent, found.data(), found.size());
  return std::count(found.begin(), found.begin() + count, child) == 1;
}

}  // namespace

TEST(os_process_counts_its_own_cpu) {
  Process self;
  CHECK(self.open(own_pid(), Keep::all) == ProcessState::alive);
  const Metric before = self.cpu_ns();
  check::burn(200 * ms);
  CHECK(grew_by(before, self.cpu_ns(), 170 * ms, 300 * ms));
}

TEST_UNLESS(check::under_wine(), os_process_counts_the_cpu_of_another) {
  check::Worker worker;
  Process process;
  CHECK(process.open(worker.pid(), Keep::nothing) == ProcessState::alive);
  const Metric before = process.cpu_ns();
  worker.order("burn 200");
  CHECK(grew_by(before, process.cpu_ns(), 170 * ms, 300 * ms));
}

TEST(os_process_follows_memory_and_keeps_its_peak) {
  for (const Keep keep : {Keep::nothing, Keep::memory, Keep::all}) {
    check::Worker worker;
    Process process;
    CHECK(process.open(worker.pid(), keep) == ProcessState::alive);
    const Memory idle = memory_of(process);
    worker.order("hold 64");
    const Memory busy = memory_of(process);
    const std::int64_t most = 72 * mib * shadow;
    CHECK(grew_by(idle.resident_bytes, busy.resident_bytes, 60 * mib, most));
    CHECK(grew_by(idle.virtual_bytes, busy.virtual_bytes, 60 * mib, 4 * most));
    worker.order("drop");
    const Memory after = memory_of(process);
    CHECK(grew_by(after.resident_bytes, busy.resident_bytes, 56 * mib, most));
    CHECK(grew_by(idle.resident_bytes, process.peak_bytes(), 60 * mib, most));
    CHECK(grew_by(idle.resident_bytes, process.detail().peak_bytes, 60 * mib,
                  most));
  }
}

// Run apart, since earlier tests have set this process's high-water mark.
HELPER(os_unseen_spike) {
  Process self;
  CHECK(self.open(own_pid(), Keep::all) == ProcessState::alive);
  const Metric before = memory_of(self).resident_bytes;
  { const check::Ballast spike(64 * mib); }
  CHECK(grew_by(before, self.peak_bytes(), 60 * mib, 72 * mib * shadow));
  return 0;
}

TEST(os_process_knows_its_own_peak_after_an_unseen_spike) {
  const check::Ballast not_inherited(128 * mib);
  CHECK(check::Child("os_unseen_spike").wait() == 0);
}

TEST(os_process_counts_threads) {
  check::Worker worker;
  worker.order("threads 1");
  Process process;
  CHECK(process.open(worker.pid(), Keep::all) == ProcessState::alive);
  const Metric before = process.detail().threads;
  CHECK(before >= 2);
  worker.order("threads 5");
  CHECK(check::eventually(
      [&] { return grew_by(before, process.detail().threads, 5, 6); }));
}

// Beside the program, because the temporary folder may be in memory.
TEST_UNLESS(check::under_wine(), os_process_counts_bytes_written) {
  check::Worker worker;
  Process process;
  CHECK(process.open(worker.pid(), Keep::all) == ProcessState::alive);
  const IoCounters before = process.io_counters();
  const std::string path = check::program_path() + std::to_string(worker.pid());
  worker.order("write " + path);
  const IoCounters after = process.io_counters();
  std::remove(path.c_str());
  CHECK(grew_by(before.write_bytes, after.write_bytes, 8 * mib, 10 * mib));
  CHECK(grew_by(before.read_bytes, after.read_bytes, 0, 4 * mib));
}

TEST(os_process_tells_its_parent_age_and_program) {
  const std::int64_t born_after_ns = steady_ns();
  const check::Worker worker;
  Process process;
  ProcessInfo info;
  CHECK(process.open(worker.pid(), Keep::nothing) == ProcessState::alive);
  CHECK(process.read(info) == ProcessState::alive);
  CHECK(info.parent == own_pid());
  CHECK(!info.forked);
  CHECK(info.age_ns >= 0);
  CHECK(info.age_ns <= steady_ns() - born_after_ns + 50 * ms);
  CHECK(info.memory.resident_bytes > 0);
  const std::string command = info.command.data();
  CHECK(command.size() >= 5 && command.find_first_of("/\\") == command.npos);
  CHECK(check::program_path().find(command) != command.npos);
}

TEST(os_process_is_a_zombie_with_its_cpu_and_then_gone) {
  check::Worker worker;
  Process process;
  ProcessInfo info;
  Memory memory;
  CHECK(process.open(worker.pid(), Keep::all) == ProcessState::alive);
  worker.order("burn 100");
  worker.kill();
  CHECK(check::eventually(
      [&] { return process.read(memory) != ProcessState::alive; }));
  CHECK(check::eventually(
      [&] { return process.read(info) == ProcessState::zombie; }));
  CHECK(check::under_wine() || process.cpu_ns() >= 90 * ms);
  worker.wait();
  CHECK(process.read(info) == ProcessState::gone);
  CHECK(process.read(memory) == ProcessState::gone);

  // Whoever gets the id next is another process.
  for (int turn = 0; turn < 4; ++turn) {
    const check::Worker successor;
    CHECK(process.read(memory) == ProcessState::gone);
  }
}

// The tree reads a process only when its CPU time has changed.
TEST(os_process_changes_its_cpu_time_when_it_exits) {
  check::Worker worker;
  Process process;
  CHECK(process.open(worker.pid(), Keep::nothing) == ProcessState::alive);
  const Metric before = process.cpu_ns();
  worker.kill();
  worker.wait();
  CHECK(process.cpu_ns() != before);
}

TEST(os_process_does_not_open_what_never_was) {
  Process process;
  CHECK(process.open(2'000'000'000, Keep::all) == ProcessState::gone);
  CHECK(process.open(own_pid(), Keep::all) == ProcessState::alive);
  CHECK(process.pid() == own_pid());
}

TEST(os_finder_finds_children_and_theirs) {
  check::Worker child;
  const Pid grandchild = std::stoi(child.order("spawn"));
  CHECK(ChildFinder::self_may_have_children());
  const auto found = [](Pid parent, Pid wanted) {
    ChildFinder finder;
    return has_child(finder, parent, wanted);
  };
  CHECK(check::eventually([&] { return found(child.pid(), grandchild); }));
  CHECK(found(own_pid(), child.pid()));
  CHECK(!found(own_pid(), grandchild));
  CHECK(!found(grandchild, child.pid()));
  child.wait();
  CHECK(check::eventually([&] { return !found(own_pid(), child.pid()); }));
}

TEST(os_finder_notices_a_later_child_and_keeps_to_its_capacity) {
  ChildFinder finder;
  finder.begin();
  const check::Worker first;
  const check::Worker second;
  CHECK(check::eventually(
      [&] { return has_child(finder, own_pid(), second.pid()); }));
  std::array<Pid, 2> found{0, -1};
  CHECK(finder.children(own_pid(), found.data(), 1) == 1);
  CHECK(found[0] > 0 && found[1] == -1);
}

#endif
