// The Linux readers, on made-up /proc and /sys trees.
#include "os/platform.h"

#ifdef AUTOMETRIC_LINUX

#include <unistd.h>

#include <string>

#include "check.h"
#include "os/linux/files.h"
#include "os/process.h"
#include "os/resource_limits.h"
#include "recorder/limits/limit_monitor.h"

namespace {

namespace os = autometric::os;

constexpr const char* unlimited = "9223372036854771712\n";

struct System : check::Scratch {
  System(const std::string& groups, const std::string& mounts) {
    write("proc/" + std::to_string(getpid()) + "/cgroup", groups);
    write("proc/self/mountinfo", mounts);
  }
};

std::string stat_line(const std::string& command, int parent, int start) {
  return "5 (" + command + ") S " + std::to_string(parent) +
         " 5 5 0 -1 64 1 2 3 4 10 20 30 40 20 0 1 0 " + std::to_string(start) +
         " 8192 3 9 0 0 0 0 0 0 0 0 0 0 0 0 17 0\n";
}

}  // namespace

TEST(linux_limit_on_a_hybrid_host_is_on_the_job_not_the_task) {
  const System system(
      "4:memory:/job/step/task\n2:cpu,cpuacct:/job\n0::/other\n",
      "1 0 0:1 / /cg/unified rw - cgroup2 cgroup2 rw\n"
      "2 0 0:2 / /cg/cpuset rw - cgroup cgroup rw,cpuset\n"
      "3 0 0:3 / /cg/cpu rw shared:7 - cgroup cgroup rw,cpu,cpuacct\n"
      "4 0 0:4 / /cg/my\\040memory rw - cgroup cgroup rw,memory\n");
  const std::string job = "cg/my memory/job/";
  system.write(job + "step/task/memory.limit_in_bytes", unlimited);
  system.write(job + "step/task/memory.oom_control",
               "oom_kill_disable 0\nunder_oom 0\noom_kill 2\n");
  system.write(job + "step/memory.limit_in_bytes", "3000\n");
  system.write(job + "memory.limit_in_bytes", "3000\n");
  system.write(job + "memory.usage_in_bytes", "2900\n");
  system.write(job + "memory.stat",
               "inactive_file 1\ntotal_inactive_file 500\n"
               "total_active_file 400\n");
  system.write("cg/cpu/job/cpu.cfs_quota_us", "25000\n");
  system.write("cg/cpu/job/cpu.cfs_period_us", "100000\n");
  os::ResourceLimits limits(getpid(), system.root());
  CHECK(limits.limits().group_memory_bytes == 3000);
  CHECK(limits.limits().millicores == 250);
  CHECK(limits.group_memory_bytes() == 2000 && limits.oom_kills() == 2);
}

TEST(linux_limit_in_a_container_is_below_the_root_of_the_mount) {
  const System system("0::/docker/abc/inner\n",
                      "1 0 0:1 /docker/ab /wrong rw - cgroup2 none rw\n"
                      "2 0 0:1 /docker/abc /cg rw - cgroup2 none rw\n");
  system.write("cg/inner/memory.max", "max\n");
  system.write("cg/memory.max", "5000\n");
  system.write("cg/cpu.max", "max 100000\n");
  os::ResourceLimits limits(getpid(), system.root());
  CHECK(limits.limits().group_memory_bytes == 5000);
  CHECK(limits.limits().millicores >= 1000);
  CHECK(!limits.group_memory_bytes() && !limits.oom_kills());
}

TEST(linux_limit_of_a_hidden_ancestor_counts) {
  const System system("4:memory:/pod/box\n",
                      "1 0 0:1 /pod/box /cg rw - cgroup none rw,memory\n");
  system.write("cg/memory.limit_in_bytes", unlimited);
  system.write("cg/memory.stat", "hierarchical_memory_limit 7000\n");
  CHECK(
      os::ResourceLimits(getpid(), system.root()).limits().group_memory_bytes ==
      7000);
}

TEST(linux_without_cgroups_has_only_the_node) {
  const System system("", "");
  system.write("proc/meminfo", "MemTotal:   100 kB\n");
  const os::ResourceLimits limits(getpid(), system.root());
  CHECK(!limits.limits().group_memory_bytes);
  CHECK(limits.limits().node_memory_bytes == 102400);
}

TEST(linux_use_on_version_1_leaves_out_kernel_caches) {
  const System system("4:memory:/job\n",
                      "1 0 0:1 / /cg rw - cgroup none rw,memory\n");
  system.write("cg/job/memory.limit_in_bytes", "3000\n");
  system.write("cg/job/memory.usage_in_bytes", "2990\n");
  system.write("cg/job/memory.kmem.usage_in_bytes", "2500\n");
  system.write("cg/job/memory.stat",
               "total_inactive_file 60\ntotal_active_file 30\n");
  CHECK(os::ResourceLimits(getpid(), system.root()).group_memory_bytes() ==
        400);
}

