#include "reader/attribution.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "reader/jobs.h"
#include "reader/run.h"
#include "reader/runs_by_position.h"

namespace autometric::reader {
namespace {

using Messages = std::vector<PlacedMessage>;

class FileAttribution {
 public:
  FileAttribution(const Timeline& timeline, const TextPool& pool,
                  const Jobs& jobs, std::vector<MessageRow>& rows)
      : file_(timeline.file()),
        messages_(timeline.messages()),
        spans_(messages_.empty() ? std::vector<Span>() : timeline.spans()),
        file_job_(job_in_file_name(pool[file_])),
        jobs_(jobs),
        rows_(rows) {
    for (const Span& span : spans_) index(span, pool);
  }

  void run() {
    for (std::size_t at = 0; at < messages_.size(); ++at) {
      const Message& message = messages_[at].message;
      if (is_from_outside(message.cause))
        lines_of_[job_of(message)].push_back(at);
    }
    for (std::size_t at = 0; at < messages_.size(); ++at) {
      const std::size_t before = rows_.size();
      place(at);
      if (rows_.size() == before) add(at, nullptr, missing);
    }
  }

 private:
  // The runs among which position decides: all, or those of no known job; of
  // any label, or of one.
  using CandidateKey = std::pair<bool, int>;

  void index(const Span& span, const TextPool& pool) {
    for (const std::string& id : job_ids(*span.run, pool)) {
      by_job_[id].push_back(&span);
    }
    const double pid = span.run->totals().pid;
    if (known(pid)) by_pid_[pid].push_back(&span);
    for (const int label : std::set<int>{no_label, span.label}) {
      circles_[{false, label}].push_back(&span);
      if (span.run->field("job").empty())
        circles_[{true, label}].push_back(&span);
    }
    has_labels_ = has_labels_ || span.label != no_label;
  }

  const std::string& job_of(const Message& message) const {
    return message.job.empty() && spans_.empty() ? file_job_ : message.job;
  }

  void add(std::size_t at, const Run* run, double last) {
    const Message& message = messages_[at].message;
    rows_.push_back({run, file_, message.cause, message.text, last});
  }

  void add(std::size_t at, const Span* span) {
    if (span == nullptr) return;
    const PlacedMessage& placed = messages_[at];
    const bool heads =
        placed.message.heads_file && placed.position < span->first;
    add(at, span->run, heads || span->carried_on < placed.position);
    if (is_from_outside(placed.message.cause)) explained_.insert(span);
  }

  void place(std::size_t at) {
    const Message& message = messages_[at].message;
    const std::string& job = job_of(message);
    const std::size_t before = rows_.size();
    if (const auto found = by_job_.find(job); found != by_job_.end()) {
      for (const Span* span : attempt_here(at, found->second)) add(at, span);
    }
    const Run* here = rows_.size() > before ? rows_.back().run : nullptr;
    if (!job.empty()) place_elsewhere(at, job, here);
    if (rows_.size() > before || by_job_.count(job) > 0) return;
    if (message.pid) {
      const auto found = by_pid_.find(*message.pid);
      if (found != by_pid_.end()) {
        return add(at,
                   RunsByPosition(found->second).owner(messages_[at], true));
      }
      // The kernel's line is about some other process of the node.
      if (message.cause == Cause::oom) return;
    }
    place_by_position(at, !job.empty());
  }

  // The runs of the line's job in this file: the attempt that it follows.
  Spans attempt_here(std::size_t at, const Spans& of_job) const {
    const PlacedMessage& placed = messages_[at];
    Spans begun;
    for (const Span* span : of_job) {
      if (span->first < placed.position) begun.push_back(span);
    }
    if (begun.empty() && placed.message.heads_file) return of_job;
    Spans latest = begun;
    keep_latest_attempt(latest);
    // SLURM reports a memory kill when the script ends, so later steps that ran
    // to their end may stand between the victim and the line.
    const auto is_whole = [](const Span* span) {
      return span->run->ended() && !(span->run->totals().oom_kills > 0);
    };
    if (placed.message.cause != Cause::oom ||
        !std::all_of(latest.begin(), latest.end(), is_whole)) {
      return latest;
    }
    Spans victims;
    for (const Span* span : begun) {
      if (!is_whole(span) && explained_.count(span) == 0)
        victims.push_back(span);
    }
    keep_latest_attempt(victims);
    return victims.empty() ? latest : victims;
  }

  // The runs of the line's job that have no record in this file. `known`, if
  // any, is a run of this file that the line is about.
  void place_elsewhere(std::size_t at, const std::string& job,
                       const Run* known) {
    const Cause cause = messages_[at].message.cause;
    Runs runs = known != nullptr         ? jobs_.alongside(job, *known)
                : is_from_outside(cause) ? attempt_elsewhere(at, job)
                                         : jobs_.attempt(job, 0, cause, false);
    if (const auto here = by_job_.find(job); here != by_job_.end()) {
      std::set<const Run*> present;
      for (const Span* span : here->second) present.insert(span->run);
      const auto is_here = [&](const Run* run) {
        return present.count(run) > 0;
      };
      runs.erase(std::remove_if(runs.begin(), runs.end(), is_here), runs.end());
    }
    if (is_from_outside(cause)) {
      for (const Run* run : runs) add(at, run, is_cut_short(*run));
      return;
    }
    // R's and the shell's lines are about one process.
    const bool exits = cause == Cause::halted || cause == Cause::error;
    prefer(runs, [&](const Run* run) { return run->ended() == exits; });
    prefer(runs, [](const Run* run) { return exited_badly(*run); });
    const bool is_one =
        runs.size() == 1 && !(cause == Cause::halted && exited_well(*runs[0]));
    if (is_one && count_requeues(at, job) == 0) {
      add(at, runs[0], is_final(at, *runs[0]));
    }
  }

