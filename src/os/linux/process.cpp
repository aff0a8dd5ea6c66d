#include "os/process.h"

#ifdef AUTOMETRIC_LINUX

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "os/linux/files.h"
#include "os/posix/api.h"

namespace autometric::os {
namespace {

// Indexes of Process::handles_, then files that are never kept.
enum Entry : std::size_t { statm, status, io, stat, smaps_rollup };
constexpr std::array<const char*, 5> entry_names{"/statm", "/status", "/io",
                                                 "/stat", "/smaps_rollup"};

// Indexes of Process::notes_.
enum Note : std::size_t {
  is_self,
  process_clock,
  opener_clock,
  known_peak,
  faults_at_peak,
  inherited_peak
};

using Buffer = std::array<char, 4096>;

// /proc/PID/status lists every group of the user before the lines that we want.
using StatusBuffer = std::array<char, 32768>;

// With hidepid, /proc denies that other users' processes exist.
ProcessState life_after_failure(Pid pid) {
  if (errno == ESRCH) return ProcessState::gone;
  if (errno != ENOENT) return ProcessState::unreadable;
  const bool hidden = kill(pid, 0) != 0 && errno == EPERM;
  return hidden ? ProcessState::unreadable : ProcessState::gone;
}

// A leader that has exited shows as a zombie while its other threads run on.
ProcessState life_of(const ProcStat& stat) {
  const bool exited = stat.state == 'Z' || stat.state == 'X';
  return exited && stat.threads <= 1 ? ProcessState::zombie
                                     : ProcessState::alive;
}

struct Entries {
  Pid pid;
  const char* root;
  const std::array<Handle, 4>& handles;

  Path path(Entry entry) const {
    return Path(root) << "/proc/" << pid << entry_names[entry];
  }

