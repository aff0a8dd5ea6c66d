// Runs the real program, so that Windows is covered too. tests/testthat has the
// cases that need POSIX signals and shells.
#include "os/platform.h"

#ifndef AUTOMETRIC_UNSUPPORTED

#include <cstdio>
#include <cstdlib>
#include <vector>

#include "check.h"
#include "os/process.h"
#include "os/self.h"
#include "runner/control_pipe.h"
#include "runner/text.h"
#include "support_load.h"
#include "support_spawn.h"

using namespace autometric;
using runner::Words;

namespace {

std::string runner_path() {
  const std::string& tests = check::program_path();
  return tests.substr(0, tests.find_last_of("/\\") + 1) + "autometric-run" +
         (runner::ends_with(tests, ".exe") ? ".exe" : "");
}

Words running(const std::string& helper, const check::Scratch& scratch,
              Words options = {}) {
  options.insert(options.end(), {"-q", "--log", scratch.path("job.log"), "--",
                                 check::program_path(), "--helper", helper});
  return options;
}

bool has(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

double info_number(const check::Scratch& scratch, const std::string& key) {
  const std::string info = scratch.read("job.info.json");
  const std::size_t at = info.find('"' + key + "\": ");
  CHECK(at != std::string::npos);
  return std::strtod(info.c_str() + at + key.size() + 4, nullptr);
}

bool is_alive(os::Process& process) {
  os::ProcessInfo info;
  return process.read(info) == os::ProcessState::alive;
}

}  // namespace

HELPER(runner_greeter) {
  check::say("hello " + check::hear());
  return 7;
}

HELPER(runner_load) {
  std::vector<char> block(100'000'000);
  volatile char* bytes = block.data();
  for (std::size_t at = 0; at < block.size(); at += 4096) bytes[at] = 1;
  os::Process self;
  self.open(os::own_pid(), os::Keep::nothing);
  while (self.cpu_ns().value_or(300'000'000) < 300'000'000) bytes[0] = 2;
  check::say("loaded");
  std::getchar();
  return 0;
}

HELPER(runner_sleeper) {
  check::say(std::to_string(os::own_pid()));
  os::WakeEvent().wait_until(os::steady_ns() + 60'000'000'000);
  return 0;
}

HELPER(runner_parent) {
  check::Child child("runner_sleeper");
  check::say(child.hear());
  return child.wait();
}

TEST(runner_passes_streams_and_status) {
  const check::Scratch scratch;
  check::Child child(runner_path(),
                     running("runner_greeter", scratch, {"--capture", "all"}));
  child.tell("you");
  CHECK(child.hear() == "hello you");
  CHECK(child.wait() == 7);
  CHECK(scratch.read("job.stdout").rfind("hello you", 0) == 0);
  CHECK(has(scratch.read("job.log"), "|ending=command|exit_code=7|"));
}

TEST(runner_measures_a_known_load) {
  const check::Scratch scratch;
  check::Child child(runner_path(), running("runner_load", scratch));
  CHECK(child.hear() == "loaded");
  if (check::under_wine()) {
    // It forgets the memory of a process that has exited. One sample may be
    // under way.
    const auto samples = [&] {
      const std::string log = scratch.read("job.log");
      std::size_t count = 0;
      for (std::size_t at = 0; (at = log.find("|s|", at)) != log.npos; ++at)
        ++count;
      return count;
    };
    const std::size_t before = samples();
    CHECK(check::eventually([&] { return samples() >= before + 2; }));
  }
  child.tell("");
  CHECK(child.wait() == 0);
  // Wine tells a process no CPU time but its own.
  CHECK(check::under_wine() || info_number(scratch, "cpu_seconds") >= 0.29);
  CHECK(info_number(scratch, "peak_memory") >= 100e6);
  // Sanitizers add their own.
  CHECK(info_number(scratch, "peak_memory") < 1e9);
}

TEST(runner_reports_a_missing_program) {
  const check::Scratch scratch;
  check::Child child(runner_path(), {"--log", scratch.path("job.log"), "--",
                                     scratch.path("no-such-program")});
  CHECK(child.wait() == 127);
  CHECK(has(scratch.read("job.log"), "|exit_code=127|"));
}

// The inner runner writes down the arguments that reached it.
TEST(runner_hands_over_arguments_untouched) {
  const check::Scratch scratch;
  Words words{"-q", "--log", scratch.path("outer.log"), "--", runner_path()};
  const Words inner = running("runner_greeter", scratch);
  words.insert(words.end(), inner.begin(), inner.end());
  const std::size_t at = words.size() - inner.size();
  words.insert(words.begin() + static_cast<std::ptrdiff_t>(at),
               {"--name", "a \"b\\\" *%x% \xc3\xa9\\", "--message", ""});
  CHECK(check::Child(runner_path(), words).wait() == 7);
  CHECK(has(scratch.read("job.info.json"),
            "\"name\": \"a \\\"b\\\\\\\" *%x% \xc3\xa9\\\\\","));
}

TEST(runner_ends_the_tree_when_its_control_pipe_closes) {
  const check::Scratch scratch;
  Words words = running("runner_parent", scratch);
  words.insert(words.begin(), scratch.path("reply"));
  check::Child child(runner_path(), {"--controlled"});
  std::string lines = runner::encode_words(words);
  lines.pop_back();
  child.tell(lines);
  os::Process grandchild;
  CHECK(grandchild.open(std::stoi(child.hear()), os::Keep::nothing) ==
        os::ProcessState::alive);
  CHECK(child.wait() == 143);
  CHECK(check::eventually([&] { return !is_alive(grandchild); }));
  CHECK(has(scratch.read("job.log"), "|signal=15|"));
  CHECK(runner::decode_words(scratch.read("reply")).value_or(Words{""})[0] ==
        "143");
}

TEST(runner_attaches_until_the_process_ends) {
  const check::Scratch scratch;
  check::Child watched("runner_greeter");
  const std::string pid = std::to_string(watched.pid());
  check::Child child(runner_path(),
                     {"-q", "--log", scratch.path("job.log"), "--pid", pid});
  CHECK(check::eventually(
      [&] { return has(scratch.read("job.log"), "|pid=" + pid + "|"); }));
  watched.kill();
  CHECK(child.wait() == 0);
  CHECK(has(scratch.read("job.log"), "__AM1__|end|"));
}

#endif
