#ifndef AUTOMETRIC_READER_SAMPLE_LIST_H
#define AUTOMETRIC_READER_SAMPLE_LIST_H

#include <cstdint>
#include <deque>

#include "reader/chunks.h"
#include "reader/records.h"

namespace autometric::reader {

// What log_read() gives: every sample as it stands, in the order read.
class SampleList : public Sink {
 public:
  struct Metrics {
    double time_seconds, core, cpu, resident_bytes, virtual_bytes;
  };

  // What a number of samples in a row have in common.
  struct Streak {
    TextId version, name, phase;
    int pid, status;
    std::uint32_t size;

    bool takes(const Sample& sample) const {
      return sample.version == version && sample.name == name &&
             sample.phase == phase && sample.pid == pid &&
             sample.status == status && size < UINT32_MAX;
    }
  };

  void sample(const Sample& sample, const Record& /*tail*/) override {
    add(sample);
  }

  bool bare_sample(const Sample& sample, Tail /*tail*/) override {
    add(sample);
    return true;
  }

  std::size_t size() const { return metrics_.size(); }
  double first_time_seconds() const { return first_time_seconds_; }

  // One for each sample.
  Chunks<Metrics>& metrics() { return metrics_; }
  const std::deque<Streak>& streaks() const { return streaks_; }

 private:
  void add(const Sample& sample) {
    if (streaks_.empty() || !streaks_.back().takes(sample)) {
      streaks_.push_back({sample.version, sample.name, sample.phase, sample.pid,
                          sample.status, 0});
    }
    ++streaks_.back().size;
    metrics_.push_back({sample.time_seconds, sample.core, sample.cpu,
                        sample.resident_bytes, sample.virtual_bytes});
    if (sample.time_seconds < first_time_seconds_ ||
        !known(first_time_seconds_)) {
      first_time_seconds_ = sample.time_seconds;
    }
  }

  Chunks<Metrics> metrics_;
  std::deque<Streak> streaks_;
  double first_time_seconds_ = missing;
};

}  // namespace autometric::reader

#endif
