// Clocks, the alarm, limits and the node, on every system.
#include "os/self.h"

#ifndef AUTOMETRIC_UNSUPPORTED

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <set>
#include <stdexcept>
#include <thread>
#include <vector>

#include "check.h"
#include "os/node.h"
#include "os/resource_limits.h"
#include "support_load.h"

using check::mib;
using check::ms;
using namespace autometric::os;

namespace {

template <class Action>
bool is_refused(Action action) {
  try {
    action();
  } catch (const std::runtime_error& error) {
    return std::string(error.what()).find("no-such") != std::string::npos;
  }
  return false;
}

}  // namespace

TEST(os_clocks_agree_with_the_library) {
  using namespace std::chrono;
  const auto since_1970 = system_clock::now().time_since_epoch();
  CHECK(std::abs(wall_us() - duration_cast<microseconds>(since_1970).count()) <
        2'000'000);
  const auto outer = steady_clock::now();
  const std::int64_t inner_ns = steady_ns();
  std::this_thread::sleep_for(milliseconds(100));
  const nanoseconds measured(steady_ns() - inner_ns);
  CHECK(measured >= milliseconds(80));
  CHECK(measured <= steady_clock::now() - outer + milliseconds(1));
}

TEST(os_thread_cpu_is_of_the_calling_thread) {
  const std::int64_t before_ns = thread_cpu_ns().value_or(0);
  std::thread([] { check::burn(100 * ms); }).join();
  CHECK(thread_cpu_ns() < before_ns + 50 * ms);
}

TEST(os_knows_itself) {
  CHECK(supported());
  CHECK(!is_fork());
  CHECK(!environment("PATH").empty());
  CHECK(environment("AUTOMETRIC_NEVER_SET").empty());
  std::set<std::uint64_t> drawn;
  while (drawn.size() < 100) CHECK(drawn.insert(random_bits()).second);
}

// Sanitizers replace the allocator that the figure comes from.
#if !defined(AUTOMETRIC_LINUX)
TEST(os_malloc_bytes_follows_the_heap) {
  const std::int64_t before = malloc_bytes().value_or(0);
  {
    const std::vector<std::vector<char>> small(1024, std::vector<char>(4096));
    const std::vector<char> large(12 * mib);
    CHECK(malloc_bytes() >= before + 16 * mib);
    CHECK(malloc_bytes() <= before + 20 * mib);
  }
  CHECK(malloc_bytes() <= before + 2 * mib);
}
#endif

// The best of many waits, which other load on the machine cannot spoil. A timer
// that follows the 15.6 ms tick of Windows would be 13 ms late each time.
TEST(os_alarm_is_never_early_and_can_be_on_time) {
  WakeEvent alarm;
  std::int64_t least_late_ns = INT64_MAX;
  for (int turn = 0; turn < 40; ++turn) {
    const std::int64_t deadline_ns = steady_ns() + 2 * ms;
    alarm.wait_until(deadline_ns);
    least_late_ns = std::min(least_late_ns, steady_ns() - deadline_ns);
  }
  CHECK(least_late_ns >= 0);
  CHECK(least_late_ns < 2 * ms);
}

TEST(os_alarm_sleeps_without_spinning) {
  WakeEvent alarm;
  const std::int64_t before_ns = thread_cpu_ns().value_or(0);
  alarm.wait_until(steady_ns() + 200 * ms);
  CHECK(thread_cpu_ns() < before_ns + 40 * ms);
}

TEST(os_alarm_keeps_one_ring_for_the_next_wait) {
  WakeEvent alarm;
  alarm.ring();
  alarm.ring();
  const std::int64_t far_ns = steady_ns() + 20'000 * ms;
  alarm.wait_until(far_ns);
  CHECK(steady_ns() < far_ns);
  const std::int64_t near_ns = steady_ns() + 20 * ms;
  alarm.wait_until(near_ns);
  CHECK(steady_ns() >= near_ns);
}

TEST(os_alarm_wakes_a_started_thread) {
  static WakeEvent& alarm = *new WakeEvent;
  static std::atomic<int> stage{0};
  const auto body = [](void*) -> void* {
    stage = 1;
    alarm.wait_until(INT64_MAX / 2);
    stage = 2;
    return nullptr;
  };
  CHECK(start_thread(body, nullptr).empty());
  CHECK(check::eventually([] { return stage > 0; }));
  CHECK(stage == 1);
  alarm.ring();
  CHECK(check::eventually([] { return stage == 2; }));
}

TEST(os_confines_describe_the_node) {
  const ResourceLimits confines(own_pid(), "");
  const Limits& limits = confines.limits();
  CHECK(!limits.host.empty());
  CHECK(limits.node_cores >= std::thread::hardware_concurrency());
  CHECK(limits.millicores > 0);
  CHECK(limits.millicores <= limits.node_cores.value_or(0) * 1000);
  CHECK(limits.node_memory_bytes > 256 * mib);
}

TEST(os_node_sees_cpu_and_memory) {
  Node node("", "");
  const NodeReading before = node.read();
  const std::int64_t start_ns = steady_ns();
  check::burn(300 * ms);
  const NodeReading after = node.read();
  const ResourceLimits confines(own_pid(), "");
  const std::int64_t most_us = confines.limits().node_cores.value_or(0) *
                               ((steady_ns() - start_ns) / 1000 + 200'000);
  CHECK(after.busy_us >= before.busy_us.value_or(0) + 150'000);
  CHECK(after.busy_us <= before.busy_us.value_or(0) + most_us);
  CHECK(after.memory_used_bytes > 0 && after.memory_available_bytes > 0);
  CHECK(after.memory_used_bytes.value_or(0) +
            after.memory_available_bytes.value_or(0) ==
        confines.limits().node_memory_bytes);
}

TEST(os_node_lists_each_interface_once) {
  Node node("", "");
  std::array<DeviceReading, 256> found;
  const auto count = node.read(Devices::interfaces, found.data(), found.size());
  std::set<std::uint64_t> ids;
  for (std::size_t at = 0; at < count; ++at) {
    CHECK(ids.insert(found[at].id).second);
    CHECK(found[at].in_bytes >= 0 && found[at].out_bytes >= 0);
  }
  CHECK(node.read(Devices::interfaces, found.data(), 0) == 0);
  CHECK(is_refused([] { const Node other("", "no-such"); }));
}

TEST(os_fullness_is_a_share_of_an_existing_folder) {
  const check::Scratch scratch;
  const Metric share = fullness(scratch.root().c_str());
  CHECK(share >= 0 && share <= 10'000);
  CHECK(!fullness(scratch.path("absent/folder").c_str()));
}

TEST(os_user_sweep_finds_a_worker) {
  check::Worker worker;
  worker.order("hold 64");
  UserProcesses sweep("", "");
  CHECK(sweep.begin());
  int times_found = 0;
  using Step = UserProcesses::Step;
  UserProcess process;
  for (Step step = Step::skipped; step != Step::done;) {
    step = sweep.next(process);
    if (step != Step::found || process.pid != worker.pid()) continue;
    ++times_found;
    CHECK(process.resident_bytes >= 62 * mib);
    CHECK(process.cpu_us >= 0);
  }
  CHECK(times_found == 1);
  CHECK(is_refused([] { const UserProcesses other("", "no-such"); }));
}

#endif
