#include "recorder/one_shot_sampler.h"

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
    : writer_(continued(identity)),
      cores_(os::ResourceLimits(os::own_pid(), options.root)
                 .limits()
                 .node_cores.value_or(1)) {
  writer_.open(options.path);
  subjects_ = open_subjects(options);
}

Status OneShotSampler::print(std::string_view phase) {
  const Label label(phase);
  for (WatchedProcess& subject : subjects_) {
    subject.look(os::steady_ns(), true);
    subject.measure_load(0, cores_, true);
    SampleNumbers numbers;
    subject.fill(numbers);
    // Counters would start again with every call.
    numbers[format::sample::cpu_us].reset();
    numbers[format::sample::major_faults].reset();
    subject.write(writer_, label.escaped(), numbers, cores_);
  }
  writer_.close();
  Status status;
  writer_.report(status);
  return status;
}

}  // namespace autometric
