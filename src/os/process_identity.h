// What a process id is relative to: a host, its boot, and a pid namespace.
#ifndef AUTOMETRIC_OS_PROCESS_IDENTITY_H
#define AUTOMETRIC_OS_PROCESS_IDENTITY_H

#include <cstdint>
#include <string>
#include <vector>

#include "os/platform.h"

namespace autometric::os {

std::string host_name();

// Differs between hosts and between boots. Empty where the system has none.
std::string boot_id();

// A process in a container below the caller.
struct NestedProcess {
  Pid inner_pid = 0;  // As the process itself knows it.
  std::int64_t start_time = 0;
  Metric pid_namespace;  // Hidden for other users' processes.
};

#ifdef AUTOMETRIC_LINUX
Metric own_pid_namespace();
Metric uptime_ns();

// Whether no process of this host, in any container, is hidden from the caller.
bool sees_all_processes();
std::vector<NestedProcess> nested_processes();
#else
inline Metric own_pid_namespace() { return std::nullopt; }
inline Metric uptime_ns() { return std::nullopt; }
inline bool sees_all_processes() { return false; }
inline std::vector<NestedProcess> nested_processes() { return {}; }
#endif

}  // namespace autometric::os

#endif
