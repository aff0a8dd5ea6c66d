// Running summaries that come out the same in any order of records, and stay
// small when the records come in order or in reverse.
#ifndef AUTOMETRIC_READER_RUNNING_TOTALS_H
#define AUTOMETRIC_READER_RUNNING_TOTALS_H

#include <cstdint>
#include <map>
#include <vector>

#include "reader/rows.h"

namespace autometric::reader {

// Sequence numbers from `first` to `last`, all of them seen.
struct Stretch {
  std::int64_t first = 0;
  std::int64_t last = 0;
};

class SequenceSet {
 public:
  // False for a number seen before.
  bool insert(std::int64_t sequence);

  // The stretch around the number last inserted.
  Stretch latest() const { return latest_; }

 private:
  // The entry of `latest_` lags behind it while numbers come in order.
  std::map<std::int64_t, std::int64_t> last_by_first_;
  Stretch latest_;
  std::int64_t next_first_ = 0;  // Of the stretch after `latest_`.
};

// The mean of a value over time, by the trapezoid rule.
class TimeMean {
 public:
  // Two readings are joined only once no record can come between them.
  void add(Stamp stamp, double value, Stretch seen);
  double mean() const;

 private:
  struct Piece {
    Stamp first, last;
    double first_value, last_value;
    double area;

    void append(const Piece& next);
  };

  std::map<std::int64_t, Piece> by_first_sequence_;
};

// Answers "what is the largest value since then?" for any time.
class LaterPeaks {
 public:
  void add(std::int64_t time_us, double value);
  double since(std::int64_t time_us) const;

 private:
  struct Peak {
    std::int64_t time_us;
    double value;
  };

  std::vector<Peak>::const_iterator first_since(std::int64_t time_us) const;

  std::vector<Peak> peaks_;  // Times rise and numbers fall.
};

}  // namespace autometric::reader

#endif
