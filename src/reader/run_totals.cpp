// What a run adds up to, once its records are in.
#include <algorithm>

#include "reader/run.h"

namespace autometric::reader {

std::string_view Run::field(std::string_view key) const {
  for (const auto& [name, value] : fields_) {
    if (context_->pool[name] == key) return context_->pool[value];
  }
  return {};
}

double Run::number(std::string_view key) const {
  return parse_real(field(key)).value_or(missing);
}

// Without a start record, it is the first process that a tick samples.
const std::pair<const int, Run::Process>* Run::main_process() const {
  const double pid = number("pid");
  const std::pair<const int, Process>* first = nullptr;
  for (const auto& entry : processes_) {
    if (entry.first == pid) return &entry;
    if (first == nullptr || entry.second.first < first->second.first) {
      first = &entry;
    }
  }
  return known(pid) ? nullptr : first;
}

// Without a start record, it is the mean gap between samples.
double Run::interval_seconds() const {
  const double stated = seconds_of(number("interval"));
  if (known(stated)) return stated;
  const auto* const entry = main_process();
  if (entry == nullptr || entry->second.count < 2) return missing;
  return entry->second.seconds() / static_cast<double>(entry->second.count - 1);
}

PhaseEstimator Run::estimate_printed(int pid,
                                     std::vector<PhaseRow>& calls) const {
  std::vector<const SampleRow*> rows;
  for (const SampleRow& row : printed_) {
    if (row.pid == pid) rows.push_back(&row);
  }
  std::sort(rows.begin(), rows.end(),
            [](const auto* a, const auto* b) { return comes_before(*a, *b); });
  PhaseEstimator estimator;
  for (const SampleRow* row : rows) {
    const auto call = estimator.add(*row, context_->pool);
    if (call) calls.push_back(*call);
  }
  if (const auto& call = estimator.current()) calls.push_back(*call);
  return estimator;
}

// No process is in two of a run's trees, so their numbers add up.
void Run::add_process_totals(RunTotals& totals) const {
  double longest = 0;
  for (const auto& entry : processes_) {
    longest = std::max(longest, entry.second.seconds());
  }
  double cpu_seconds = missing;
  for (const auto& [pid, process] : processes_) {
    const double share = longest > 0 ? process.seconds() / longest : 1;
    add_to(totals.mean_memory, share * process.memory.mean());
    add_to(cpu_seconds,
           std::fmax(process.tree_cpu_seconds, process.progress.cpu_seconds));
    add_to(totals.read_bytes, process.read_bytes);
    add_to(totals.write_bytes, process.write_bytes);
  }
  raise_to(totals.cpu_seconds, cpu_seconds);
}

RunTotals Run::totals() const {
  RunTotals totals;
  totals.name = name_;
  totals.version = version_;
  totals.pid = number("pid");
  totals.peak = peak_;
  // The kernel's mark counts only if it rose: it may be from before the run.
  const double mark = std::fmax(high_water_, open_.progress().high_water);
  if (!(mark <= first_high_water_)) raise_to(totals.peak, mark);
  raise_to(totals.peak, open_.progress().peaks.since(start_us_));
  totals.oom_kills = std::fmax(oom_kills_, number("oom_kills"));
  totals.cpu_seconds =
      std::fmax(seconds_of(number("tree_cpu")), open_.progress().cpu_seconds);
  raise_to(totals.cpu_seconds, estimator_.cpu_seconds());
  add_process_totals(totals);
  raise_to(totals.peak, ticks_.peak());
  // The sum of the processes' means is too much if they were sampled apart.
  if (totals.mean_memory > totals.peak) totals.mean_memory = totals.peak;
  if (const auto* const entry = main_process()) {
    totals.pid = entry->first;
    if (name_ == no_text) totals.name = entry->second.name;
    std::vector<PhaseRow> unused;
    raise_to(totals.cpu_seconds,
             estimate_printed(entry->first, unused).cpu_seconds());
  }
  return totals;
}

std::vector<PhaseRow> Run::inferred_phases() const {
  const auto* const entry = main_process();
  std::vector<PhaseRow> rows = open_.rows(
      entry == nullptr ? Progress() : entry->second.progress, end_us_);
  if (const auto& call = estimator_.current()) rows.push_back(*call);
  if (entry != nullptr) estimate_printed(entry->first, rows);
  const auto unwanted = [&](const PhaseRow& row) {
    return !keeps(context_->selection.phases, row.stamp.time_us, row.end_us());
  };
  rows.erase(std::remove_if(rows.begin(), rows.end(), unwanted), rows.end());
  return rows;
}

}  // namespace autometric::reader
