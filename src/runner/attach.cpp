#include "runner/modes.h"

#ifndef AUTOMETRIC_UNSUPPORTED

#include <algorithm>
#include <list>

#include "os/process.h"
#include "os/runner/events.h"
#include "os/self.h"
#include "runner/run_outputs.h"

namespace autometric::runner {
namespace {

// The exit of a process that is not a child raises no event.
constexpr std::int64_t poll_ns = 200'000'000;

Watched attach_to(os::Pid pid, os::Process& process) {
  os::ProcessState state = process.open(pid, os::Keep::nothing);
  os::ProcessInfo info;
  if (state == os::ProcessState::alive) state = process.read(info);
  if (state != os::ProcessState::alive) {
    throw UsageError("process " + std::to_string(pid) +
                     (state == os::ProcessState::unreadable
                          ? " cannot be read"
                          : " is not running"));
  }
  return {pid, info.command.data()};
}

bool has_ended(os::Process& process) {
  os::ProcessInfo info;
  const os::ProcessState state = process.read(info);
  return state == os::ProcessState::zombie || state == os::ProcessState::gone;
}

bool is_interrupted_by(std::int64_t deadline_ns) {
  const std::vector<Signal> signals = wait_for_event(deadline_ns);
  return std::any_of(signals.begin(), signals.end(), [](const Signal& signal) {
    return signal.request != Request::notify;
  });
}

// False if the runner was interrupted first.
bool wait_for_exits(std::list<os::Process>& processes) {
  const bool endless = processes.empty();
  while (endless || !processes.empty()) {
    if (is_interrupted_by(endless ? never : os::steady_ns() + poll_ns)) {
      return false;
    }
    processes.remove_if(has_ended);
  }
  return true;
}

}  // namespace

Outcome attach(const Settings& settings) {
  std::list<os::Process> processes;
  std::vector<Watched> watched;
  for (const os::Pid pid : settings.pids) {
    watched.push_back(attach_to(pid, processes.emplace_back()));
  }
  // A run needs a process, so the runner stands in for a user.
  if (watched.empty()) {
    const std::string& user = settings.options.metrics.user_name;
    watched.push_back({os::own_pid(), user.empty() ? user_name() : user});
  }
  RunOutputs outputs(settings, watched[0].name, watched[0].pid);
  watched[0].name = outputs.report().name;
  if (!outputs.start(watched, false)) return {status_runner_failed, "", "", {}};

  outputs.start_clock();
  Ending ending;
  if (wait_for_exits(processes)) ending.how = "command";
  outputs.stop_clock();
  outputs.finish(ending);
  outputs.print_summary();
  return {0, outputs.report().run, outputs.report().paths.log, {}};
}

}  // namespace autometric::runner

#endif
