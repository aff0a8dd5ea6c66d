// The arithmetic of a process tree's totals, apart from reading them.
#ifndef AUTOMETRIC_RECORDER_PROCESS_TREE_TOTALS_H
#define AUTOMETRIC_RECORDER_PROCESS_TREE_TOTALS_H

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "os/process.h"
#include "recorder/run/metric_math.h"

namespace autometric {

// The memory that one process adds to its tree. Which pages are shared is dear
// to read, so between readings this keeps to what is sure: new anonymous pages
// are the process's own, and new pages of files may be another's too.
class ProcessMemory {
 public:
  void update(const os::Memory& memory) {
    const std::int64_t resident = memory.resident_bytes.value_or(0);
    now_.mapped = std::min(resident, memory.mapped_bytes.value_or(0));
    now_.anonymous = resident - now_.mapped;
    shared_bytes_ = std::min(shared_bytes_, now_.anonymous);
  }

  void note_faults(Metric faulted_bytes) {
    now_.faulted = faulted_bytes.value_or(now_.faulted);
  }

  // A fork is born with its parent's pages, as they were then. Pages of its own
  // take faults, but one fault can bring a huge page.
  void inherit(std::int64_t parent_bytes, bool knows_faults) {
    const std::int64_t more =
        std::max<std::int64_t>(0, now_.anonymous - parent_bytes);
    const std::int64_t own = knows_faults ? std::min(more, now_.faulted) : more;
    shared_bytes_ = at_reading_.anonymous = now_.anonymous - own;
    assumed_bytes_ = more - own;
  }

  // After an exec, or where sharing cannot be read.
  void share_nothing() { shared_bytes_ = assumed_bytes_ = 0; }

  void apply(const os::Sharing& sharing) {
    now_.anonymous = sharing.anonymous_bytes;
    now_.mapped = sharing.mapped_bytes;
    shared_bytes_ = now_.anonymous - sharing.anonymous_private_bytes;
    assumed_bytes_ = 0;
    at_reading_ = now_;
  }

  std::int64_t resident_bytes() const { return now_.anonymous + now_.mapped; }
  std::int64_t anonymous_bytes() const { return now_.anonymous; }
  std::int64_t mapped_bytes() const { return now_.mapped; }
  std::int64_t shared_bytes() const { return shared_bytes_; }
  std::int64_t own_bytes() const { return now_.anonymous - shared_bytes_; }

  // How much a reading could add. Faults that brought no new page may have
  // copied a shared one.
  std::int64_t uncertain_bytes() const {
    const auto growth = [](std::int64_t before, std::int64_t after) {
      return std::max<std::int64_t>(0, after - before);
    };
    const std::int64_t copied =
        growth(growth(at_reading_.anonymous, now_.anonymous),
               growth(at_reading_.faulted, now_.faulted));
    return std::min(shared_bytes_, copied + assumed_bytes_) +
           growth(at_reading_.mapped, now_.mapped);
  }

 private:
  struct Bytes {
    std::int64_t anonymous = 0;
    std::int64_t mapped = 0;
    std::int64_t faulted = 0;
  };

  Bytes now_;
  Bytes at_reading_;
  std::int64_t shared_bytes_ = 0;
  std::int64_t assumed_bytes_ = 0;
};

struct Counters {
  std::int64_t cpu_ns = 0;
  std::int64_t reaped_cpu_ns = 0;
  std::int64_t read_bytes = 0;
  std::int64_t write_bytes = 0;

  Counters& operator+=(const Counters& other) {
    cpu_ns += other.cpu_ns;
    reaped_cpu_ns += other.reaped_cpu_ns;
    read_bytes += other.read_bytes;
    write_bytes += other.write_bytes;
    return *this;
  }
};

// A watched process (the root) and its descendants.
class TreeTotals {
 public:
  // The root's own CPU time is left out: it is read with every sample.
  Counters root;
  ProcessMemory root_memory;
  Metric root_busy_threads;
  bool knows_io = false;

  // Each sum over the descendants goes: begin_sum(), add() for each, end_sum().
  void begin_sum() { live_ = {}; }

  void add(const Counters& counters, const ProcessMemory& memory,
           std::int64_t busy_threads = 0) {
    live_.counters += counters;
    ++live_.processes;
    live_.busy_threads += busy_threads;
    live_.own_bytes += memory.own_bytes();
    live_.shared_bytes += memory.shared_bytes();
    live_.mapped_bytes += memory.mapped_bytes();
    live_.uncertain_bytes += memory.uncertain_bytes();
    live_.most_resident =
        std::max(live_.most_resident, memory.resident_bytes());
    live_.most_mapped = std::max(live_.most_mapped, memory.mapped_bytes());
  }

