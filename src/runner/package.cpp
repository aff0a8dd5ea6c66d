#include "runner/package.h"

#ifndef AUTOMETRIC_UNSUPPORTED

#include "os/runner/host.h"
#include "os/self.h"
#include "runner/text.h"

namespace autometric::runner {

// The runner is bin/autometric-run.
std::string package_file(const std::string& name) {
  std::string path = own_executable();
  for (int level = 0; level < 2; ++level) {
    const std::size_t end = path.find_last_of("/\\");
    if (end == std::string::npos) return "";
    path.resize(end);
  }
  path += "/" + name;
  return path_kind(path) == PathKind::file ? path : "";
}

void set_auto_variables(const Settings& settings, const std::string& run) {
  set_variable("AUTOMETRIC_AUTO", absolute_path(settings.auto_folder));
  set_variable("AUTOMETRIC_PARENT", run);
  if (!settings.interval_text.empty()) {
    set_variable("AUTOMETRIC_SECONDS", settings.interval_text);
  }
  // R runs the file that R_TESTS names as it starts, even under --vanilla. Ours
  // goes on to the one that was named before.
  const std::string startup_name = "auto/startup.R";
  const std::string startup = package_file(startup_name);
  if (startup.empty()) return;
  const std::string earlier = os::environment("R_TESTS");
  if (!earlier.empty() && !ends_with(earlier, startup_name)) {
    set_variable("AUTOMETRIC_R_TESTS", earlier);
  }
  set_variable("R_TESTS", startup);
}

}  // namespace autometric::runner

#endif
