// What the start record says: where the run is, and what it is allowed.
#ifndef AUTOMETRIC_RECORDER_RUN_START_RECORD_H
#define AUTOMETRIC_RECORDER_RUN_START_RECORD_H

#include <string_view>

#include "recorder/limits/limit_monitor.h"
#include "recorder/output/record_builder.h"
#include "recorder/phases/phase_totals.h"
#include "recorder/run/options.h"

namespace autometric {

void write_start_record(RecordBuilder& record, const LimitMonitor& monitor,
                        std::string_view gpus, const Options& options,
                        const Snapshot& now, Metric process_start);

}  // namespace autometric

#endif