TEST(linux_limit_is_followed_when_it_changes_or_the_process_moves) {
  const System system("0::/a/task\n", "1 0 0:1 / /cg rw - cgroup2 none rw\n");
  const auto make_group = [&](const std::string& name, const char* use) {
    system.write("cg/" + name + "/memory.max", "max\n");
    system.write("cg/" + name + "/memory.current", use);
    system.write("cg/" + name + "/memory.stat",
                 "inactive_file 0\nactive_file 0\n");
    system.write("cg/" + name + "/memory.events",
                 std::string("oom_kill ") + use);
  };
  make_group("a", "7\n");
  make_group("a/task", "5\n");
  make_group("b", "9\n");
  os::ResourceLimits limits(getpid(), system.root());
  CHECK(!limits.limits().group_memory_bytes && !limits.group_memory_bytes());

  system.write("cg/a/task/memory.high", "80\n");
  limits.refresh();
  CHECK(limits.limits().high_bytes == 80 && limits.group_memory_bytes() == 5);

  system.write("cg/a/memory.max", "100\n");
  limits.refresh();
  CHECK(limits.limits().group_memory_bytes == 100);
  CHECK(limits.group_memory_bytes() == 7);

  system.write("cg/a/memory.max", "");
  limits.refresh();
  CHECK(limits.limits().group_memory_bytes == 100);

  system.write("cg/b/memory.max", "50\n");
  system.write("proc/" + std::to_string(getpid()) + "/cgroup", "0::/b\n");
  limits.refresh();
  CHECK(limits.limits().group_memory_bytes == 50 &&
        !limits.limits().high_bytes);
  CHECK(limits.group_memory_bytes() == 9 && limits.oom_kills() == 5);
}

TEST(linux_node_is_watched_where_no_group_binds) {
  const System system("", "");
  const auto set = [&](int available_kib, int kills) {
    system.write("proc/meminfo", "MemTotal: 1000 kB\nMemAvailable: " +
                                     std::to_string(available_kib) + " kB\n");
    system.write("proc/vmstat", "oom_kill " + std::to_string(kills) + "\n");
  };
  set(900, 4);
  autometric::LimitMonitor monitor(getpid(), system.root(),
                                   [](const char*) { return ""; });
  CHECK(monitor.use_bytes(1024) == 1024 && !monitor.take_new_kill());
  set(10, 5);
  monitor.read(os::steady_ns());
  CHECK(monitor.use_bytes(1024) == 980 * 1024);
  CHECK(monitor.take_new_kill() && !monitor.take_new_kill());
  autometric::SampleNumbers numbers;
  monitor.fill(numbers);
  CHECK(numbers[autometric::format::sample::node_available_kib] == 10);
  CHECK(numbers[autometric::format::sample::node_oom_kills] == 1);
}

TEST(linux_sharing_is_read_without_smaps_rollup) {
  const check::Scratch system;
  system.write("proc/5/stat", stat_line("R", 4, 100));
  std::string mappings;
  for (int turn = 0; turn < 500; ++turn) {
    mappings +=
        "00-10 rw-p 0 00:00 0\nRss: 100 kB\nPss: 60 kB\nPrivate_Dirty: 20 kB\n"
        "Anonymous: 100 kB\nVmFlags: rd wr\n"
        "10-20 r--s 0 08:01 7 /a file:\nRss: 80 kB\nPss: 10 kB\n"
        "Anonymous: 0 kB\n";
  }
  system.write("proc/5/smaps", mappings);
  os::Process process;
  process.open(5, os::Keep::nothing, system.root().c_str());
  const os::Sharing sharing = process.sharing().value_or(os::Sharing());
  constexpr std::int64_t unit = std::int64_t{500} * 1024;
  CHECK(sharing.anonymous_bytes == 100 * unit);
  CHECK(sharing.anonymous_pss_bytes == 60 * unit);
  CHECK(sharing.anonymous_private_bytes == 20 * unit);
  CHECK(sharing.mapped_bytes == 80 * unit);
  CHECK(sharing.mapped_pss_bytes == 10 * unit);
}

TEST(linux_process_with_a_reused_id_is_gone) {
  const check::Scratch system;
  system.write("proc/5/stat", stat_line("a) R (b", 4, 100));
  os::Process process;
  CHECK(process.open(5, os::Keep::nothing, system.root().c_str()) ==
        os::ProcessState::alive);
  os::ProcessInfo info;
  CHECK(process.read(info) == os::ProcessState::alive);
  CHECK(std::string(info.command.data()) == "a) R (b");
  CHECK(info.parent == 4 && info.forked);
  CHECK(info.reaped_cpu_ns == 70 * os::tick_ns());
  system.write("proc/5/stat", stat_line("a) R (b", 4, 101));
  CHECK(process.read(info) == os::ProcessState::gone);
}

TEST(linux_children_of_every_thread_are_listed) {
  const check::Scratch system;
  system.write("proc/thread-self/children", "");
  system.write("proc/5/task/5/children", "11 12 ");
  system.write("proc/5/task/6/children", "13 ");
  os::ChildFinder finder(system.root().c_str());
  std::array<os::Pid, 8> found{};
  CHECK(finder.begin() && finder.children(5, found.data(), found.size()) == 3);
  CHECK(found[0] + found[1] + found[2] == 36);
}

#endif
