#include "reader/jobs.h"

#include <algorithm>

namespace autometric::reader {

std::vector<std::string> job_ids(const Run& run, const TextPool& pool) {
  std::vector<std::string> ids;
  const auto add = [&](const std::string& id) {
    if (!id.empty() && std::find(ids.begin(), ids.end(), id) == ids.end()) {
      ids.push_back(id);
    }
  };
  // PBS's ids look like "120.server" and "120[3].server".
  const auto number = [](std::string_view id) {
    return std::string(id.substr(0, id.find_first_of(".[")));
  };
  const std::string job = number(run.field("job"));
  const std::string array = number(run.field("array_job"));
  const std::string task(run.field("array_task"));
  // Only SLURM gives each task of an array an id of its own.
  const std::string_view scheduler = run.field("scheduler");
  if (task.empty() || scheduler.empty() || scheduler == "slurm") add(job);
  if (!task.empty()) add((array.empty() ? job : array) + "_" + task);
  if (ids.empty()) add(job_in_file_name(pool[run.file()]));
  return ids;
}

bool is_cut_short(const Run& run) {
  return !run.ended() || !run.field("signal").empty();
}

bool exited_badly(const Run& run) {
  const std::string_view code = run.field("exit_code");
  return !code.empty() && code != "0";
}

bool exited_well(const Run& run) {
  return run.field("ending") == "exit" && run.field("exit_code") == "0";
}

Jobs::Jobs(Runs runs, const TextPool& pool) {
  std::stable_sort(runs.begin(), runs.end(), [](const Run* a, const Run* b) {
    return a->start_us() < b->start_us();
  });
  std::unordered_map<std::string, double> busy_until_us;
  for (const Run* run : runs) {
    // A run that was cut short may have lived until its next tick.
    const double unseen = run->ended() ? 0 : run->interval_seconds();
    const double end_us =
        static_cast<double>(run->end_us()) + std::fmax(unseen, 0) * 1e6;
    for (const std::string& job : job_ids(*run, pool)) {
      std::vector<Runs>& waves = waves_[job];
      double& until_us = busy_until_us[job];
      if (waves.empty() || static_cast<double>(run->start_us()) > until_us) {
        waves.emplace_back();
      }
      waves.back().push_back(run);
      until_us = std::max(until_us, end_us);
    }
  }
}

Runs Jobs::alongside(const std::string& job, const Run& run) const {
  const auto found = waves_.find(job);
  if (found == waves_.end()) return {};
  const std::vector<Runs>& waves = found->second;
  const auto next = std::partition_point(
      waves.begin(), waves.end(),
      [&](const Runs& wave) { return wave[0]->start_us() <= run.start_us(); });
  return next == waves.begin() ? Runs() : *std::prev(next);
}

Runs Jobs::attempt(const std::string& job, std::size_t later, Cause cause,
                   bool requeues) const {
  const auto found = waves_.find(job);
  if (found == waves_.end()) return {};
  const std::vector<Runs>& waves = found->second;
  // A time limit or a cancellation ends the job, whereas it can go on after
  // these, and then its last runs may be unharmed.
  const bool may_go_on = requeues || cause == Cause::oom;
  if (later == 0 && !may_go_on) return waves.back();
  const auto is_harmed = [](const Run* run) {
    return is_cut_short(*run) || run->totals().oom_kills > 0;
  };
  const Runs* chosen = &waves.back();
  for (auto wave = waves.rbegin(); wave != waves.rend(); ++wave) {
    if (std::none_of(wave->begin(), wave->end(), is_harmed)) continue;
    chosen = &*wave;
    if (later-- == 0) return *chosen;
  }
  // An attempt that left no records has no runs.
  return requeues ? Runs() : *chosen;
}

}  // namespace autometric::reader
