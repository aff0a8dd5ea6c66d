#include "recorder/process/busy_threads.h"

#include "recorder/run/cpu_meter.h"

namespace autometric {

void BusyThreads::update(os::Process& process, const os::ProcessInfo& info,
                         std::int64_t now_ns, std::int64_t cpu_ns,
                         TokenBucket& budget) {
  const bool is_single = info.threads == 1;
  if (is_single && info.is_runnable == false) count_ = 0;
  const std::int64_t elapsed_ns = now_ns - since_ns_;
  if (elapsed_ns < shortest_gap_ns) return;
  const auto threads_for = [&](std::int64_t ns) {
    return (std::max<std::int64_t>(ns, 0) + elapsed_ns / 2) / elapsed_ns;
  };
  const std::int64_t used_ns = cpu_ns - cpu_ns_;
  const Metric main_cpu_ns = process.main_thread_cpu_ns();
  const std::int64_t others_ns =
      is_single ? 0 : used_ns - increase(main_cpu_ns_, main_cpu_ns).value_or(0);
  // The recorder's own threads stay below this.
  const bool only_main_ran = others_ns < elapsed_ns / 10;
  const bool main_is_idle = info.is_runnable
                                ? !*info.is_runnable
                                : used_ns - others_ns < elapsed_ns / 50;

  Metric runnable_ns;
  if (only_main_ran && main_is_idle) {
    count_ = 0;
  } else if (only_main_ran && used_ns >= elapsed_ns / 2) {
    count_ = 1;
  } else if (budget.allows(now_ns, 0)) {
    const CpuMeter meter(budget);
    const os::ThreadActivity activity = process.thread_activity();
    runnable_ns = activity.runnable_ns;
    count_ = activity.runnable.value_or(threads_for(used_ns));
    // The sum falls when threads exit, but never below the CPU time used.
    if (runnable_ns) {
      count_ = std::min(
          count_, threads_for(std::max(*runnable_ns - runnable_ns_, used_ns)));
    }
  } else {
    return;
  }
  since_ns_ = now_ns;
  cpu_ns_ = cpu_ns;
  main_cpu_ns_ = main_cpu_ns;
  runnable_ns_ = runnable_ns.value_or(runnable_ns_ + used_ns);
}

}  // namespace autometric
