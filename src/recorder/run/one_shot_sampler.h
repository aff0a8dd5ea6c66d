// Writes one sample for each process, with no thread and no other record.
#ifndef AUTOMETRIC_RECORDER_RUN_ONE_SHOT_SAMPLER_H
#define AUTOMETRIC_RECORDER_RUN_ONE_SHOT_SAMPLER_H

#include <cstdint>
#include <string_view>
#include <vector>

#include "recorder/output/log_writer.h"
#include "recorder/process/watched_process.h"

namespace autometric {

class OneShotSampler {
 public:
  // Takes the reading that CPU use is measured from. The samples continue the
  // run and the numbering of `identity`. Throws DestinationError.
  OneShotSampler(const Options& options, const Identity& identity);

  Status print(std::string_view phase);
  Identity identity() const { return writer_.identity(); }

 private:
  FileDestination destination_;
  LogWriter writer_;
  std::int64_t cores_;
  std::vector<WatchedProcess> watched_;
};

}  // namespace autometric

#endif
