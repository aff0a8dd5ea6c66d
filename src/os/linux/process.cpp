#include "os/process.h"

#ifdef AUTOMETRIC_LINUX

#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "os/linux/files.h"
#include "os/posix/api.h"
#include "os/self.h"

namespace autometric::os {
namespace {

// Indexes of Process::kept_, then a file that is never kept.
enum Entry : std::size_t { statm, status, io, stat };
constexpr std::array<const char*, 4> entry_names{"/statm", "/status", "/io",
                                                 "/stat"};

// Indexes of Process::slots_.
enum ProcessSlot : std::size_t {
  is_self,
  process_clock,
  opener_clock,
  opener_cpu,
  known_peak,
  faults_at_peak,
  inherited_peak,
  was_reset,
  known_threads,
  known_threads_due,
  other_threads_cpu,
  total_cpu,
  total_cpu_due,
  major_faults,
  major_faults_due
};

// The process's CPU clock and getrusage() add up all its threads, at about
// 0.1 us each. The sum is renewed only 200 times that cost apart.
constexpr std::int64_t many_threads = 200;
constexpr std::int64_t slow_sum_ns = 40'000;
constexpr std::int64_t count_threads_gap_ns = 250'000'000;
constexpr std::int64_t shortest_sum_gap_ns = 200'000;
constexpr std::int64_t sum_gap_ns_per_thread = 20'000;
constexpr std::int64_t faults_gap_ns_per_thread = 1'000'000;

// The folder has a link for each thread, besides "." and "..".
std::int64_t count_own_threads() {
  struct stat folder {};
  if (::stat("/proc/self/task", &folder) != 0) return 0;
  return static_cast<std::int64_t>(folder.st_nlink) - 2;
}

using Buffer = std::array<char, 4096>;

// /proc/PID/status lists every group of the user before the lines that we want.
using StatusBuffer = std::array<char, 32768>;

// With hidepid, /proc denies that other users' processes exist.
ProcessState state_after_failure(Pid pid) {
  if (errno == ESRCH) return ProcessState::gone;
  if (errno != ENOENT) return ProcessState::unreadable;
  const bool hidden = kill(pid, 0) != 0 && errno == EPERM;
  return hidden ? ProcessState::unreadable : ProcessState::gone;
}

ProcessState state_of(const ProcStat& stat) {
  return stat.has_exited() ? ProcessState::zombie : ProcessState::alive;
}

Memory parse_statm(std::string_view text) {
  Memory memory;
  memory.virtual_bytes = times(take_number(text), page_bytes());
  memory.resident_bytes = times(take_number(text), page_bytes());
  memory.mapped_bytes = times(take_number(text), page_bytes());
  return memory;
}

struct Entries {
  Pid pid;
  const char* root;
  std::int64_t start_ticks;
  std::array<Descriptor, 3>& kept;

  Path path(Entry entry) const {
    return Path(root) << "/proc/" << pid << entry_names[entry];
  }

  template <typename Bytes>
  Text read(Entry entry, Bytes& buffer) const {
    if (entry == stat || !kept[entry].is_set()) {
      return File(path(entry)).read(buffer);
    }
    auto count = kept[entry].read_at(buffer.data(), buffer.size(), 0);
    if (count < 0 && errno == EBADF && reopen(entry)) {
      count = kept[entry].read_at(buffer.data(), buffer.size(), 0);
    }
    if (count < 0) return std::nullopt;
    return std::string_view(buffer.data(), static_cast<std::size_t>(count));
  }