  // When a parent in the tree waits for a child, the kernel adds the child's
  // counters to the parent's. Otherwise they are kept here.
  void add_exited(const Counters& last, bool passed_to_parent) {
    exited_cpu_ns_ += last.cpu_ns;
    if (!passed_to_parent) unclaimed_ += last;
  }

  // Counters start from what the tree has used so far.
  void start_here() {
    first_ = root;
    first_ += live_.counters;
    first_root_reaped_ns_ = root.reaped_cpu_ns;
  }

  void end_sum() {
    const Counters& live = live_.counters;
    // A parent that ignores SIGCHLD is told nothing, so the last readings of
    // those that exited stand in where they are more.
    const std::int64_t waited_ns = root.reaped_cpu_ns + live.reaped_cpu_ns +
                                   unclaimed_.cpu_ns + unclaimed_.reaped_cpu_ns;
    const std::int64_t exited_ns =
        std::max(waited_ns, first_root_reaped_ns_ + exited_cpu_ns_);
    // A child that is reaped during an update is briefly in neither place.
    cpu_ns_ = std::max(cpu_ns_, live.cpu_ns + exited_ns - first_.cpu_ns -
                                    first_.reaped_cpu_ns);
    read_bytes_ =
        std::max(read_bytes_, root.read_bytes + live.read_bytes +
                                  unclaimed_.read_bytes - first_.read_bytes);
    write_bytes_ =
        std::max(write_bytes_, root.write_bytes + live.write_bytes +
                                   unclaimed_.write_bytes - first_.write_bytes);
    if (live_.most_resident == 0) {
      forget_sharing();
      root_memory.share_nothing();
    }
  }

  // Each reading of shared pages goes: forget_sharing(), then add_sharing() for
  // the root and each descendant.
  void forget_sharing() { shared_pss_bytes_ = mapped_pss_bytes_ = 0; }
  void add_sharing(const os::Sharing& sharing) {
    shared_pss_bytes_ +=
        sharing.anonymous_pss_bytes - sharing.anonymous_private_bytes;
    mapped_pss_bytes_ += sharing.mapped_pss_bytes;
  }

  std::size_t descendants() const { return live_.processes; }
  std::int64_t descendants_cpu_ns() const { return cpu_ns_; }
  Metric read_bytes() const { return known(read_bytes_); }
  Metric write_bytes() const { return known(write_bytes_); }
  Metric busy_threads() const {
    return sum(root_busy_threads, live_.busy_threads);
  }

  // Each page counts once. Between readings of shared pages this can be too
  // low, by up to uncertain_bytes(), but its maximum is a true peak.
  std::int64_t memory_bytes() const {
    const std::int64_t shared = std::min(
        shared_pss_bytes_, root_memory.shared_bytes() + live_.shared_bytes);
    const std::int64_t mapped =
        std::max({std::min(mapped_pss_bytes_,
                           root_memory.mapped_bytes() + live_.mapped_bytes),
                  root_memory.mapped_bytes(), live_.most_mapped});
    return std::max(
        {shared + mapped + root_memory.own_bytes() + live_.own_bytes,
         root_memory.resident_bytes(), live_.most_resident});
  }

  std::int64_t uncertain_bytes() const {
    return root_memory.uncertain_bytes() + live_.uncertain_bytes;
  }

 private:
  struct Sums {
    Counters counters;
    std::size_t processes = 0;
    std::int64_t busy_threads = 0;
    std::int64_t own_bytes = 0;
    std::int64_t shared_bytes = 0;
    std::int64_t mapped_bytes = 0;
    std::int64_t uncertain_bytes = 0;
    std::int64_t most_resident = 0;
    std::int64_t most_mapped = 0;
  };

  Metric known(std::int64_t bytes) const {
    return knows_io ? Metric(bytes) : std::nullopt;
  }

  Sums live_;
  Counters first_;
  Counters unclaimed_;
  std::int64_t first_root_reaped_ns_ = 0;
  std::int64_t exited_cpu_ns_ = 0;
  std::int64_t shared_pss_bytes_ = 0;
  std::int64_t mapped_pss_bytes_ = 0;
  std::int64_t cpu_ns_ = 0;
  std::int64_t read_bytes_ = 0;
  std::int64_t write_bytes_ = 0;
};

}  // namespace autometric

#endif
