// Whole runs on the real system, from the recorder to the text of the log.
#include "recorder/run/recorder.h"

#ifndef AUTOMETRIC_UNSUPPORTED

#include <algorithm>
#include <sstream>
#include <vector>

#include "check.h"
#include "os/self.h"
#include "support_load.h"

using check::mib;
using check::ms;
using namespace autometric;

namespace {

using Fields = std::vector<std::string>;

// The whole lines that begin with `opening`, split at their bars.
std::vector<Fields> lines_of(const std::string& log,
                             const std::string& opening) {
  std::vector<Fields> found;
  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line) && !lines.eof();) {
    if (line.rfind(opening, 0) != 0) continue;
    std::istringstream parts(line);
    Fields& fields = found.emplace_back();
    for (std::string part; std::getline(parts, part, '|');) {
      fields.push_back(part);
    }
  }
  return found;
}

class Recording {
 public:
  explicit Recording(os::Pid pid, bool node_metrics = false) {
    Options options;
    options.path = scratch_.path("r\xC3\xA9sum\xC3\xA9.log");
    options.watched = {{pid, "main"}};
    options.interval_ns = 20 * ms;
    options.metrics.system = options.metrics.user = node_metrics;
    options.metrics.temporary_folder = scratch_.root();
    recorder_.start(options);
  }
  ~Recording() { recorder_.stop(); }

  Recorder* operator->() { return &recorder_; }
  std::string log() const { return scratch_.read("r\xC3\xA9sum\xC3\xA9.log"); }
  std::vector<Fields> samples() const {
    return lines_of(log(), "__AUTOMETRIC__|");
  }
  std::vector<Fields> records(const std::string& kind) const {
    return lines_of(log(), "__AM1__|" + kind + "|");
  }

 private:
  check::Scratch scratch_;
  Recorder recorder_;
};

// Positions in a line; the first five of a record are its head.
namespace sample {
constexpr std::size_t pid = 2, status = 4, resident = 8, tree_memory = 17;
}
namespace leave {
constexpr std::size_t phase = 6, cpu_us = 8, resident_before = 9,
                      resident_after = 10, completed = 15;
}
namespace child {
constexpr std::size_t pid = 5, parent = 6, resident = 9;
}

std::int64_t number(const Fields& fields, std::size_t at) {
  return std::stoll(fields.at(at));
}

}  // namespace

TEST(os_run_measures_a_phase_and_ends_its_log) {
  Recording run(os::own_pid());
  run->set_phase("fit");
  const check::Ballast ballast(64 * mib);
  check::burn(200 * ms);
  CHECK(check::eventually([&] { return run.samples().size() >= 3; }));
  run->set_phase("report");
  run->stop();

  const std::vector<Fields> calls = run.records("leave");
  const auto fit = std::find_if(calls.begin(), calls.end(), [](auto& call) {
    return call.at(leave::phase) == "fit";
  });
  CHECK(fit != calls.end());
  CHECK(number(*fit, leave::cpu_us) >= 170'000);
  CHECK(number(*fit, leave::resident_after) >=
        number(*fit, leave::resident_before) + 60 * 1024);
  for (const Fields& row : run.samples()) {
    CHECK(number(row, sample::pid) == os::own_pid());
    CHECK(number(row, sample::status) == 0);
  }
  CHECK(number(run.samples().back(), sample::resident) >= 62 * mib);
  CHECK(run.records("start").size() == 1);
  CHECK(lines_of(run.log(), "").back().at(1) == "end");
  CHECK(run->status().dropped == 0);
  CHECK(run->status().records ==
        static_cast<std::int64_t>(lines_of(run.log(), "").size()));
}

TEST(os_run_goes_from_one_task_to_the_next_at_one_level) {
  Recording run(os::own_pid());
  run->push_phase("loop");
  const std::size_t level = run->push_phase("first");
  run->push_phase("left open");
  run->next_phase(level, false, "second");
  CHECK(run->phases().name() == "loop/second");
  run->next_phase(level, true, "third");
  std::vector<std::string> left;
  for (const Fields& call : run.records("leave")) {
    if (call.at(leave::phase) == "__DEFAULT__") continue;
    left.push_back(call.at(leave::phase) + " " + call.at(leave::completed));
  }
  CHECK((left == std::vector<std::string>{"loop/first/left open 0",
                                          "loop/first 0", "loop/second 1"}));
}

TEST(os_run_counts_a_grandchild_while_it_lives) {
  Recording run(os::own_pid());
  check::Worker worker;
  const os::Pid grandchild = std::stoi(worker.order("spawn"));
  worker.order("pass hold 128");
  const auto descendants_bytes = [&]() -> std::int64_t {
    const std::vector<Fields> rows = run.samples();
    if (rows.empty()) return 0;
    return number(rows.back(), sample::tree_memory) * 1024 -
           number(rows.back(), sample::resident);
  };
  CHECK(check::eventually([&] { return descendants_bytes() >= 100 * mib; }));
  CHECK(check::eventually([&] {
    const std::vector<Fields> rows = run.records("child");
    return std::any_of(rows.begin(), rows.end(), [&](const Fields& row) {
      return number(row, child::pid) == grandchild &&
             number(row, child::parent) == worker.pid() &&
             number(row, child::resident) >= 120 * 1024;
    });
  }));
  worker.wait();
  CHECK(check::eventually([&] { return descendants_bytes() < 32 * mib; }));
}

TEST_UNLESS(check::under_wine(),
            os_run_keeps_the_cpu_of_a_child_that_has_gone) {
  Recording run(os::own_pid());
  check::Worker worker;
  CHECK(check::eventually([&] { return !run.records("child").empty(); }));
  worker.order("burn 500");
  worker.wait();
  run->stop();
  CHECK(run->status().tree_cpu_ns >= 480 * ms);
}

TEST(os_run_gives_a_killed_process_one_last_row) {
  check::Worker worker;
  Recording run(worker.pid());
  CHECK(check::eventually([&] { return !run.samples().empty(); }));
  worker.kill();
  CHECK(check::eventually(
      [&] { return number(run.samples().back(), sample::status) != 0; }));
  run->stop();
  std::vector<Fields> rows = run.samples();
  CHECK(rows.back().at(sample::resident) == "NA");
  rows.pop_back();
  for (const Fields& row : rows) CHECK(number(row, sample::status) == 0);
}

TEST(os_run_records_the_node) {
  Recording run(os::own_pid(), true);
  CHECK(check::eventually([&] {
    const std::string log = run.log();
    return log.find("|memory_available=") != log.npos &&
           log.find("|user_resident=") != log.npos;
  }));
}

#endif
