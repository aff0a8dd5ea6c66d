// Resident memory is the physical footprint: what Activity Monitor shows and
// the kernel acts on. The resident set would leave out compressed pages and
// keep pages that malloc() has given back, and it has no high-water mark.
#include "os/platform.h"

#ifdef AUTOMETRIC_MACOS

#include <sys/proc.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "os/macos/api.h"
#include "os/process.h"
#include "os/self.h"

namespace autometric::os {
namespace {

template <class Info>
std::optional<Info> ask(Pid pid, int flavor, std::uint64_t argument) {
  Info info{};
  constexpr int size = sizeof info;
  if (proc_pidinfo(pid, flavor, argument, &info, size) != size) {
    return std::nullopt;
  }
  return info;
}

std::optional<proc_taskinfo> task(Pid pid) {
  return ask<proc_taskinfo>(pid, PROC_PIDTASKINFO, 0);
}

ProcessState state_without_answer(Pid pid) {
  return kill(pid, 0) != 0 && errno == ESRCH ? ProcessState::gone
                                             : ProcessState::unreadable;
}

ProcessState state_of(const proc_bsdinfo& info, std::int64_t start_us) {
  if (macos::start_us(info) != start_us) return ProcessState::gone;
  const bool exited =
      info.pbi_status == SZOMB || (info.pbi_flags & PROC_FLAG_INEXIT) != 0;
  return exited ? ProcessState::zombie : ProcessState::alive;
}

Memory memory_of(Pid pid, const std::optional<rusage_info_v4>& usage) {
  Memory memory;
  if (usage) memory.resident_bytes = usage->ri_phys_footprint;
  if (const auto info = task(pid)) {
    memory.virtual_bytes = info->pti_virtual_size;
  }
  return memory;
}

void copy_command(const proc_bsdinfo& info, std::array<char, 64>& command) {
  static_assert(sizeof info.pbi_name < sizeof command);
  command.fill('\0');
  if (info.pbi_name[0] != '\0') {
    std::memcpy(command.data(), info.pbi_name, sizeof info.pbi_name);
  } else {
    std::memcpy(command.data(), info.pbi_comm, sizeof info.pbi_comm);
  }
}

}  // namespace

std::optional<proc_bsdinfo> macos::identity(Pid pid) {
  constexpr std::uint64_t zombies_too = 1;
  return ask<proc_bsdinfo>(pid, PROC_PIDTBSDINFO, zombies_too);
}

std::optional<rusage_info_v4> macos::usage(Pid pid) {
  rusage_info_v4 info{};
  auto* buffer = reinterpret_cast<rusage_info_t*>(&info);
  if (proc_pid_rusage(pid, RUSAGE_INFO_V4, buffer) != 0) return std::nullopt;
  return info;
}

// proc_listpids() takes and returns sizes in bytes.
std::size_t macos::list_pids(std::uint32_t filter, std::uint32_t value,
                             Pid* found, std::size_t capacity) {
  if (capacity == 0) return 0;
  const int bytes = proc_listpids(filter, value, found,
                                  static_cast<int>(capacity * sizeof(Pid)));
  return bytes > 0 ? bytes / sizeof(Pid) : 0;
}

ProcessState Process::open(Pid pid, Keep /*keep*/, const char* root) {
  close();
  pid_ = pid;
  root_ = root;
  if (pid <= 0) return ProcessState::gone;
  const auto info = macos::identity(pid);
  if (!info) return state_without_answer(pid);
  start_ = macos::start_us(*info);
  return state_of(*info, start_);
}

void Process::close() {
  pid_ = 0;
  start_ = 0;
  handles_.fill(no_handle);
  slots_.fill(0);
}

Metric Process::cpu_ns() {
  const auto usage = macos::usage(pid_);
  if (!usage) return std::nullopt;
  return macos::own_cpu_ns(*usage, macos::timebase());
}

Metric Process::peak_bytes() {
  const auto usage = macos::usage(pid_);
  if (!usage) return std::nullopt;
  return macos::peak_footprint_bytes(*usage);
}

// The identity is read last, so that it vouches for the metrics before it.
ProcessState Process::read(Memory& memory) {
  memory = {};
  const Memory seen = memory_of(pid_, macos::usage(pid_));
  ProcessState state = ProcessState::alive;
  if (pid_ != own_pid()) {
    const auto info = macos::identity(pid_);
    state = info ? state_of(*info, start_) : state_without_answer(pid_);
  }
  if (state == ProcessState::alive) memory = seen;
  return state;
}

ProcessState Process::read(ProcessInfo& process_info) {
  process_info = {};
  const auto usage = macos::usage(pid_);
  const Memory seen = memory_of(pid_, usage);
  const auto info = macos::identity(pid_);
  if (!info) return state_without_answer(pid_);
  const ProcessState state = state_of(*info, start_);
  if (state == ProcessState::gone) return state;
  process_info.parent = static_cast<Pid>(info->pbi_ppid);
  process_info.forked = (info->pbi_flags & PROC_FLAG_EXEC) == 0;
  process_info.age_ns = std::max<std::int64_t>(0, wall_us() - start_) * 1000;
  if (usage) {
    process_info.reaped_cpu_ns =
        macos::reaped_cpu_ns(*usage, macos::timebase());
  }
  if (state == ProcessState::alive) process_info.memory = seen;
  copy_command(*info, process_info.command);
  return state;
}

Detail Process::detail() {
  Detail detail;
  if (const auto usage = macos::usage(pid_)) {
    detail.peak_bytes = macos::peak_footprint_bytes(*usage);
    detail.major_faults = usage->ri_pageins;
  }
  if (const auto info = task(pid_)) detail.threads = info->pti_threadnum;
  return detail;
}

IoCounters Process::io_counters() {
  const auto usage = macos::usage(pid_);
  if (!usage) return {};
  return {usage->ri_diskio_bytesread, usage->ri_diskio_byteswritten};
}

std::optional<Sharing> Process::sharing() { return std::nullopt; }
Metric Process::main_thread_cpu_ns() const { return std::nullopt; }
Metric Process::reaped_cpu_ns() const { return std::nullopt; }
bool Process::reset_peak() { return false; }

ThreadActivity Process::thread_activity() {
  const auto info = task(pid_);
  if (!info) return {};
  const int caller = pid_ == own_pid() ? 1 : 0;
  return {std::max(0, info->pti_numrunning - caller), std::nullopt};
}

struct ChildFinder::State {};

ChildFinder::ChildFinder(const char* /*root*/) {}
ChildFinder::~ChildFinder() = default;

bool ChildFinder::self_may_have_children() {
  siginfo_t info{};
  return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0 ||
         errno != ECHILD;
}

bool ChildFinder::begin() { return true; }

std::size_t ChildFinder::children(Pid parent, Pid* found,
                                  std::size_t capacity) {
  return macos::list_pids(PROC_PPID_ONLY, parent, found, capacity);
}

}  // namespace autometric::os

#endif
