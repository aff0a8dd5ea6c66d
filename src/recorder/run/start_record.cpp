#include "recorder/run/start_record.h"

#include "os/process_identity.h"
#include "recorder/process/watched_process.h"

namespace autometric {

void write_start_record(RecordBuilder& record, const LimitMonitor& monitor,
                        std::string_view gpus, const Options& options,
                        const Snapshot& now, Metric process_start) {
  const Watched& main = options.watched[main_index(options.watched)];
  const os::Limits& limits = monitor.limits();
  const Job& job = monitor.job();
  const bool is_fork = main.pid == os::own_pid() && os::is_fork();
  // Numbers come first: only text can be long enough to be left out.
  record.keyed_text("version", format::package_version)
      .keyed("pid", main.pid)
      .keyed("fork", is_fork ? Metric(1) : std::nullopt)
      .keyed("interval", micros(options.interval_ns))
      .keyed("resident", kib(now.memory.resident_bytes))
      .keyed("virtual", kib(now.memory.virtual_bytes))
      .keyed("peak", kib(now.peak_bytes))
      .keyed("cores", limits.millicores)
      .keyed("cores_requested", job.cores)
      .keyed("node_cores", limits.node_cores)
      .keyed("memory_requested", kib(monitor.limit().requested_bytes))
      .keyed("node_memory", kib(limits.node_memory_bytes))
      .keyed("virtual_limit", kib(limits.virtual_bytes))
      .keyed("cgroup_memory", kib(monitor.group_bytes()))
      .keyed("time_limit", job.time_limit_us)
      .keyed("deadline", job.deadline_us)
      .keyed("process_start", process_start)
      .keyed("pid_namespace", os::own_pid_namespace());
  monitor.write_limit(record);
  record.keyed_text("boot", os::boot_id())
      .keyed_text("name", main.name)
      .keyed_text("host", limits.host)
      .keyed_text("scheduler", job.scheduler)
      .keyed_text("job", job.id)
      .keyed_text("array_job", job.array_id)
      .keyed_text("array_task", job.array_task)
      .keyed_text("command", options.command)
      .keyed_text("message", options.message)
      .keyed_text("gpus", gpus);
}

}  // namespace autometric
