#include "os/resource_limits.h"

#ifdef AUTOMETRIC_LINUX

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "os/linux/cgroup.h"
#include "os/linux/files.h"

namespace autometric::os {
namespace {

// Version 1 spells "no limit" as a number near 2^63.
constexpr std::int64_t no_limit = std::int64_t{1} << 62;

std::string read_text(const Path& path) {
  const File file(path);
  std::string text;
  std::array<char, 4096> buffer;
  ssize_t count = 0;
  while ((count = read(file.descriptor(), buffer.data(), buffer.size())) > 0) {
    text.append(buffer.data(), static_cast<std::size_t>(count));
  }
  return text;
}

// Reading is cheaper than sysconf(), and honours the root.
Metric node_memory(const std::string& root) {
  const std::string text = read_text(Path(root) << "/proc/meminfo");
  return times(keyed_number(text, "MemTotal:"), 1024);
}

Metric affinity_millicores(Pid pid) {
  std::array<cpu_set_t, 8> sets{};  // Room for 8,192 cores.
  if (sched_getaffinity(pid, sizeof sets, sets.data()) != 0) return {};
  return std::int64_t{1000} * CPU_COUNT_S(sizeof sets, sets.data());
}

Metric quota_millicores(const Path& folder, bool unified) {
  const std::string text =
      unified ? read_text(Path(folder) << "/cpu.max")
              : read_text(Path(folder) << "/cpu.cfs_quota_us") + " " +
                    read_text(Path(folder) << "/cpu.cfs_period_us");
  std::string_view words = text;
  const Metric quota = times(take_number(words), 1000);
  const Metric period = take_number(words);
  if (quota > 0 && period > 0) return *quota / *period;
  return std::nullopt;
}

Metric address_space_limit(Pid pid) {
  rlimit limit{};
  if (prlimit(pid, RLIMIT_AS, nullptr, &limit) != 0 ||
      limit.rlim_cur >= static_cast<rlim_t>(no_limit)) {
    return std::nullopt;
  }
  return static_cast<std::int64_t>(limit.rlim_cur);
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

}  // namespace

struct ResourceLimits::State {
  bool unified = false;
  File use;
  File breakdown;
  File events;

  // Of equal limits the outer one binds first, since it also counts siblings.
  Metric follow_tightest_limit(const std::string& root,
                               const Hierarchy& memory) {
    Metric tightest;
    for (const std::string& name : memory.folders) {
      const Path folder = Path(root) << name << "/memory.";
      const Metric limit =
          File(Path(folder) << (unified ? "max" : "limit_in_bytes"))
              .read_number();
      if (limit > 0 && limit < no_limit && (!tightest || limit <= tightest)) {
        tightest = limit;
        use.open(Path(folder) << (unified ? "current" : "usage_in_bytes"));
        breakdown.open(Path(folder) << "stat");
      }
      // Version 1 counts a kill only in the victim's own group.
      if (!events.is_open()) {
        events.open(Path(folder) << (unified ? "events" : "oom_control"));
      }
    }
    return tightest;
  }

  // A container hides its ancestors, but version 1 tells their tightest limit.
  Metric follow_hidden_limit(const std::string& root, const Hierarchy& memory,
                             Metric visible) {
    if (unified || memory.folders.empty()) return visible;
    const Path folder = Path(root) << memory.folders.back() << "/memory.";
    const Metric limit = keyed_number(read_text(Path(folder) << "stat"),
                                      "hierarchical_memory_limit");
    if (!(limit > 0 && limit < visible.value_or(no_limit))) return visible;
    use.open(Path(folder) << "usage_in_bytes");
    breakdown.open(Path(folder) << "stat");
    return limit;
  }
};

ResourceLimits::ResourceLimits(Pid pid, const std::string& root)
    : state_(std::make_unique<State>()) {
  const std::string groups =
      read_text(Path(root) << "/proc/" << pid << "/cgroup");
  const std::string mounts = read_text(Path(root) << "/proc/self/mountinfo");

  const Hierarchy memory = find_hierarchy("memory", groups, mounts);
  state_->unified = memory.unified;
  limits_.group_memory_bytes = state_->follow_hidden_limit(
      root, memory, state_->follow_tightest_limit(root, memory));

  limits_.millicores = affinity_millicores(pid);
  const Hierarchy cpu = find_hierarchy("cpu", groups, mounts);
  for (const std::string& name : cpu.folders) {
    const Metric quota = quota_millicores(Path(root) << name, cpu.unified);
    if (quota && (!limits_.millicores || quota < limits_.millicores)) {
      limits_.millicores = quota;
    }
  }

  limits_.host = host_name();
  limits_.node_memory_bytes = node_memory(root);
  limits_.node_cores = std::max(1L, sysconf(_SC_NPROCESSORS_ONLN));
  limits_.virtual_bytes = address_space_limit(pid);
}

ResourceLimits::~ResourceLimits() = default;

Metric ResourceLimits::group_memory_bytes() {
  Metric use = times(state_->use.read_number(), 1);
  if (!use) return std::nullopt;
  std::array<char, 8192> buffer;
  const std::string_view text = state_->breakdown.read(buffer).value_or("");
  const bool unified = state_->unified;
  for (const char* key : {unified ? "inactive_file" : "total_inactive_file",
                          unified ? "active_file" : "total_active_file"}) {
    const Metric cache = times(keyed_number(text, key), 1);
    if (!cache) return std::nullopt;
    *use -= std::min(*use, *cache);
  }
  // Millions of small files fill a group with kernel caches of their names.
  return *use -
         std::min(*use,
                  times(keyed_number(text, "slab_reclaimable"), 1).value_or(0));
}

Metric ResourceLimits::oom_kills() {
  std::array<char, 512> buffer;
  return keyed_number(state_->events.read(buffer).value_or(""), "oom_kill");
}

}  // namespace autometric::os

#endif
