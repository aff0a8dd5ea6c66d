// Recognises the lines of R, shells and schedulers that explain a death.
#ifndef AUTOMETRIC_READER_MESSAGES_H
#define AUTOMETRIC_READER_MESSAGES_H

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "reader/text.h"

namespace autometric::reader {

enum class Cause {
  oom,
  time_limit,
  cancelled,
  node_failure,
  allocation,
  error,
  halted,
  crash,
  killed
};

std::string_view name_of(Cause cause);

// Whether it is a scheduler or the kernel that reports this.
inline bool is_from_outside(Cause cause) {
  return cause <= Cause::node_failure;
}

struct Message {
  Cause cause = Cause::error;
  std::string text;

  // What the line itself says about whose it is.
  std::string job;
  std::vector<std::pair<int, int>> labels;  // Ranges of srun's task numbers.
  std::optional<int> pid;

  bool requeues = false;    // The job may go on with another attempt.
  bool heads_file = false;  // LSF puts its report before the job's output.
};

// A quick test that rules out nearly all of a job's ordinary output.
bool may_hold_message(std::string_view text);

std::optional<Message> recognise(std::string_view line);

// R puts a long error's message on the line after "Error in call :".
bool awaits_second_line(const Message& message);
bool add_second_line(Message& message, std::string_view line);

// The job that an LSF report's subject line names, or nothing.
std::string job_in_subject(std::string_view line);

// The job in a scheduler's usual names for output, such as slurm-120_3.out or
// fit.o4711, or nothing.
std::string job_in_file_name(std::string_view path);

}  // namespace autometric::reader

#endif
