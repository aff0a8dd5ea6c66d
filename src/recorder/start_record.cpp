#include "recorder/start_record.h"

#include "recorder/watched_process.h"

namespace autometric {

StartRecord make_start_record(const os::Limits& limits,
                              const Environment& environment) {
  StartRecord heading;
  heading.limits = limits;
  heading.job = read_job(environment);
  const auto binds = [&](Metric bytes, const char* source) {
    if (!bytes) return false;
    if (heading.memory_limit_bytes && bytes > heading.memory_limit_bytes) {
      return false;
    }
    heading.memory_limit_bytes = bytes;
    heading.limit_source = source;
    return true;
  };
  binds(limits.node_memory_bytes, "node");
  // A site may allow somewhat more than was requested. Where a group's limit is
  // far above the request, it is not the job's.
  const Metric requested = heading.job.memory_bytes;
  const bool is_enforced = requested && limits.group_memory_bytes &&
                           *limits.group_memory_bytes / 2 < *requested;
  if (!is_enforced) binds(requested, "scheduler");
  heading.group_binds = binds(limits.group_memory_bytes, limits.group_kind);
  return heading;
}

void write_heading(RecordBuilder& record, const StartRecord& heading,
                   const Options& options, const Snapshot& now) {
  const Watched& main = options.watched[main_index(options.watched)];
  const os::Limits& limits = heading.limits;
  const Job& job = heading.job;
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
      .keyed("memory_limit", kib(heading.memory_limit_bytes))
      .keyed_text("limit_source", heading.limit_source)
      .keyed("memory_requested", kib(job.memory_bytes))
      .keyed("node_memory", kib(limits.node_memory_bytes))
      .keyed("virtual_limit", kib(limits.virtual_bytes))
      .keyed("cgroup_memory", kib(heading.group_bytes))
      .keyed("time_limit", job.time_limit_us)
      .keyed("deadline", job.deadline_us)
      .keyed_text("name", main.name)
      .keyed_text("host", limits.host)
      .keyed_text("scheduler", job.scheduler)
      .keyed_text("job", job.id)
      .keyed_text("array_job", job.array_id)
      .keyed_text("array_task", job.array_task)
      .keyed_text("command", options.command)
      .keyed_text("message", options.message)
      .keyed_text("gpus", heading.gpus);
}

}  // namespace autometric
