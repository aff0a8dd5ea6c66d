#include "reader/loader.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

namespace autometric::reader {
namespace {

std::int64_t time_us_of(const Sample& sample) {
  return std::llround(sample.time_seconds * 1e3) * 1000;
}

Activity activity_of(const Sample& sample) {
  return sample.status == 0 ? Activity::tick : Activity::other;
}

// Unwinding from an error enters the default phase, but never a task.
Activity activity_of(const Record& record) {
  const bool works = record.kind == Kind::value ||
                     (record.kind == Kind::enter && record.depth > 0);
  return works ? Activity::work : Activity::other;
}

double or_negative(double value) { return known(value) ? value : -1; }

auto content_of(const Sample& sample) {
  return std::make_tuple(sample.time_seconds,
                         or_negative(sample.resident_bytes),
                         or_negative(sample.virtual_bytes),
                         or_negative(sample.core), sample.phase, sample.status);
}

auto fingerprint_of(const Sample& sample) {
  const double resident =
      std::clamp(or_negative(sample.resident_bytes), -1.0, 1e18);
  return std::make_tuple(sample.name, sample.pid, time_us_of(sample),
                         static_cast<std::int64_t>(resident));
}

void sort_without_copies(std::vector<Sample>& samples) {
  const auto before = [](const Sample& a, const Sample& b) {
    return content_of(a) < content_of(b);
  };
  const auto same = [](const Sample& a, const Sample& b) {
    return content_of(a) == content_of(b);
  };
  if (!std::is_sorted(samples.begin(), samples.end(), before)) {
    std::sort(samples.begin(), samples.end(), before);
  }
  samples.erase(std::unique(samples.begin(), samples.end(), same),
                samples.end());
}

}  // namespace

class Loader::FileSink : public Sink {
 public:
  FileSink(Loader& loader, TextId name)
      : loader_(loader), name_(name), timeline_(name, loader.keywords_) {}

  const Timeline& timeline() const { return timeline_; }

  void sample(const Sample& sample, const Record& tail) override {
    note_pid(sample.pid);
    run_of(tail).add(sample, tail, name_);
    timeline_.add_record(*recent_trace_, activity_of(sample), tail.sequence,
                         tail.time_us, tail.label);
  }

  void record(const Record& record) override {
    Run& run = run_of(record);
    run.add(record, name_);
    if (record.kind == Kind::unknown) return;
    timeline_.add_record(*recent_trace_, activity_of(record), record.sequence,
                         record.time_us, record.label);
    if (record.kind != Kind::start) return;
    const double pid = parse_real(run.field("pid")).value_or(missing);
    if (std::fabs(pid) < 2e9) note_pid(static_cast<int>(pid));
  }

  // The original's samples have no sequence numbers, so they wait until the
  // file's end to be put in order. Its rows without a time say nothing.
  bool bare_sample(const Sample& sample, Tail tail) override {
    const bool lost_its_run =
        tail == Tail::torn ||
        (tail == Tail::absent && pids_.count(sample.pid) > 0);
    if (lost_its_run) return false;
    if (!known(sample.time_seconds)) return true;
    Original& original = originals_[{sample.name, sample.pid}];
    if (original.waiting.size() == 0) waiting_.push_back(&original);
    original.waiting.push_back(sample);
    if (original.trace == nullptr) original.trace = &timeline_.new_trace();
    const std::int64_t time_us = time_us_of(sample);
    timeline_.add_record(*original.trace, activity_of(sample), time_us, time_us,
                         sample.label);
    return true;
  }

  void text(std::string_view text) override {
    if (loader_.context_.selection.messages) timeline_.add_text(text);
  }

  void flush() override {
    for (Original* original : waiting_) {
      std::vector<Sample> samples = original->waiting.take();
      sort_without_copies(samples);
      if (original->run == nullptr) {
        original->run = &loader_.run_of_original(samples);
        original->trace->run = original->run;
      }
      loader_.add_original(*original->run, samples, name_);
      touched_.insert(original->run);
    }
    waiting_.clear();
    if (loader_.context_.selection.thin > 0) {
      for (Run* run : touched_) run->thin();
    }
    touched_.clear();
    recent_ = nullptr;
  }

