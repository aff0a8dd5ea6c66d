// The Linux readers, on made-up /proc and /sys trees.
#include "os/platform.h"

#ifdef AUTOMETRIC_LINUX

#include <unistd.h>

#include <string>

#include "check.h"
#include "os/linux/files.h"
#include "os/process.h"
#include "os/resource_limits.h"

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
  os::ResourceLimits confines(getpid(), system.root());
  CHECK(confines.limits().group_memory_bytes == 3000);
  CHECK(confines.limits().millicores == 250);
  CHECK(confines.group_memory_bytes() == 2000 && confines.oom_kills() == 2);
}

TEST(linux_limit_in_a_container_is_below_the_root_of_the_mount) {
  const System system("0::/docker/abc/inner\n",
                      "1 0 0:1 /docker/ab /wrong rw - cgroup2 none rw\n"
                      "2 0 0:1 /docker/abc /cg rw - cgroup2 none rw\n");
  system.write("cg/inner/memory.max", "max\n");
  system.write("cg/memory.max", "5000\n");
  system.write("cg/cpu.max", "max 100000\n");
  os::ResourceLimits confines(getpid(), system.root());
  CHECK(confines.limits().group_memory_bytes == 5000);
  CHECK(confines.limits().millicores >= 1000);
  CHECK(!confines.group_memory_bytes() && !confines.oom_kills());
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
  const os::ResourceLimits confines(getpid(), system.root());
  CHECK(!confines.limits().group_memory_bytes);
  CHECK(confines.limits().node_memory_bytes == 102400);
}

TEST(linux_process_with_a_reused_id_is_gone) {
  const check::Scratch system;
  system.write("proc/5/stat", stat_line("a) R (b", 4, 100));
  os::Process process;
  CHECK(process.open(5, os::Keep::nothing, system.root().c_str()) ==
        os::ProcessState::alive);
  os::ProcessInfo lineage;
  CHECK(process.read(lineage) == os::ProcessState::alive);
  CHECK(std::string(lineage.command.data()) == "a) R (b");
  CHECK(lineage.parent == 4 && lineage.forked);
  CHECK(lineage.reaped_cpu_ns == 70 * os::tick_ns());
  system.write("proc/5/stat", stat_line("a) R (b", 4, 101));
  CHECK(process.read(lineage) == os::ProcessState::gone);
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
