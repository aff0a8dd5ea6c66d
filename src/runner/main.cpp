// autometric-run, the program behind `autometric run` and log_run().
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <string>

#include "format/format.h"
#include "os/log_forwarder.h"
#include "os/runner/events.h"
#include "os/runner/host.h"
#include "os/self.h"
#include "recorder/output/secrets.h"
#include "runner/control_pipe.h"
#include "runner/modes.h"
#include "runner/package.h"
#include "runner/settings.h"
#include "runner/text.h"

namespace autometric::runner {
namespace {

int print_error(const std::string& text, int status) {
  std::fprintf(stderr, "autometric run: %s\n",
               printable(mask_secrets(text)).c_str());
  return status;
}

int print(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
  return 0;
}

#ifdef AUTOMETRIC_UNSUPPORTED

int record(const Settings& /*settings*/) {
  return print_error("this system cannot record", status_runner_failed);
}

#else

int record(const Settings& settings) {
  listen_for_events();
  return (settings.command.empty() ? attach : launch)(settings).status;
}

// The reply is the status, the run, the log, and then any warnings.
int record_for_r() {
  const Words words = receive_words();
  Outcome outcome;
  try {
    Settings settings = parse_settings({words.begin() + 1, words.end()},
                                       [](const char*) { return ""; });
    if (settings.command.empty()) throw UsageError("no command was given");
    settings.has_control_pipe = true;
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

#ifdef AUTOMETRIC_POSIX

// log_link() links the name `autometric` to this program, which saves `run`
// the start of a shell. The other subcommands go on to the script.
bool is_the_shell_command(const std::string& name) {
  return ends_with("/" + name, "/autometric");
}

int run_script(const Words& arguments) {
  const std::string script = package_file("exec/autometric");
  if (script.empty()) {
    throw std::runtime_error(
        "a copy of this program cannot find its package: use log_link()");
  }
  throw std::runtime_error(describe_error(become_script(script, arguments)));
}

#endif

int run(int count, char** values) {
  if (count == 3 && std::string_view(values[1]) == os::forwarder_flag) {
    return os::forward_log(values[2]);
  }
#ifdef AUTOMETRIC_UNSUPPORTED
  const Words arguments(values + 1, values + count);
#else
  Words arguments = start_up(count, values);
#ifdef AUTOMETRIC_POSIX
  if (count > 0 && is_the_shell_command(values[0])) {
    if (arguments.empty() || arguments[0] != "run")
      return run_script(arguments);
    arguments.erase(arguments.begin());
  }
#endif
#ifdef AUTOMETRIC_LINUX
  // From the script: see autometric.sh.
  if (arguments.size() >= 2 && arguments[0] == "--environment-of") {
    take_environment_of(
        static_cast<os::Pid>(std::strtol(arguments[1].c_str(), nullptr, 10)));
    arguments.erase(arguments.begin(), arguments.begin() + 2);
  }
#endif
  if (arguments == Words{"--controlled"}) return record_for_r();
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
    return print_error(error.what() + std::string(" (see --help)"),
                       status_usage);
  } catch (const std::exception& error) {
    return print_error(error.what(), status_runner_failed);
  }
}
