// The runs of each scheduler job, for lines that stand apart from the records.
#ifndef AUTOMETRIC_READER_JOBS_H
#define AUTOMETRIC_READER_JOBS_H

#include <cstddef>
#include <string>
#include <unordered_map>
#include <vector>

#include "reader/messages.h"
#include "reader/run.h"

namespace autometric::reader {

using Runs = std::vector<const Run*>;

// Each way in which a line or a file's name may refer to the run's job. A run
// that does not know its job takes the one that its file is named after.
std::vector<std::string> job_ids(const Run& run, const TextPool& pool);

// Whether the run has no end, or an end that reports a signal.
bool is_cut_short(const Run& run);

// Whether R recorded that it exited with a status other than 0, or with 0. A
// run that log_stop() ended says neither.
bool exited_badly(const Run& run);
bool exited_well(const Run& run);

class Jobs {
 public:
  Jobs(Runs runs, const TextPool& pool);

  // The runs that a line is about, if `later` attempts followed its own.
  Runs attempt(const std::string& job, std::size_t later, Cause cause,
               bool requeues) const;

  // The runs of the same attempt as `run`.
  Runs alongside(const std::string& job, const Run& run) const;

 private:
  // Runs that overlap in time: one attempt, or one step of it.
  std::unordered_map<std::string, std::vector<Runs>> waves_;
};

}  // namespace autometric::reader

#endif
