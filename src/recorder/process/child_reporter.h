// Writes child records, within a budget so that a large tree cannot flood the
// log.
#ifndef AUTOMETRIC_RECORDER_PROCESS_CHILD_REPORTER_H
#define AUTOMETRIC_RECORDER_PROCESS_CHILD_REPORTER_H

#include <cstddef>
#include <cstdint>
#include <vector>

#include "recorder/output/log_writer.h"
#include "recorder/process/process_tree.h"
#include "recorder/run/token_bucket.h"

namespace autometric {

class ChildReporter {
 public:
  ChildReporter(LogWriter& writer, std::int64_t cores);

  // Every descendant gets a record when first seen. After that they take turns,
  // and in a large tree those that have been idle wait a minute. One that has
  // exited gets a last record. Locks the writer.
  void report(ProcessTree& tree, std::int64_t now_ns);

 private:
  void write(ChildReading& child, bool has_exited);

  LogWriter& writer_;
  std::int64_t cores_;
  TokenBucket allowance_;
  TokenBucket exit_allowance_;
  std::size_t next_ = 0;
};

}  // namespace autometric

#endif