  Runs attempt_elsewhere(std::size_t at, const std::string& job) const {
    const Message& message = messages_[at].message;
    return jobs_.attempt(job, count_requeues(at, job), message.cause,
                         message.requeues);
  }

  // How many of the job's attempts the later lines of this file account for.
  std::size_t count_requeues(std::size_t at, const std::string& job) const {
    const auto found = lines_of_.find(job);
    if (found == lines_of_.end()) return 0;
    std::size_t count = 0;
    const Message* previous = nullptr;
    for (const std::size_t line : found->second) {
      if (line < at) continue;
      const Message& message = messages_[line].message;
      if (previous != nullptr && previous->requeues &&
          !is_same_event(*previous, message)) {
        ++count;
      }
      previous = &message;
    }
    return count;
  }

  // SLURM writes a line for the job and one for each step, with the same time.
  static bool is_same_event(const Message& a, const Message& b) {
    const auto ending = [](const Message& message) {
      const std::size_t at = message.text.find(" CANCELLED AT ");
      return at == npos ? std::string() : message.text.substr(at);
    };
    return a.cause == b.cause &&
           (ending(a) == ending(b) || ending(a).empty() || ending(b).empty());
  }

  // With no records around it, only the next line shows that an error was the
  // end of the run.
  bool is_final(std::size_t at, const Run& run) const {
    const auto is_survivable = [&](std::size_t line) {
      const Cause cause = messages_[line].message.cause;
      return cause == Cause::error || cause == Cause::allocation;
    };
    if (!is_survivable(at)) {
      return messages_[at].message.cause == Cause::halted || is_cut_short(run);
    }
    if (at + 1 == messages_.size()) return !run.ended();
    const Cause next = messages_[at + 1].message.cause;
    return next == Cause::halted || next == Cause::crash ||
           (next == Cause::allocation && !run.ended());
  }

  void place_by_position(std::size_t at, bool of_unknown_job) {
    const auto& labels = messages_[at].message.labels;
    if (labels.empty() || !has_labels_) {
      return add(at, owner(at, {of_unknown_job, no_label}));
    }
    for (const auto& [first, last] : labels) {
      const CandidateKey end{of_unknown_job, last};
      for (auto circle = circles_.lower_bound({of_unknown_job, first});
           circle != circles_.end() && circle->first <= end; ++circle) {
        add(at, owner(at, circle->first));
      }
    }
  }

  const Span* owner(std::size_t at, CandidateKey circle) {
    const auto members = circles_.find(circle);
    if (members == circles_.end()) return nullptr;
    return neighbours_.try_emplace(circle, members->second)
        .first->second.owner(messages_[at], circle.second != no_label);
  }

  Text file_;
  Messages messages_;
  std::vector<Span> spans_;
  std::string file_job_;
  const Jobs& jobs_;
  std::vector<MessageRow>& rows_;
  bool has_labels_ = false;
  std::unordered_map<std::string, Spans> by_job_;
  std::unordered_map<double, Spans> by_pid_;
  std::map<CandidateKey, Spans> circles_;
  std::map<CandidateKey, RunsByPosition> neighbours_;
  std::unordered_map<std::string, std::vector<std::size_t>> lines_of_;
  std::set<const Span*> explained_;
};

// Drops what a copy of a file repeats, and all but the latest of each kind.
std::vector<MessageRow> bounded(std::vector<MessageRow> rows) {
  std::map<std::pair<const Run*, std::string>, Text> first_file;
  std::vector<MessageRow> distinct;
  for (MessageRow& row : rows) {
    const auto first = first_file.try_emplace({row.run, row.text}, row.file);
    if (row.run == nullptr || first.first->second == row.file) {
      distinct.push_back(std::move(row));
    }
  }
  std::map<std::tuple<const Run*, Text, Cause>, std::size_t> counts;
  std::vector<MessageRow> kept;
  for (auto row = distinct.rbegin(); row != distinct.rend(); ++row) {
    const Text file = row->run == nullptr ? row->file : no_text;
    if (++counts[{row->run, file, row->cause}] <= max_messages) {
      kept.push_back(std::move(*row));
    }
  }
  std::reverse(kept.begin(), kept.end());
  return kept;
}

}  // namespace

std::vector<MessageRow> attribute(const std::vector<const Timeline*>& files,
                                  const std::vector<const Run*>& runs,
                                  const TextPool& pool) {
  const Jobs jobs(runs, pool);
  std::vector<MessageRow> rows;
  for (const Timeline* file : files) {
    FileAttribution(*file, pool, jobs, rows).run();
  }
  return bounded(std::move(rows));
}

}  // namespace autometric::reader
