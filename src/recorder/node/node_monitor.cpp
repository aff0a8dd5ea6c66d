#include "recorder/node/node_monitor.h"

#include <algorithm>
#include <list>
#include <utility>

#include "os/self.h"
#include "recorder/node/node_sources.h"
#include "recorder/run/async_reader.h"

namespace autometric {
// Named, since State has members of these types.
inline namespace detail {

constexpr std::int64_t ms = 1'000'000;

// The kernel counts CPU time in steps of 10 ms, so closer readings are noise.
// It is a little under 100 ms so that ticks of that length all get one.
constexpr std::int64_t reading_gap_ns = 90 * ms;

// A source rests this many times as long as it worked: 2% of a core at most.
constexpr std::int64_t rest_factor = 50;

// How long a tick waits for answers. A later one goes into the next record.
constexpr std::int64_t longest_wait_ns = 50 * ms;

// How long the start of a run waits: for the readings that the first tick is
// measured against, and for the names of the GPUs, whose driver may be asleep.
constexpr std::int64_t baseline_wait_ns = 100 * ms;
constexpr std::int64_t inventory_wait_ns = 1000 * ms;

// A source on its own thread, and its last response.
class Feed {
 public:
  explicit Feed(std::unique_ptr<Source> source)
      : source_(*source), async_reader_(std::move(source)) {
    async_reader_.ask();
  }

  // Waits for the first reading, which is not for the log.
  bool settle(std::int64_t deadline_ns) {
    return async_reader_.wait_until(deadline_ns);
  }

  // Takes a response that came late, and asks again unless the source is
  // resting or stuck. True if there is news. The last metrics stand until a
  // response is a whole tick overdue.
  bool begin(std::int64_t now_ns, const os::Pid* job, std::size_t job_size) {
    prompt_ = false;
    if (async_reader_.busy()) {
      fields_.clear();
      return false;
    }
    const bool news = collect();
    if (now_ns < rested_ns_) return news;
    source_.prepare(job, job_size);
    async_reader_.ask();
    asked_ns_ = now_ns;
    prompt_ = true;
    return news;
  }

  bool end(std::int64_t deadline_ns) {
    return prompt_ && async_reader_.wait_until(deadline_ns) && collect();
  }

  const Source& source() const { return source_; }
  const Fields& fields() const { return fields_; }

 private:
  bool collect() {
    if (!asked_ns_) return false;
    fields_ = source_.fields();
    rested_ns_ = *asked_ns_ + rest_factor * async_reader_.cost_ns();
    asked_ns_.reset();
    return !fields_.empty();
  }

  Source& source_;  // The AsyncReader owns it.
  AsyncReader async_reader_;
  Fields fields_;
  Metric asked_ns_;  // Until the response is collected.
  std::int64_t rested_ns_ = 0;
  bool prompt_ = false;  // Asked at this tick.
};

}  // namespace detail

struct NodeMonitor::State {
  std::list<Feed> feeds;
  std::string gpu_inventory;
  std::int64_t wait_ns = 0;
  std::int64_t due_ns = 0;
};

NodeMonitor::NodeMonitor(const Options& options)
    : state_(std::make_unique<State>()) {
  const MetricGroups& metrics = options.metrics;
  std::list<Feed>& feeds = state_->feeds;
  if (metrics.system) feeds.emplace_back(make_node_source(options));
  if (metrics.user) feeds.emplace_back(make_user_source(options));
  const std::int64_t start_ns = os::steady_ns();
  for (Feed& feed : feeds) feed.settle(start_ns + baseline_wait_ns);

  if (metrics.system) feeds.emplace_back(make_space_source(options));
  if (auto source = metrics.gpu ? make_gpu_source() : nullptr) {
    Feed& gpus = feeds.emplace_back(std::move(source));
    if (gpus.settle(start_ns + inventory_wait_ns)) {
      state_->gpu_inventory = gpus.source().inventory();
    }
  }
  state_->wait_ns = std::min(options.interval_ns / 2, longest_wait_ns);
  state_->due_ns = start_ns + reading_gap_ns;
}

NodeMonitor::~NodeMonitor() = default;

std::string NodeMonitor::gpu_inventory() const { return state_->gpu_inventory; }

bool NodeMonitor::read(std::int64_t now_ns, const os::Pid* job,
                       std::size_t job_size) {
  if (now_ns < state_->due_ns) return false;
  state_->due_ns = now_ns + reading_gap_ns;
  bool news = false;
  for (Feed& feed : state_->feeds) news |= feed.begin(now_ns, job, job_size);
  const std::int64_t deadline_ns = os::steady_ns() + state_->wait_ns;
  for (Feed& feed : state_->feeds) news |= feed.end(deadline_ns);
  return news;
}

void NodeMonitor::write(RecordBuilder& record) const {
  for (const Feed& feed : state_->feeds) {
    for (const auto& [key, value] : feed.fields()) record.keyed(key, value);
  }
}

}  // namespace autometric
