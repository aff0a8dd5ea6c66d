#include "recorder/watched_process.h"

#include <limits>
#include <utility>

#include "os/self.h"

namespace autometric {
namespace {

// R waits on its sockets with select(), which fails from descriptor 1,024 on.
constexpr std::size_t max_kept_descriptors = 128;

constexpr std::int64_t whole_core = 100'000;

}  // namespace

WatchedProcess::WatchedProcess(const Watched& watched, os::Keep keep,
                               bool from_birth)
    : pid_(watched.pid),
      keep_(keep),
      from_birth_(from_birth),
      is_self_(watched.pid == os::own_pid()),
      escaped_name_(Label(watched.name).escaped()) {
  look(os::steady_ns(), true);
}

os::ProcessState WatchedProcess::open() {
  const os::ProcessState life = process_.open(pid_, keep_);
  is_open_ =
      life == os::ProcessState::alive || life == os::ProcessState::zombie;
  if (!is_open_) {
    process_.close();
    return life;
  }
  last_mark_ = {os::steady_ns(), process_.cpu_ns()};
  first_cpu_ns_ = from_birth_ ? 0 : last_mark_.cpu_ns;
  first_faults_ = from_birth_ ? 0 : process_.detail().major_faults;
  return life;
}

void WatchedProcess::look(std::int64_t now_ns, bool in_detail) {
  if (is_finished_) return;
  os::ProcessState life = is_open_ ? os::ProcessState::alive : open();
  const Metric resident_before = memory_.resident_bytes;
  memory_ = {};
  latest_.at_ns = now_ns;
  if (is_open_) {
    // The clock comes first: the reading after it shows whose it was.
    const Metric cpu_ns = process_.cpu_ns();
    life = process_.read(memory_);
    if (life != os::ProcessState::gone) {
      detail_is_stale_ = detail_is_stale_ || cpu_ns != latest_.cpu_ns ||
                         memory_.resident_bytes != resident_before;
      latest_.cpu_ns = larger(latest_.cpu_ns, cpu_ns);
    }
  }
  has_exited_ = has_exited_ || life == os::ProcessState::zombie ||
                life == os::ProcessState::gone;
  if (has_exited_) memory_ = {};
  // On its way out, a process is alive without memory for a moment.
  is_silent_ =
      life == os::ProcessState::alive && !memory_.resident_bytes && peak_bytes_;
  if (life != os::ProcessState::alive) return;
  if (in_detail && detail_is_stale_) {
    read_detail();
  } else if (is_self_ && memory_.resident_bytes != resident_before) {
    peak_bytes_ = larger(peak_bytes_, process_.peak_bytes());
  }
  peak_bytes_ = larger(peak_bytes_, memory_.resident_bytes);
}

void WatchedProcess::read_detail() {
  detail_ = process_.detail();
  detail_is_stale_ = !detail_.threads;
  peak_bytes_ = larger(peak_bytes_, detail_.peak_bytes);
}

void WatchedProcess::measure_load(std::int64_t shortest_ns, std::int64_t cores,
                                  bool at_tick) {
  const bool is_early = latest_.at_ns - last_mark_.at_ns < shortest_ns;
  const Moment& since =
      is_early && mark_before_.cpu_ns ? mark_before_ : last_mark_;
  load_ = core_share(increase(since.cpu_ns, latest_.cpu_ns),
                     latest_.at_ns - since.at_ns, whole_core, cores);
  if (!at_tick && is_early) return;
  mark_before_ = last_mark_;
  last_mark_ = latest_;
}

void WatchedProcess::fill(SampleNumbers& numbers) const {
  namespace field = format::sample;
  numbers[field::cpu_us] = micros(cpu_ns());
  numbers[field::peak_kib] = kib(peak_bytes_);
  numbers[field::swap_kib] = kib(detail_.swap_bytes);
  numbers[field::threads] = detail_.threads;
  numbers[field::major_faults] = increase(first_faults_, detail_.major_faults);
}

void WatchedProcess::write(LogWriter& writer, std::string_view phase,
                           SampleNumbers numbers, std::int64_t cores,
                           bool outlived) {
  namespace field = format::sample;
  if (has_exited_ && !outlived) {
    // A command that we launched may not live to a tick, so its totals stay.
    const SampleNumbers last = std::exchange(numbers, {});
    for (const auto total : {field::cpu_us, field::tree_cpu_us, field::read_kib,
                             field::write_kib}) {
      if (from_birth_) numbers[total] = last[total];
    }
    numbers[field::oom_kills] = last[field::oom_kills];
    load_.reset();
    is_finished_ = is_silent_ = true;
  }
  writer.begin_sample()
      .number(pid_)
      .escaped(escaped_name_)
      .number(is_finished_ ? format::status_exited : 0)
      .thousandths_or_na(writer.time_us(latest_.at_ns) / 1000)
      .thousandths_or_na(load_)
      .thousandths_or_na(divided(load_, cores))
      .number_or_na(memory_.resident_bytes)
      .number_or_na(memory_.virtual_bytes)
      .escaped(phase);
  writer.continue_sample().numbers(numbers);
  writer.commit(is_finished_ ? os::Priority::essential : os::Priority::routine);
}

std::optional<double> process_age_seconds(os::Pid pid) {
  os::Process process;
  os::ProcessInfo lineage;
  os::ProcessState life = process.open(pid, os::Keep::nothing);
  if (life == os::ProcessState::alive) life = process.read(lineage);
  if (life == os::ProcessState::gone || life == os::ProcessState::zombie)
    return std::nullopt;
  if (!lineage.age_ns) return std::numeric_limits<double>::infinity();
  return static_cast<double>(*lineage.age_ns) / 1e9;
}

std::size_t main_index(const std::vector<Watched>& watched) {
  const os::Pid self = os::own_pid();
  for (std::size_t i = 0; i < watched.size(); ++i) {
    if (watched[i].pid == self) return i;
  }
  return 0;
}

std::vector<WatchedProcess> open_subjects(const Options& options) {
  const std::size_t main = main_index(options.watched);
  std::vector<WatchedProcess> subjects;
  subjects.reserve(options.watched.size());
  for (const Watched& watched : options.watched) {
    const std::size_t index = subjects.size();
    const os::Keep keep = index == main                  ? os::Keep::all
                          : index < max_kept_descriptors ? os::Keep::memory
                                                         : os::Keep::nothing;
    subjects.emplace_back(watched, keep, options.launched && index == main);
  }
  return subjects;
}

}  // namespace autometric