 private:
  struct Original {
    Chunks<Sample> waiting;
    Run* run = nullptr;
    Timeline::Trace* trace = nullptr;
  };

  Run& run_of(const Record& record) {
    if (recent_ == nullptr || recent_id_ != record.run) {
      recent_ = &loader_.run_with_id(record.run);
      recent_id_ = loader_.pool()[recent_->id()];
      touched_.insert(recent_);
      Timeline::Trace*& trace = traces_[recent_];
      if (trace == nullptr) trace = &timeline_.new_trace();
      trace->run = recent_;
      recent_trace_ = trace;
    }
    return *recent_;
  }

  void note_pid(int pid) {
    if (pids_.empty() || pid != recent_pid_) pids_.insert(pid);
    recent_pid_ = pid;
  }

  Loader& loader_;
  TextId name_;
  Timeline timeline_;
  std::unordered_map<const Run*, Timeline::Trace*> traces_;
  Run* recent_ = nullptr;
  Timeline::Trace* recent_trace_ = nullptr;
  std::string_view recent_id_;
  int recent_pid_ = 0;
  std::unordered_set<int> pids_;
  std::unordered_set<Run*> touched_;
  std::map<std::pair<TextId, int>, Original> originals_;
  std::vector<Original*> waiting_;
};

Loader::Loader(Selection selection) {
  context_.selection = std::move(selection);
}

Loader::~Loader() = default;

Sink& Loader::open(std::string_view file) {
  const TextId name = pool().intern(valid_utf8(file));
  return *files_.emplace_back(std::make_unique<FileSink>(*this, name));
}

Run& Loader::run_with_id(std::string_view id) {
  const auto found = by_id_.find(id);
  if (found != by_id_.end()) return *found->second;
  const TextId text = pool().intern(valid_utf8(id));
  Run*& run = by_id_[pool()[text]];
  if (run == nullptr) run = &runs_.emplace_back(context_, text, false);
  return *run;
}

// A file that begins or ends like an earlier one is a copy of the same log,
// perhaps taken at another time.
Run& Loader::run_of_original(const std::vector<Sample>& samples) {
  const Sample& first = samples.front();
  for (const Sample* sample : {&first, &samples.back()}) {
    const auto found = by_first_or_last_sample_.find(fingerprint_of(*sample));
    if (found == by_first_or_last_sample_.end()) continue;
    Run& twin = *found->second;
    if (time_us_of(first) < twin.start_us() &&
        time_us_of(samples.back()) >= twin.end_us()) {
      twin = Run(context_, twin.id(), true);
    }
    return twin;
  }
  const std::string& name = pool()[first.name];
  std::string id =
      (name.empty() ? "pid" : name) + ":" + std::to_string(first.pid);
  const int uses = ++original_id_uses_[id];
  if (uses > 1) id += "#" + std::to_string(uses);
  return runs_.emplace_back(context_, pool().intern(id), true);
}

void Loader::add_original(Run& run, const std::vector<Sample>& samples,
                          TextId file) {
  const std::int64_t known_until_us = run.end_us();
  for (const Sample& sample : samples) {
    const std::int64_t time_us = time_us_of(sample);
    if (time_us > known_until_us) run.add_original(sample, time_us, file);
  }
  by_first_or_last_sample_[fingerprint_of(samples.front())] = &run;
  by_first_or_last_sample_[fingerprint_of(samples.back())] = &run;
}

std::vector<Run*> Loader::runs() {
  std::vector<Run*> selected;
  for (Run& run : runs_) {
    if (!run.is_selected()) continue;
    run.settle();
    selected.push_back(&run);
  }
  std::stable_sort(selected.begin(), selected.end(), [](Run* a, Run* b) {
    return a->start_us() < b->start_us();
  });
  return selected;
}

std::vector<const Timeline*> Loader::timelines() const {
  std::vector<const Timeline*> timelines;
  timelines.reserve(files_.size());
  for (const auto& file : files_) timelines.push_back(&file->timeline());
  return timelines;
}

}  // namespace autometric::reader
