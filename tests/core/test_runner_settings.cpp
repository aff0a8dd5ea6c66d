#include <map>

#include "check.h"
#include "runner/settings.h"

using namespace autometric::runner;

namespace {

using Variables = std::map<std::string, std::string>;

Settings parse(const Words& words, Variables variables = {}) {
  return parse_settings(words,
                        [&](const char* name) { return variables[name]; });
}

bool refused(const Words& words, const std::string& mention,
             const Variables& variables = {}) {
  try {
    parse(words, variables);
  } catch (const UsageError& error) {
    const std::string text = error.what();
    return text.find(mention) != std::string::npos &&
           text.find('\n') == std::string::npos;
  }
  return false;
}

}  // namespace

TEST(runner_leaves_the_words_after_the_command_alone) {
  CHECK(parse({"-q", "ls", "--help", "-q", "", "--"}).command ==
        Words{"ls", "--help", "-q", "", "--"});
  CHECK(parse({"--", "--log"}).command == Words{"--log"});
  CHECK(parse({"--help", "ls"}).action == Action::help);
  CHECK(parse({"--version"}).action == Action::version);
}

TEST(runner_options_come_long_short_and_joined) {
  const Settings settings = parse(
      {"--log=a=b.log", "-s", "0.25", "--poll", "1e-2", "-m", "-x", "--capture",
       "stderr", "--echo=none", "--metrics", "gpu,user", "x"});
  CHECK(settings.log == "a=b.log" && settings.prefix.empty());
  CHECK(settings.options.interval_ns == 250'000'000);
  CHECK(settings.options.poll_ns == 10'000'000);
  CHECK(settings.options.message == "-x");
  CHECK(settings.capture.err && !settings.capture.out && !settings.echo.any());
  const autometric::MetricGroups& metrics = settings.options.metrics;
  CHECK(metrics.gpu && metrics.user && !metrics.system);
}

TEST(runner_flags_beat_variables) {
  const Variables variables{{"AUTOMETRIC_SECONDS", "5"},
                            {"AUTOMETRIC_LOG", "a.log"},
                            {"AUTOMETRIC_QUIET", "1"}};
  const Settings plain = parse({"x"}, variables);
  CHECK(plain.options.interval_ns == 5'000'000'000);
  CHECK(plain.log == "a.log" && plain.quiet);
  const Settings flagged =
      parse({"-s", "2", "-p", "b", "--quiet=false", "x"}, variables);
  CHECK(flagged.options.interval_ns == 2'000'000'000);
  CHECK(flagged.log.empty() && flagged.prefix == "b" && !flagged.quiet);
}

TEST(runner_minds_a_bad_variable_only_when_it_counts) {
  const Variables bad{{"AUTOMETRIC_SECONDS", "soon"}};
  CHECK(refused({"x"}, "AUTOMETRIC_SECONDS must be", bad));
  CHECK(parse({"-s", "1", "x"}, bad).command == Words{"x"});
  CHECK(parse({"--help"}, bad).action == Action::help);
}

TEST(runner_watches_a_user_or_pids) {
  const Settings self = parse({"--user"});
  CHECK(self.watch_user && self.options.metrics.user_name.empty());
  CHECK(self.options.metrics.user && self.options.metrics.system);
  CHECK(parse({"--user", "ann", "-q"}).options.metrics.user_name == "ann");
  CHECK(parse({"--user", "--", "make"}).command == Words{"make"});
  CHECK(parse({"--pid", "7,8", "--pid=7"}).pids ==
        std::vector<autometric::os::Pid>{7, 8});
  CHECK(parse({"--before", "1", "x"}).options.metrics.system);
}

TEST(runner_refuses_bad_usage_in_one_line) {
  CHECK(refused({}, "give a command"));
  CHECK(refused({"--lo\ng", "x"}, "unknown option"));
  CHECK(refused({"--log"}, "--log needs a value"));
  CHECK(refused({"--log", "--", "x"}, "--log needs a value"));
  CHECK(refused({"--log=", "x"}, "--log cannot be empty"));
  CHECK(refused({"-l", "a", "-p", "b", "x"}, "not both"));
  CHECK(refused({"--pid", "7", "x"}, "not both"));
  CHECK(refused({"--pid", "7", "--after", "1"}, "--after needs a command"));
  CHECK(refused({"--metrics", "disk", "x"}, "--metrics must be"));
  CHECK(refused({"--capture", "both", "x"}, "--capture must be"));
  for (const char* seconds :
       {"0", "-1", "inf", "nan", "3e9", "1e-10", "1s", ""}) {
    CHECK(refused({"--seconds", seconds, "x"}, "--seconds must be"));
  }
  for (const char* pid : {"0", "-1", "1.5", "3e9", "7,", "me"}) {
    CHECK(refused({"--pid", pid}, "--pid must be"));
  }
}
