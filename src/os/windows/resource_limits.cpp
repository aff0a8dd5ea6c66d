// Without a handle to it, only the caller's innermost job can be asked for its
// limits. They are reported for the caller and its children, which inherit it.
#include "os/platform.h"

#ifdef AUTOMETRIC_WINDOWS

#include "os/windows/api.h"

#include <array>

#include "os/process_identity.h"
#include "os/resource_limits.h"
#include "os/self.h"
#include "os/windows/metrics.h"

namespace autometric::os {
namespace {

template <class Information>
bool ask_job(int kind, Information& information) {
  return QueryInformationJobObject(nullptr,
                                   static_cast<JOBOBJECTINFOCLASS>(kind),
                                   &information, sizeof information, nullptr);
}

void add_node(Limits& limits) {
  limits.host = host_name();
  if (const DWORD cores = GetActiveProcessorCount(ALL_PROCESSOR_GROUPS)) {
    limits.node_cores = cores;
  }
  MEMORYSTATUSEX memory{};
  memory.dwLength = sizeof memory;
  if (GlobalMemoryStatusEx(&memory)) {
    limits.node_memory_bytes = memory.ullTotalPhys;
  }
}

void add_affinity(HANDLE process, Limits& limits) {
  DWORD_PTR own = 0;
  DWORD_PTR group = 0;
  if (limits.node_cores && GetProcessAffinityMask(process, &own, &group)) {
    limits.millicores =
        1000 * windows::cores_allowed(own, group, *limits.node_cores);
  }
}

void add_job(Limits& limits) {
  static_assert(JOB_OBJECT_LIMIT_PROCESS_MEMORY == 0x100 &&
                JOB_OBJECT_LIMIT_JOB_MEMORY == 0x200);
  static_assert(sizeof(windows::CpuRate) ==
                sizeof(JOBOBJECT_CPU_RATE_CONTROL_INFORMATION));
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION job{};
  if (ask_job(JobObjectExtendedLimitInformation, job)) {
    windows::add_job_memory(job, limits);
  }
  windows::CpuRate rate;
  if (ask_job(JobObjectCpuRateControlInformation, rate)) {
    windows::add_cpu_rate(rate, limits);
  }
}

}  // namespace

// The name that R's Sys.info() gives.
std::string host_name() {
  std::array<wchar_t, 256> name{};
  DWORD length = name.size();
  if (!GetComputerNameW(name.data(), &length)) return {};
  return windows::narrow({name.data(), length});
}

// A process's start time is on the wall clock, so it needs no boot to name it.
std::string boot_id() { return {}; }

struct ResourceLimits::State {
  bool shares_our_job = false;
};

ResourceLimits::ResourceLimits(Pid pid, const std::string& /*root*/)
    : state_(std::make_unique<State>()) {
  limits_.group_kind = "job object";
  add_node(limits_);
  const windows::OwnedHandle process = windows::open_process(pid);
  if (!process) return;
  add_affinity(process.get(), limits_);
  BOOL in_job = FALSE;
  if (IsProcessInJob(process.get(), nullptr, &in_job) && in_job &&
      (pid == own_pid() || windows::parent_of(process.get()) == own_pid())) {
    state_->shares_our_job = true;
    add_job(limits_);
  }
}

ResourceLimits::~ResourceLimits() = default;

// JobObjectMemoryUsageInformation, new in Windows 10, has no structure in the
// headers. It gives the commit charge that the limit applies to.
Metric ResourceLimits::group_memory_bytes() {
  constexpr int memory_usage = 28;
  struct {
    std::uint64_t now = 0;
    std::uint64_t peak = 0;
  } usage;
  if (!limits_.group_memory_bytes || !ask_job(memory_usage, usage)) {
    return std::nullopt;
  }
  return usage.now;
}

// At the limit Windows refuses the allocation; it kills nothing.
Metric ResourceLimits::oom_kills() { return std::nullopt; }
Metric ResourceLimits::node_oom_kills() { return std::nullopt; }

Metric ResourceLimits::node_available_bytes() {
  MEMORYSTATUSEX memory{};
  memory.dwLength = sizeof memory;
  if (!GlobalMemoryStatusEx(&memory)) return std::nullopt;
  return memory.ullAvailPhys;
}

void ResourceLimits::refresh() {
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION job{};
  if (state_->shares_our_job &&
      ask_job(JobObjectExtendedLimitInformation, job)) {
    limits_.group_memory_bytes.reset();
    windows::add_job_memory(job, limits_);
  }
}

}  // namespace autometric::os

#endif
