// autometric-run, the program behind `autometric run` and log_run().
#include <cstdio>
#include <exception>
#include <string>

#include "format/format.h"
#include "os/self.h"
#include "runner/control_pipe.h"
#include "runner/events.h"
#include "runner/host.h"
#include "runner/modes.h"
#include "runner/settings.h"

namespace autometric::runner {
namespace {

int complain(const std::string& text, int status) {
  std::fprintf(stderr, "autometric run: %s\n", text.c_str());
  return status;
}

int print(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
  return 0;
}

#ifdef AUTOMETRIC_UNSUPPORTED

int record(const Settings& /*settings*/) {
  return complain("this system cannot record", status_runner_failed);
}

#else

int record(const Settings& settings) {
  listen_for_events();
  return (settings.command.empty() ? attach : launch)(settings).status;
}

// The reply is the status, the run, the log, and then any warnings.
int record_tethered() {
  const Words words = receive_words();
  Outcome outcome;
  try {
    Settings settings = parse_settings({words.begin() + 1, words.end()},
                                       [](const char*) { return ""; });
    if (settings.command.empty()) throw UsageError("no command was given");
    settings.tethered = true;
    listen_for_events();
    outcome = launch(settings);
  } catch (const std::exception& error) {
    send_reply(words[0], {"", "", "", error.what()});
    return status_runner_failed;
  }
  Words reply{std::to_string(outcome.status), outcome.run, outcome.log};
  reply.insert(reply.end(), outcome.warnings.begin(), outcome.warnings.end());
  send_reply(words[0], reply);
  return outcome.status;
}

#endif

int run(int count, char** values) {
#ifdef AUTOMETRIC_UNSUPPORTED
  const Words arguments(values + 1, values + count);
#else
  const Words arguments = start_up(count, values);
  if (arguments == Words{"--tethered"}) return record_tethered();
#endif
  const Settings settings = parse_settings(arguments, os::environment);
  if (settings.action == Action::help) return print(help_text());
  if (settings.action == Action::version) {
    return print("autometric " + std::string(format::package_version) + "\n");
  }
  return record(settings);
}

}  // namespace
}  // namespace autometric::runner

int main(int count, char** values) {
  using namespace autometric::runner;
  try {
    return run(count, values);
  } catch (const UsageError& error) {
    return complain(error.what() + std::string(" (see --help)"), status_usage);
  } catch (const std::exception& error) {
    return complain(error.what(), status_runner_failed);
  }
}
