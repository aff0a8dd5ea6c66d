// The arithmetic of a process tree's totals, apart from reading them.
#ifndef AUTOMETRIC_RECORDER_TREE_TOTALS_H
#define AUTOMETRIC_RECORDER_TREE_TOTALS_H

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "recorder/metric_math.h"

namespace autometric {

// The memory that one process adds to its tree. Between readings of what is
// shared, whatever it gains is taken to be its own.
struct Footprint {
  std::int64_t resident_bytes = 0;
  std::int64_t shared_bytes = 0;

  void resize(std::int64_t bytes) {
    resident_bytes = bytes;
    shared_bytes = std::min(shared_bytes, bytes);
  }
  std::int64_t own_bytes() const { return resident_bytes - shared_bytes; }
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

// A watched process (the head) and its descendants (the members).
class TreeTotals {
 public:
  // The head's own CPU time is left out: it is read with every sample.
  Counters head;
  Footprint head_footprint;
  bool knows_traffic = false;

  // Pages that several members map, each counted once, at the last reading.
  std::int64_t shared_bytes = 0;

  // Each count of the members goes: begin_count(), count() for each,
  // end_count().
  void begin_count() {
    live_ = {};
    members_ = 0;
    own_bytes_ = 0;
    largest_bytes_ = 0;
  }

  void count(const Counters& counters, const Footprint& footprint) {
    live_ += counters;
    ++members_;
    own_bytes_ += footprint.own_bytes();
    largest_bytes_ = std::max(largest_bytes_, footprint.resident_bytes);
  }

  // When a parent in the tree waits for a member, the kernel adds the member's
  // counters to the parent's. Otherwise they are kept here.
  void bury(const Counters& last, bool passed_to_parent) {
    departed_cpu_ns_ += last.cpu_ns;
    if (!passed_to_parent) unclaimed_ += last;
  }

  // Counters start from what the tree has used so far.
  void start_here() {
    first_ = head;
    first_ += live_;
    first_head_reaped_ns_ = head.reaped_cpu_ns;
  }

  void end_count() {
    // A parent that ignores SIGCHLD is told nothing, so what was last seen of
    // the departed stands in where it is more.
    const std::int64_t waited_ns = head.reaped_cpu_ns + live_.reaped_cpu_ns +
                                   unclaimed_.cpu_ns + unclaimed_.reaped_cpu_ns;
    const std::int64_t exited_ns =
        std::max(waited_ns, first_head_reaped_ns_ + departed_cpu_ns_);
    // A member that is reaped during a count is briefly in neither place.
    cpu_ns_ = std::max(cpu_ns_, live_.cpu_ns + exited_ns - first_.cpu_ns -
                                    first_.reaped_cpu_ns);
    read_bytes_ =
        std::max(read_bytes_, head.read_bytes + live_.read_bytes +
                                  unclaimed_.read_bytes - first_.read_bytes);
    write_bytes_ =
        std::max(write_bytes_, head.write_bytes + live_.write_bytes +
                                   unclaimed_.write_bytes - first_.write_bytes);
    if (largest_bytes_ == 0) shared_bytes = head_footprint.shared_bytes = 0;
  }

  std::size_t members() const { return members_; }
  std::int64_t members_cpu_ns() const { return cpu_ns_; }
  Metric read_bytes() const { return known(read_bytes_); }
  Metric write_bytes() const { return known(write_bytes_); }

  // No less than any one process holds.
  std::int64_t memory_bytes() const {
    return std::max({shared_bytes + head_footprint.own_bytes() + own_bytes_,
                     head_footprint.resident_bytes, largest_bytes_});
  }

 private:
  Metric known(std::int64_t bytes) const {
    return knows_traffic ? Metric(bytes) : std::nullopt;
  }

  Counters first_;
  Counters live_;
  Counters unclaimed_;
  std::int64_t first_head_reaped_ns_ = 0;
  std::int64_t departed_cpu_ns_ = 0;
  std::size_t members_ = 0;
  std::int64_t own_bytes_ = 0;
  std::int64_t largest_bytes_ = 0;
  std::int64_t cpu_ns_ = 0;
  std::int64_t read_bytes_ = 0;
  std::int64_t write_bytes_ = 0;
};

}  // namespace autometric

#endif
