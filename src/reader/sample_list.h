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
  void sample(const Sample& sample, const Record& /*tail*/) override {
    add(sample);
  }

  bool bare_sample(const Sample& sample, Tail /*tail*/) override {
    add(sample);
    return true;
  }

  std::size_t size() const { return figures_.size(); }
  double first_time_seconds() const { return first_time_seconds_; }

  // Leaves the list empty.
  template <typename Visit>
  void drain(Visit visit_sample) {
    figures_.visit(true, [&](const Figures& row) {
      Streak& streak = streaks_.front();
      visit_sample(Sample{streak.version, streak.name, streak.phase, streak.pid,
                          streak.status, no_label, row.time_seconds, row.core,
                          row.cpu, row.resident_bytes, row.virtual_bytes});
      if (--streak.size == 0) streaks_.pop_front();
    });
  }

 private:
  struct Figures {
    double time_seconds, core, cpu, resident_bytes, virtual_bytes;
  };

  // What a number of samples in a row have in common.
  struct Streak {
    Text version, name, phase;
    int pid, status;
    std::uint32_t size;

    bool takes(const Sample& sample) const {
      return sample.version == version && sample.name == name &&
             sample.phase == phase && sample.pid == pid &&
             sample.status == status && size < UINT32_MAX;
    }
  };

  void add(const Sample& sample) {
    if (streaks_.empty() || !streaks_.back().takes(sample)) {
      streaks_.push_back({sample.version, sample.name, sample.phase, sample.pid,
                          sample.status, 0});
    }
    ++streaks_.back().size;
    figures_.push_back({sample.time_seconds, sample.core, sample.cpu,
                        sample.resident_bytes, sample.virtual_bytes});
    if (sample.time_seconds < first_time_seconds_ ||
        !known(first_time_seconds_)) {
      first_time_seconds_ = sample.time_seconds;
    }
  }

  Chunks<Figures> figures_;
  std::deque<Streak> streaks_;
  double first_time_seconds_ = missing;
};

}  // namespace autometric::reader

#endif
