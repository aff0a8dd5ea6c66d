#include "recorder/sampler.h"

#include <stdexcept>

namespace autometric {
namespace {

// At intervals under a tenth of a second, the figures that cost more to read
// (swap, threads, faults, I/O, the cgroup) are read only four times a second.
constexpr std::int64_t fast_interval_ns = 100 * millisecond_ns;
constexpr std::int64_t detail_every_ns = 245 * millisecond_ns;

// A write costs a third of a tick. At very short intervals and far from the
// memory limit, samples wait up to this long to share one.
constexpr std::int64_t longest_hold_ns = 35 * millisecond_ns;

// CPU time over less than this is mostly the clock's steps.
constexpr std::int64_t steady_load_ns = 50 * millisecond_ns;

}  // namespace

Sampler::Sampler(const Options& options, LogWriter& writer,
                 PhaseTracker& tracker)
    : writer_(writer),
      tracker_(tracker),
      observers_(options.observers),
      interval_ns_(options.interval_ns),
      main_(main_index(options.watched)),
      subjects_(open_subjects(options)),
      limits_(subjects_[main_].pid(), options.root),
      cores_(limits_.limits().node_cores.value_or(1)),
      node_(options.metrics.any() ? std::make_unique<NodeMonitor>(options)
                                  : nullptr),
      tree_(subjects_, options),
      children_(writer, cores_),
      heading_(make_start_record(limits_.limits())),
      watch_(heading_.memory_limit_bytes, options.poll_ns),
      first_oom_kills_(limits_.oom_kills()),
      sampled_ns_(writer.start_ns()),
      ticked_ns_(writer.start_ns()) {
  if (node_) heading_.gpus = node_->gpu_inventory();
  read_group();
  heading_.group_bytes = group_bytes_;
  watch_.note_written(memory_use(), true);
}

void Sampler::start_thread() {
  const std::string failure = os::start_thread(&Sampler::thread_body, this);
  if (!failure.empty()) {
    throw std::runtime_error("The logging thread cannot start: " + failure);
  }
}

bool Sampler::stop_thread(std::int64_t deadline_ns) {
  // The last samples of thousands of processes take a while.
  deadline_ns += static_cast<std::int64_t>(subjects_.size()) * millisecond_ns;
  stopping_ = true;
  wake_event_.ring();
  // The thread could not ring back: its last act must be a single store.
  os::WakeEvent pause;
  std::int64_t pause_ns = 50'000;
  while (!finished_ && os::steady_ns() < deadline_ns) {
    pause.wait_until(os::steady_ns() + pause_ns);
    pause_ns = std::min(pause_ns * 3 / 2, 5 * millisecond_ns);
  }
  return finished_;
}

void Sampler::wake_by(std::int64_t due_ns) {
  if (due_ns >= wake_ns_) return;
  wake_ns_ = due_ns;
  wake_event_.ring();
}

void* Sampler::thread_body(void* sampler) noexcept {
  auto* const self = static_cast<Sampler*>(sampler);
  try {
    self->work();
  } catch (...) {
    // The log stops short, and the job goes on.
  }
  self->finished_ = true;
  return nullptr;
}

void Sampler::work() {
  std::int64_t now_ns = os::steady_ns();
  std::int64_t tick_ns = writer_.start_ns() + interval_ns_;
  bool has_ticked = false;
  plan_look(now_ns);
  while (true) {
    std::int64_t wake_ns = 0;
    {
      const std::lock_guard<std::mutex> lock(writer_.mutex());
      if (has_ticked) {
        const std::int64_t missed = (now_ns - tick_ns) / interval_ns_;
        tick_ns += (missed + 1) * interval_ns_;
        totals_.missed_ticks += missed;
        ++totals_.ticks;
      }
      const bool has_phase_records = tracker_.due_ns() != never_ns;
      tracker_.flush_due(now_ns, has_ticked);
      if (!has_ticked || has_phase_records || !may_hold(tick_ns)) {
        writer_.flush();
        flushed_ns_ = now_ns;
      }
      wake_ns = wake_ns_ = std::min({tick_ns, look_ns_, tracker_.due_ns()});
    }
    wake_event_.wait_until(wake_ns);
    now_ns = os::steady_ns();
    if (stopping_) break;
    has_ticked = now_ns >= tick_ns;
    if (has_ticked) {
      tick(now_ns, Occasion::tick);
    } else if (now_ns >= look_ns_) {
      watch(now_ns);
    }
  }
  tick(now_ns, Occasion::last);
}

// Whether the samples of this tick can wait for the next one.
bool Sampler::may_hold(std::int64_t next_tick_ns) {
  const Metric gap_ns = watch_.gap_ns(memory_use());
  return next_tick_ns - flushed_ns_ <= longest_hold_ns &&
         gap_ns.value_or(never_ns) >= detail_every_ns;
}

void Sampler::tick(std::int64_t now_ns, Occasion occasion) {
  const bool is_last = occasion == Occasion::last;
  const bool in_detail = is_last || interval_ns_ >= fast_interval_ns ||
                         now_ns - detailed_ns_ >= detail_every_ns;
  for (WatchedProcess& subject : subjects_)
    subject.look(os::steady_ns(), in_detail);
  tree_.count(now_ns, is_last     ? ProcessTree::Effort::required
                      : in_detail ? ProcessTree::Effort::full
                                  : ProcessTree::Effort::quick);
  if (in_detail) {
    detailed_ns_ = now_ns;
    read_group();
    // Under a group's limit the watch matters more than an exact share.
    const Metric patience_ns =
        group_bytes_ ? watch_.gap_ns(*group_bytes_) : std::nullopt;
    if (!is_last && tree_.read_pss(now_ns, patience_ns, stopping_)) {
      // That took a while, and a sample is labelled when it is written.
      for (WatchedProcess& subject : subjects_)
        subject.look(os::steady_ns(), false);
    }
    const Metric thread_cpu_ns = os::thread_cpu_ns();
    const std::lock_guard<std::mutex> lock(writer_.mutex());
    totals_.thread_cpu_ns = thread_cpu_ns;
    tracker_.reopen_if_rotated(now_ns, is_last);
  }
  // Near a group's limit, every tick stands in for a look of the watch.
  if (!in_detail && heading_.group_binds &&
      watch_.gap_ns(memory_use()) < detail_every_ns)
    read_group();
  children_.report(tree_.members(), now_ns);
  for (std::size_t i = 0; i < subjects_.size(); ++i) write_sample(i, occasion);
  if (node_) write_system(now_ns);
  watch_.note_written(memory_use(), true);
  plan_look(now_ns);
}

void Sampler::watch(std::int64_t now_ns) {
  WatchedProcess& main = subjects_[main_];
  if (heading_.group_binds) {
    group_bytes_ = limits_.group_memory_bytes();
  } else {
    main.look(now_ns, false);
    tree_.count(now_ns, ProcessTree::Effort::quick);
  }
  // The kill of a child is news even though memory has fallen again.
  const Metric kills = increase(first_oom_kills_, limits_.oom_kills());
  if (watch_.is_news(memory_use(), now_ns) || kills > oom_kills_) {
    oom_kills_ = larger(oom_kills_, kills);
    main.look(os::steady_ns(), true);
    tree_.count(now_ns, ProcessTree::Effort::required);
    children_.report(tree_.members(), now_ns);
    write_sample(main_, Occasion::climb);
    watch_.note_written(memory_use(), false);
  }
  plan_look(now_ns);
}

void Sampler::read_group() {
  group_bytes_ = limits_.group_memory_bytes();
  oom_kills_ =
      larger(oom_kills_, increase(first_oom_kills_, limits_.oom_kills()));
}

std::int64_t Sampler::memory_use() {
  if (heading_.group_binds && group_bytes_) return *group_bytes_;
  return tree_.family(main_).memory_bytes();
}

// A launcher that has exited still stands for the processes that it left.
bool Sampler::is_outlived(std::size_t index) {
  const WatchedProcess& subject = subjects_[index];
  return subject.from_birth() && subject.has_exited() &&
         tree_.family(index).memory_bytes() > 0;
}

void Sampler::plan_look(std::int64_t now_ns) {
  const Metric gap_ns = watch_.gap_ns(memory_use());
  const bool needed = gap_ns && *gap_ns < interval_ns_ &&
                      (!subjects_[main_].has_exited() || is_outlived(main_));
  look_ns_ = needed ? now_ns + *gap_ns : never_ns;
}

void Sampler::write_sample(std::size_t index, Occasion occasion) {
  namespace field = format::sample;
  WatchedProcess& subject = subjects_[index];
  subject.measure_load(std::min(interval_ns_ / 2, steady_load_ns), cores_,
                       occasion == Occasion::tick);
  const TreeTotals& family = tree_.family(index);
  SampleNumbers numbers;
  subject.fill(numbers);
  const bool outlived = is_outlived(index) && occasion != Occasion::last;
  if (subject.memory().resident_bytes || outlived) {
    numbers[field::tree_memory_kib] = kib(family.memory_bytes());
  }
  numbers[field::tree_cpu_us] =
      micros(sum(subject.cpu_ns(), family.members_cpu_ns()));
  numbers[field::read_kib] = kib(family.read_bytes());
  numbers[field::write_kib] = kib(family.write_bytes());
  if (index == main_) {
    numbers[field::cgroup_memory_kib] = kib(group_bytes_);
    numbers[field::oom_kills] = oom_kills_;
    for (RunObserver* observer : observers_) {
      observer->read_sample(subject.looked_ns(), occasion);
    }
  }

  const std::lock_guard<std::mutex> lock(writer_.mutex());
  if (index == main_) add_to_totals(family, occasion);
  if (subject.has_sample()) {
    subject.write(writer_, tracker_.label(), numbers, cores_, outlived);
  }
  if (index != main_) return;
  for (RunObserver* observer : observers_) {
    observer->write_sample(writer_, subject.memory().resident_bytes);
  }
}

void Sampler::add_to_totals(const TreeTotals& family, Occasion occasion) {
  const WatchedProcess& main = subjects_[main_];
  const std::int64_t now_ns = main.looked_ns();
  totals_.oom_kills = oom_kills_;
  totals_.tree_cpu_ns = sum(main.cpu_ns(), family.members_cpu_ns());
  if (!main.memory().resident_bytes && !is_outlived(main_)) return;
  tracker_.observe(main.memory().resident_bytes, now_ns);
  ++totals_.samples;
  totals_.peak_bytes = larger(totals_.peak_bytes,
                              larger(main.peak_bytes(), family.memory_bytes()));
  byte_seconds_ += static_cast<double>(family.memory_bytes()) *
                   static_cast<double>(now_ns - sampled_ns_) / 1e9;
  sampled_ns_ = now_ns;
  const double seconds = static_cast<double>(now_ns - writer_.start_ns()) / 1e9;
  if (seconds > 0) {
    totals_.mean_bytes = static_cast<std::int64_t>(byte_seconds_ / seconds);
  }
  if (occasion == Occasion::climb || now_ns - ticked_ns_ < steady_load_ns)
    return;
  totals_.peak_millicores =
      larger(totals_.peak_millicores,
             core_share(increase(ticked_cpu_ns_, totals_.tree_cpu_ns),
                        now_ns - ticked_ns_, 1000, cores_));
  ticked_ns_ = now_ns;
  ticked_cpu_ns_ = totals_.tree_cpu_ns.value_or(0);
}

void Sampler::write_system(std::int64_t now_ns) {
  {
    // Samples must not wait for a slow disk or driver.
    const std::lock_guard<std::mutex> lock(writer_.mutex());
    writer_.flush();
  }
  const std::vector<os::Pid>& job = tree_.pids();
  if (!node_->read(now_ns, job.data(), job.size())) return;
  const std::lock_guard<std::mutex> lock(writer_.mutex());
  node_->write(writer_.begin(format::kind::system, now_ns));
  writer_.commit(os::Priority::routine);
}

}  // namespace autometric