  template <typename Bytes>
  Text read(Entry entry, Bytes& buffer) const {
    if (entry >= handles.size() || handles[entry] == no_handle) {
      return File(path(entry)).read(buffer);
    }
    return read_start(static_cast<int>(handles[entry]), buffer.data(),
                      buffer.size());
  }
};

}  // namespace

ProcessState Process::open(Pid pid, Keep keep, const char* root) {
  close();
  pid_ = pid;
  root_ = root;
  if (pid <= 0) return ProcessState::gone;
  const Entries entries{pid_, root_, handles_};
  for (const Entry entry : {statm, status, io}) {
    if (keep == Keep::all || (keep == Keep::memory && entry == statm)) {
      handles_[entry] = open_file(entries.path(entry));
    }
  }
  Buffer buffer;
  const Text text = entries.read(stat, buffer);
  if (!text) return life_after_failure(pid);
  const std::optional<ProcStat> parsed = parse_stat(*text);
  if (!parsed) return ProcessState::unreadable;
  start_ = parsed->start_ticks;

  clockid_t clock = 0;
  if (clock_getcpuclockid(pid, &clock) == 0) notes_[process_clock] = clock;
  if (pid == getpid() && *root == '\0') {
    notes_[is_self] = 1;
    if (pthread_getcpuclockid(pthread_self(), &clock) == 0) {
      notes_[opener_clock] = clock;
    }
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    notes_[inherited_peak] = std::int64_t{usage.ru_maxrss} * 1024;
  }
  return life_of(*parsed);
}

void Process::close() {
  for (Handle& handle : handles_) {
    if (handle != no_handle) ::close(static_cast<int>(handle));
    handle = no_handle;
  }
  notes_ = {};
}

Metric Process::cpu_ns() {
  // The kernel brings a thread that runs on another core up to date only at
  // scheduler ticks, up to 10 ms apart, or when its own clock is read.
  if (notes_[opener_clock] != 0) {
    clock_ns(static_cast<clockid_t>(notes_[opener_clock]));
  }
  if (notes_[process_clock] == 0) return std::nullopt;
  return clock_ns(static_cast<clockid_t>(notes_[process_clock]));
}

Metric Process::peak_bytes() {
  rusage usage{};
  if (notes_[is_self] == 0 || getrusage(RUSAGE_SELF, &usage) != 0) {
    return detail().peak_bytes;
  }
  // ru_maxrss is the cheap way, but it starts from the peak of whatever program
  // ran here before. Until it passes that, only VmHWM is ours, and that cannot
  // rise without a page fault.
  const std::int64_t most = std::int64_t{usage.ru_maxrss} * 1024;
  const std::int64_t faults = std::int64_t{usage.ru_minflt} + usage.ru_majflt;
  if (most > notes_[inherited_peak] ||
      notes_[known_peak] >= notes_[inherited_peak]) {
    notes_[known_peak] = std::max(notes_[known_peak], most);
  } else if (faults != notes_[faults_at_peak]) {
    if (!detail().peak_bytes) return std::nullopt;
    notes_[faults_at_peak] = faults;
  }
  return notes_[known_peak];
}

ProcessState Process::read(Memory& memory) {
  // A kept descriptor belongs to the process that it was opened on. Without
  // one, only the start time in `stat` can tell.
  if (handles_[statm] != no_handle) {
    std::array<char, 128> buffer;
    Text text = Entries{pid_, root_, handles_}.read(statm, buffer);
    if (!text) return life_after_failure(pid_);
    memory.virtual_bytes = times(take_number(*text), page_bytes());
    memory.resident_bytes = times(take_number(*text), page_bytes());
    if (memory.virtual_bytes > 0) return ProcessState::alive;
  }
  ProcessInfo lineage;
  const ProcessState life = read(lineage);
  memory = lineage.memory;
  return life;
}

ProcessState Process::read(ProcessInfo& lineage) {
  Buffer buffer;
  const Text text = Entries{pid_, root_, handles_}.read(stat, buffer);
  if (!text) return life_after_failure(pid_);
  const std::optional<ProcStat> parsed = parse_stat(*text);
  if (!parsed) return ProcessState::unreadable;
  if (parsed->start_ticks != start_) return ProcessState::gone;
  lineage = ProcessInfo();
  lineage.parent = parsed->parent;
  lineage.forked = parsed->forked;
  lineage.reaped_cpu_ns = times(parsed->reaped_cpu_ticks, tick_ns());
  parsed->command.copy(lineage.command.data(), lineage.command.size() - 1);
  const Metric born = times(start_, tick_ns());
  const Metric now = clock_ns(CLOCK_BOOTTIME);
  if (born && now) lineage.age_ns = *now - *born;
  // A process that is exiting gives up its memory before it becomes a zombie.
  if (parsed->virtual_bytes > 0) {
    lineage.memory.virtual_bytes = parsed->virtual_bytes;
    lineage.memory.resident_bytes = times(parsed->resident_pages, page_bytes());
  }
  rusage usage{};
  if (notes_[is_self] != 0 && getrusage(RUSAGE_CHILDREN, &usage) == 0) {
    const auto ns = [](timeval time) {
      return (std::int64_t{time.tv_sec} * 1'000'000 + time.tv_usec) * 1000;
    };
    lineage.reaped_cpu_ns = ns(usage.ru_utime) + ns(usage.ru_stime);
  }
  return life_of(*parsed);
}

Detail Process::detail() {
  const Entries entries{pid_, root_, handles_};
  StatusBuffer buffer;
  const std::string_view text = entries.read(status, buffer).value_or("");
  Detail detail;
  detail.swap_bytes = times(keyed_number(text, "VmSwap:"), 1024);
  detail.threads = keyed_number(text, "Threads:");
  detail.peak_bytes = times(keyed_number(text, "VmHWM:"), 1024);
  if (detail.peak_bytes && notes_[is_self] != 0) {
    // VmHWM can dip slightly.
    notes_[known_peak] = std::max(notes_[known_peak], *detail.peak_bytes);
    detail.peak_bytes = notes_[known_peak];
  }
  rusage usage{};
  if (notes_[is_self] != 0 && getrusage(RUSAGE_SELF, &usage) == 0) {
    detail.major_faults = usage.ru_majflt;
  } else if (const auto parsed =
                 parse_stat(entries.read(stat, buffer).value_or(""))) {
    detail.major_faults = parsed->major_faults;
  }
  return detail;
}

IoCounters Process::traffic() {
  Buffer buffer;
  const std::string_view text =
      Entries{pid_, root_, handles_}.read(io, buffer).value_or("");
  return {keyed_number(text, "read_bytes:"),
          keyed_number(text, "write_bytes:")};
}

std::optional<Sharing> Process::sharing() {
  Buffer buffer;
  const std::string_view text =
      Entries{pid_, root_, handles_}.read(smaps_rollup, buffer).value_or("");
  const Metric proportional = times(keyed_number(text, "Pss:"), 1024);
  const Metric clean = times(keyed_number(text, "Private_Clean:"), 1024);
  const Metric dirty = times(keyed_number(text, "Private_Dirty:"), 1024);
  if (!proportional || !clean || !dirty) return std::nullopt;
  const std::int64_t exclusive =
      *clean + std::min(*dirty, *proportional - *clean);
  return Sharing{*proportional, exclusive,
                 times(keyed_number(text, "Rss:"), 1024)};
}

}  // namespace autometric::os

#endif
