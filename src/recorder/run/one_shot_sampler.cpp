#include "recorder/run/one_shot_sampler.h"

#include "os/resource_limits.h"
#include "os/self.h"

namespace autometric {
namespace {

// Calls can be days apart, so each reads the wall clock again.
Identity continued(const Identity& earlier) {
  Identity identity = Identity::fresh();
  if (!earlier.run.empty()) {
    identity.run = earlier.run;
    identity.sequence = earlier.sequence;
  }
  return identity;
}

}  // namespace

OneShotSampler::OneShotSampler(const Options& options, const Identity& identity)
    : writer_(continued(identity), destination_),
      cores_(os::ResourceLimits(os::own_pid(), options.root)
                 .limits()
                 .node_cores.value_or(1)),
      watched_(open_watched(options)) {
  destination_.open(options.path, "");
}

Status OneShotSampler::print(std::string_view phase) {
  const Label label(phase);
  for (WatchedProcess& process : watched_) {
    process.read(os::steady_ns(), true);
    process.measure_load(0, cores_, true);
    SampleNumbers numbers;
    process.fill(numbers);
    // Counters would start again with every call.
    numbers[format::sample::cpu_us].reset();
    numbers[format::sample::major_faults].reset();
    process.write(writer_, label.escaped(), numbers, cores_);
  }
  writer_.close();
  Status status;
  writer_.report(status);
  return status;
}

}  // namespace autometric
