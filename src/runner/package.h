// The R package in whose folder the runner is installed.
#ifndef AUTOMETRIC_RUNNER_PACKAGE_H
#define AUTOMETRIC_RUNNER_PACKAGE_H

#include <string>

#include "runner/settings.h"

namespace autometric::runner {

// A file of the package, such as "exec/autometric"; empty if it is not there.
std::string package_file(const std::string& name);

// Makes every R process below this one log to the folder of --auto, as
// log_auto() does, and name `run` as its parent.
void set_auto_variables(const Settings& settings, const std::string& run);

}  // namespace autometric::runner

#endif
