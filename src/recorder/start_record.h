// What the start record says: where the run is, and what it is allowed.
#ifndef AUTOMETRIC_RECORDER_START_RECORD_H
#define AUTOMETRIC_RECORDER_START_RECORD_H

#include <string>

#include "os/resource_limits.h"
#include "os/self.h"
#include "recorder/limit_monitor.h"
#include "recorder/options.h"
#include "recorder/phase_totals.h"
#include "recorder/record_builder.h"
#include "recorder/scheduler.h"

namespace autometric {

void write_start_record(RecordBuilder& record, const LimitMonitor& monitor,
                        std::string_view gpus, const Options& options,
                        const Snapshot& now);

// Until the sampler has a LimitMonitor.
struct StartRecord {
  os::Limits limits;
  Job job;
  Metric memory_limit_bytes;  // The one that binds.
  const char* limit_source = "";
  bool group_binds = false;
  Metric group_bytes;
  std::string gpus;
};

StartRecord make_start_record(const os::Limits& limits,
                              const Environment& environment = os::environment);

void write_heading(RecordBuilder& record, const StartRecord& heading,
                   const Options& options, const Snapshot& now);

}  // namespace autometric

#endif
