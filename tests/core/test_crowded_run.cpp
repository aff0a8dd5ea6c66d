// Everything that two threads of a run can do at once, mainly for the
// sanitizers: phases, folds, values, children, system records and rotation.
#include "recorder/run/recorder.h"

#ifdef AUTOMETRIC_LINUX

#include <cstdio>
#include <optional>
#include <sstream>
#include <string>

#include "check.h"
#include "os/self.h"
#include "support_spawn.h"

namespace {

using namespace autometric;

Options crowded_options(const check::Scratch& scratch) {
  Options options;
  options.path = scratch.path("test.log");
  options.watched = {{os::own_pid(), "main"}};
  options.interval_ns = 2'000'000;
  options.poll_ns = 1'000'000;
  options.phase_rate = 2;
  options.metrics.system = options.metrics.user = true;
  options.metrics.temporary_folder = scratch.root();
  return options;
}

void work(Recorder& recorder, int task) {
  recorder.set_phase("task " + std::to_string(task % 1500));
  const std::size_t level = recorder.push_phase("step");
  recorder.record_value("task", task);
  recorder.pause();
  recorder.note_heap(task);
  recorder.pop_phase(level, task % 7 != 0);
}

bool is_one_record(const std::string& line) {
  const std::size_t marker = line.find("__AM1__|");
  return marker != std::string::npos && marker == line.rfind("__AM1__|") &&
         line.compare(line.size() - 2, 2, "|;") == 0;
}

}  // namespace

HELPER(idle_until_hung_up) {
  check::hear();
  return 0;
}

TEST(crowded_run_writes_only_whole_records) {
  const check::Scratch scratch;
  Recorder recorder;
  recorder.start(crowded_options(scratch));
  std::optional<check::Child> child;
  int task = 0;
  const auto work_until_logged = [&](const char* kind) {
    return check::eventually([&] {
      child.emplace("idle_until_hung_up");
      const std::int64_t ticks = recorder.status().ticks;
      while (recorder.status().ticks < ticks + 20) work(recorder, ++task);
      return scratch.read("test.log").find(kind) != std::string::npos;
    });
  };
  CHECK(work_until_logged("|child|"));
  CHECK(std::remove(scratch.path("test.log").c_str()) == 0);
  for (const char* kind : {"|start|", "|fold|", "|system|"}) {
    CHECK(work_until_logged(kind));
  }
  recorder.stop();

  CHECK(recorder.status().dropped == 0);
  std::istringstream lines(scratch.read("test.log"));
  std::string last;
  for (std::string line; std::getline(lines, line); last = line) {
    CHECK(is_one_record(line));
  }
  CHECK(last.find("|end|") != std::string::npos);
}

#endif
