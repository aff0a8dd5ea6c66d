#ifndef AUTOMETRIC_RECORDER_RUN_CPU_METER_H
#define AUTOMETRIC_RECORDER_RUN_CPU_METER_H

#include "os/self.h"
#include "recorder/run/metric_math.h"
#include "recorder/run/token_bucket.h"

namespace autometric {

// Charges a budget with the calling thread's CPU time while this object lives.
class CpuMeter {
 public:
  explicit CpuMeter(TokenBucket& budget) : budget_(budget) {}
  ~CpuMeter() { budget_.spend(used_ns()); }
  CpuMeter(const CpuMeter&) = delete;
  CpuMeter& operator=(const CpuMeter&) = delete;

  double used_ns() const {
    return static_cast<double>(
        increase(before_ns_, os::thread_cpu_ns()).value_or(0));
  }

 private:
  TokenBucket& budget_;
  Metric before_ns_ = os::thread_cpu_ns();
};

}  // namespace autometric

#endif