  // After the job has closed it. The id may be another process's by now.
  bool reopen(Entry entry) const {
    if (!kept[entry].open(path(entry).c_str(), O_RDONLY)) return false;
    Buffer buffer;
    const Text text = File(path(stat)).read(buffer);
    const std::optional<ProcStat> parsed = parse_stat(text.value_or(""));
    if (parsed && parsed->start_ticks == start_ticks) return true;
    if (text) errno = parsed ? ESRCH : EIO;
    kept[entry].close();
    return false;
  }
};

}  // namespace

ProcessState Process::open(Pid pid, Keep keep, const char* root) {
  close();
  pid_ = pid;
  root_ = root;
  if (pid <= 0) return ProcessState::gone;
  const Entries entries{pid_, root_, start_, kept_};
  for (const Entry entry : {statm, status, io}) {
    if (keep == Keep::all || (keep == Keep::memory && entry == statm)) {
      kept_[entry].open(entries.path(entry).c_str(), O_RDONLY);
    }
  }
  Buffer buffer;
  const Text text = entries.read(stat, buffer);
  if (!text) return state_after_failure(pid);
  const std::optional<ProcStat> parsed = parse_stat(*text);
  if (!parsed) return ProcessState::unreadable;
  start_ = parsed->start_ticks;

  clockid_t clock = 0;
  if (clock_getcpuclockid(pid, &clock) == 0) slots_[process_clock] = clock;
  if (pid == getpid() && *root == '\0') {
    slots_[is_self] = 1;
    if (pthread_getcpuclockid(pthread_self(), &clock) == 0) {
      slots_[opener_clock] = clock;
    }
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    slots_[inherited_peak] = std::int64_t{usage.ru_maxrss} * 1024;
  }
  return state_of(*parsed);
}

void Process::close() {
  for (Descriptor& descriptor : kept_) descriptor.close();
  slots_ = {};
}

Metric Process::cpu_ns() {
  if (slots_[process_clock] == 0) return std::nullopt;
  const auto all_threads = static_cast<clockid_t>(slots_[process_clock]);
  // The kernel brings a thread that runs on another core up to date only at
  // scheduler ticks, up to 10 ms apart, or when its own clock is read.
  const Metric opener_ns =
      slots_[opener_clock] == 0
          ? std::nullopt
          : clock_ns(static_cast<clockid_t>(slots_[opener_clock]));
  if (!opener_ns) return clock_ns(all_threads);
  slots_[opener_cpu] = *opener_ns;

  const std::int64_t now_ns = steady_ns();
  if (now_ns >= slots_[total_cpu_due]) {
    const Metric total_ns = clock_ns(all_threads);
    if (!total_ns) return std::nullopt;
    slots_[other_threads_cpu] = *total_ns - *opener_ns;
    // A cold cache makes the sum slow too, at every tick.
    if (steady_ns() - now_ns <= slow_sum_ns) {
      slots_[known_threads] = 0;
    } else if (now_ns >= slots_[known_threads_due]) {
      slots_[known_threads] = count_own_threads();
      slots_[known_threads_due] = now_ns + count_threads_gap_ns;
    }
    slots_[total_cpu_due] =
        now_ns + (slots_[known_threads] >= many_threads
                      ? slots_[known_threads] * sum_gap_ns_per_thread
                      : shortest_sum_gap_ns);
  }
  slots_[total_cpu] =
      std::max(slots_[total_cpu], slots_[other_threads_cpu] + *opener_ns);
  return slots_[total_cpu];
}

Metric Process::main_thread_cpu_ns() const {
  return slots_[opener_cpu] != 0 ? Metric(slots_[opener_cpu]) : std::nullopt;
}

Metric Process::reaped_cpu_ns() const {
  rusage usage{};
  if (slots_[is_self] == 0 || getrusage(RUSAGE_CHILDREN, &usage) != 0) {
    return std::nullopt;
  }
  const auto ns = [](timeval time) {
    return (std::int64_t{time.tv_sec} * 1'000'000 + time.tv_usec) * 1000;
  };
  return ns(usage.ru_utime) + ns(usage.ru_stime);
}

Metric Process::peak_bytes() {
  rusage usage{};
  if (slots_[is_self] == 0 || slots_[was_reset] != 0 ||
      slots_[known_threads] >= many_threads ||
      getrusage(RUSAGE_SELF, &usage) != 0) {
    return read_status().peak_bytes;
  }
  // ru_maxrss is the cheap way, but it starts from the peak of whatever program
  // ran here before. Until it passes that, only VmHWM is ours, and that cannot
  // rise without a page fault.
  const std::int64_t most = std::int64_t{usage.ru_maxrss} * 1024;
  const std::int64_t faults = std::int64_t{usage.ru_minflt} + usage.ru_majflt;
  if (most > slots_[inherited_peak] ||
      slots_[known_peak] >= slots_[inherited_peak]) {
    slots_[known_peak] = std::max(slots_[known_peak], most);
  } else if (faults != slots_[faults_at_peak]) {
    if (!read_status().peak_bytes) return std::nullopt;
    slots_[faults_at_peak] = faults;
  }
  return slots_[known_peak];
}

bool Process::reset_peak() {
  const Path path = Path(root_) << "/proc/" << pid_ << "/clear_refs";
  const int descriptor = ::open(path.c_str(), O_WRONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  const bool is_done = ::write(descriptor, "5", 1) == 1;
  ::close(descriptor);
  if (!is_done) return false;
  slots_[was_reset] = 1;
  slots_[known_peak] = 0;
  return true;
}

ProcessState Process::read(Memory& memory) {
  // A kept descriptor belongs to the process that it was opened on. Without
  // one, only the start time in `stat` can tell.
  if (kept_[statm].is_set()) {
    std::array<char, 128> buffer;
    const Text text = Entries{pid_, root_, start_, kept_}.read(statm, buffer);
    if (!text) return state_after_failure(pid_);
    memory = parse_statm(*text);
    if (memory.virtual_bytes > 0) return ProcessState::alive;
  }
  ProcessInfo info;
  const ProcessState state = read(info);
  memory = info.memory;
  return state;
}

ProcessState Process::read(ProcessInfo& info) {
  const Entries entries{pid_, root_, start_, kept_};
  Buffer buffer;
  // The start time in `stat` comes second, and so vouches for both.
  const Memory memory = parse_statm(entries.read(statm, buffer).value_or(""));
  const Text text = entries.read(stat, buffer);
  if (!text) return state_after_failure(pid_);
  const std::optional<ProcStat> parsed = parse_stat(*text);
  if (!parsed) return ProcessState::unreadable;
  if (parsed->start_ticks != start_) return ProcessState::gone;
  info = ProcessInfo();
  info.parent = parsed->parent;
  info.forked = parsed->forked;
  info.threads = parsed->threads;
  info.is_runnable = parsed->state == 'R';
  info.faulted_bytes = times(parsed->minor_faults, page_bytes());
  info.reaped_cpu_ns = times(parsed->reaped_cpu_ticks, tick_ns());
  parsed->command.copy(info.command.data(), info.command.size() - 1);
  const Metric born = times(start_, tick_ns());
  const Metric now = clock_ns(CLOCK_BOOTTIME);
  if (born && now) info.age_ns = *now - *born;
  // A process that is exiting gives up its memory before it becomes a zombie.
  if (parsed->virtual_bytes > 0) {
    info.memory.virtual_bytes = parsed->virtual_bytes;
    info.memory.resident_bytes = times(parsed->resident_pages, page_bytes());
    // An exec may have come between the two files. After vfork(), the first
    // then has the parent's memory, and `forked` no longer says so.
    const bool is_same_program =
        memory.virtual_bytes <= 2 * parsed->virtual_bytes;
    if (memory.virtual_bytes > 0 && is_same_program) info.memory = memory;
  }
  if (const Metric exact_ns = reaped_cpu_ns()) info.reaped_cpu_ns = exact_ns;
  return state_of(*parsed);
}

Detail Process::read_status() {
  StatusBuffer buffer;
  const std::string_view text =
      Entries{pid_, root_, start_, kept_}.read(status, buffer).value_or("");
  const auto bytes = [&](std::string_view key) {
    return times(keyed_number(text, key), 1024);
  };
  Detail detail;
  detail.peak_bytes = bytes("VmHWM:");
  detail.swap_bytes = bytes("VmSwap:");
  detail.file_bytes = bytes("RssFile:");
  detail.shared_memory_bytes = bytes("RssShmem:");
  detail.threads = keyed_number(text, "Threads:");
  if (detail.peak_bytes && slots_[is_self] != 0) {
    // VmHWM can dip slightly.
    slots_[known_peak] = std::max(slots_[known_peak], *detail.peak_bytes);
    detail.peak_bytes = slots_[known_peak];
  }
  return detail;
}

Detail Process::detail() {
  Detail detail = read_status();
  const std::int64_t threads =
      std::min<std::int64_t>(detail.threads.value_or(0), 5000);
  if (threads >= many_threads && steady_ns() < slots_[major_faults_due]) {
    detail.major_faults = slots_[major_faults];
    return detail;
  }
  rusage usage{};
  Buffer buffer;
  if (slots_[is_self] != 0 && getrusage(RUSAGE_SELF, &usage) == 0) {
    detail.major_faults = usage.ru_majflt;
  } else if (const auto parsed = parse_stat(Entries{pid_, root_, start_, kept_}
                                                .read(stat, buffer)
                                                .value_or(""))) {
    detail.major_faults = parsed->major_faults;
  }
  if (threads >= many_threads && detail.major_faults) {
    slots_[major_faults] = *detail.major_faults;
    slots_[major_faults_due] = steady_ns() + threads * faults_gap_ns_per_thread;
  }
  return detail;
}

IoCounters Process::io_counters() {
  Buffer buffer;
  const std::string_view text =
      Entries{pid_, root_, start_, kept_}.read(io, buffer).value_or("");
  return {keyed_number(text, "read_bytes:"),
          keyed_number(text, "write_bytes:")};
}

ThreadActivity Process::thread_activity() {
  const Path tasks = Path(root_) << "/proc/" << pid_ << "/task/";
  Folder folder(tasks);
  if (!folder.is_open()) return {};
  const std::int64_t caller = syscall(SYS_gettid);
  std::int64_t runnable = 0;
  double runnable_ns = 0;
  std::array<char, 1024> buffer;
  while (const Text thread = folder.next()) {
    if (to_number(*thread) == caller) continue;
    // The time on a CPU, and the time spent waiting for one.
    const File schedule(Path(tasks) << *thread << "/schedstat");
    std::string_view spent = schedule.read(buffer).value_or("");
    for (int field = 0; field < 2; ++field) {
      runnable_ns += static_cast<double>(take_number(spent).value_or(0));
    }
    const File state(Path(tasks) << *thread << "/stat");
    const auto parsed = parse_stat(state.read(buffer).value_or(""));
    if (parsed && parsed->state == 'R') ++runnable;
  }
  // Kernels that keep no such statistics print zeros.
  if (runnable_ns <= 0 || runnable_ns > 9e18) return {runnable, std::nullopt};
  return {runnable, static_cast<std::int64_t>(runnable_ns)};
}

}  // namespace autometric::os

#endif
