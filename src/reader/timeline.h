// Where, in one file, each run's records and each kept line stand. A position
// counts records and lines in the order of time, even in a file that has the
// newest first.
#ifndef AUTOMETRIC_READER_TIMELINE_H
#define AUTOMETRIC_READER_TIMELINE_H

#include <cstdint>
#include <deque>
#include <limits>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "reader/keywords.h"
#include "reader/text.h"

namespace autometric::reader {

class Run;

using Position = std::int64_t;
inline constexpr Position never = std::numeric_limits<Position>::min();

// What a record shows about its run. Others, such as the leave and the end that
// R's exit writes, do not show that it carried on.
enum class Activity { tick, work, other };

// One run's records in one file.
struct Span {
  const Run* run;
  int label;
  Position first, last;
  Position tick_before_last;
  // After this come only the closing records and a tick or two.
  Position carried_on;
  double last_clock_seconds;
};

// A line of text that has a keyword, or goes on from such a line.
struct OutputLine {
  std::string text;
  Position position;
  double clock_seconds;
  bool continues;  // It directly follows the line before it in the list.
  // The run of the last record before the line, if any, and that record's time.
  const Run* after;
  std::int64_t after_us;
};

class Timeline {
 public:
  struct Tick {
    Position position;
    std::int64_t time_us;
  };

  // Both ends are kept, because the file's direction shows only later.
  struct Trace {
    const Run* run = nullptr;
    int label = no_label;
    Position first = never, last = never;
    Position first_work = never, last_work = never;
    std::int64_t low_order = 0, high_order = 0;
    std::int64_t low_us = 0, high_us = 0;
    double first_clock_seconds = 0, last_clock_seconds = 0;
    std::vector<Tick> first_ticks, last_ticks;
  };

  Timeline(TextId file, const Keywords& keywords)
      : file_(file), keywords_(&keywords) {}

  Trace& new_trace() { return traces_.emplace_back(); }

  // `order` rises from each record of a run to the next.
  void add_record(Trace& trace, Activity activity, std::int64_t order,
                  std::int64_t time_us, int label);
  void add_text(std::string_view text);

  TextId file() const { return file_; }
  std::vector<Span> spans() const;
  std::vector<OutputLine> lines() const;

 private:
  struct NextRecord {
    Position position;
    const Trace* trace;
    std::int64_t time_us;
  };

  // A line with a keyword, and the lines that go on from it.
  using Passage = std::vector<OutputLine>;
  // Passages that follow the same run's records and have the same keyword and
  // label. Only so many of each group are kept.
  using PassageGroup = std::tuple<const Trace*, const Keywords::Keyword*, int>;

  void add_line(std::string_view line);
  OutputLine place(std::string_view text, bool continues);
  Position direction() const { return rises_ >= 0 ? 1 : -1; }

  TextId file_;
  const Keywords* keywords_;
  std::map<PassageGroup, std::vector<Passage>> passages_;
  Passage* open_passage_ = nullptr;
  // The first record after each stretch of lines. In a file that has the newest
  // first, that is the record before them.
  std::vector<NextRecord> next_records_;
  bool awaits_record_ = false;
  Position position_ = 0;
  std::int64_t rises_ = 0;
  // Time as the file's records show it to pass. It is made from each run's own
  // steps, so the hosts' clocks need not agree.
  double clock_seconds_ = 0;
  std::deque<Trace> traces_;
  const Trace* latest_ = nullptr;
  bool is_binary_ = false;
};

}  // namespace autometric::reader

#endif
