#include "os/platform.h"

#ifndef AUTOMETRIC_UNSUPPORTED

#include "check.h"
#include "runner/control_pipe.h"
#include "runner/files.h"

using namespace autometric::runner;

namespace {

Placeholders placeholders() {
  Placeholders values;
  values.local_time.tm_year = 126;
  values.local_time.tm_mon = 2;
  values.local_time.tm_mday = 4;
  values.local_time.tm_hour = 5;
  values.pid = 77;
  values.host = "{pid}";
  return values;
}

Paths create(const Settings& settings, std::size_t expected_warnings = 0) {
  Words warnings;
  Paths paths = create_files(settings, placeholders(), warnings).paths;
  CHECK(warnings.size() == expected_warnings);
  return paths;
}

}  // namespace

TEST(runner_fills_in_a_prefix) {
  CHECK(fill_prefix("a/", placeholders()) == "a/2026-03-04T05.00.00-77");
  CHECK(fill_prefix("{date}/{host}_{pid}{", placeholders()) ==
        "2026-03-04/{pid}_77{");
  bool refused = false;
  try {
    fill_prefix("{time}", placeholders());
  } catch (const UsageError&) {
    refused = true;
  }
  CHECK(refused);
}

TEST(runner_numbers_a_prefix_that_is_taken) {
  const check::Scratch scratch;
  scratch.write("fit.log", "earlier");
  scratch.write("fit-2.stdout", "earlier");
  Settings settings;
  settings.prefix = scratch.path("fit");
  settings.capture.out = true;
  const Paths paths = create(settings, 1);
  CHECK(paths.log == scratch.path("fit-3.log"));
  CHECK(paths.out == scratch.path("fit-3.stdout") && paths.err.empty());
  CHECK(scratch.read("fit.log") == "earlier");
  CHECK(scratch.read("fit-2.stdout") == "earlier");

  settings.overwrite = true;
  CHECK(create(settings).log == scratch.path("fit.log"));
  CHECK(path_kind(scratch.path("fit.log")) == PathKind::missing);
}

TEST(runner_shares_a_named_log_but_not_its_info) {
  const check::Scratch scratch;
  Settings settings;
  settings.log = scratch.path("new/folder/job.log");
  CHECK(create(settings).info == scratch.path("new/folder/job.info.json"));
  const Paths second = create(settings);
  CHECK(second.log == settings.log);
  CHECK(second.info == scratch.path("new/folder/job-2.info.json"));
}

TEST(runner_puts_nothing_beside_a_stream) {
  Settings settings;
  settings.log = "/dev/stdout";
  const Paths paths = create(settings);
  CHECK(paths.log == "/dev/stdout" && paths.info.empty());
}

TEST(runner_words_cross_the_control_pipe_unchanged) {
  const Words words{"", ".", "a\nb\r", "\xff\x01"};
  CHECK(decode_words(encode_words(words)) == words);
  CHECK(decode_words("6869\r\n.\r\n") == Words{"hi"});
  CHECK(!decode_words("6869\n"));
  CHECK(!decode_words("686\n.\n"));
  CHECK(!decode_words("zz\n.\n"));
}

#ifdef AUTOMETRIC_POSIX
TEST(runner_lists_gpus_from_the_drivers_files) {
  const check::Scratch scratch;
  CHECK(listed_gpus(scratch.root()).empty());
  scratch.write("sys/module/nvidia/version", "550.54.15\n");
  scratch.write("proc/driver/nvidia/gpus/0000:81:00.0/information", "");
  scratch.write("proc/driver/nvidia/gpus/0000:04:00.0/information",
                "Model: \t\t NVIDIA H100 PCIe\nIRQ:   \t\t 44\n");
  const auto gpus = listed_gpus(scratch.root());
  CHECK(gpus.size() == 2 && gpus[1].name.empty());
  CHECK(gpus[0].name == "NVIDIA H100 PCIe" && gpus[0].bus_id == "0000:04:00.0");
  CHECK(gpus[0].driver_version == "550.54.15");
}
#endif

#endif
