// Finds the folders of a process's control groups.
#ifndef AUTOMETRIC_OS_LINUX_CGROUP_H
#define AUTOMETRIC_OS_LINUX_CGROUP_H

#include <string>
#include <string_view>
#include <vector>

namespace autometric::os {

struct Hierarchy {
  bool unified = false;              // Version 2.
  std::vector<std::string> folders;  // The process's group, then its ancestors.
};

// From the text of /proc/PID/cgroup and /proc/self/mountinfo. No folders if the
// controller is not mounted.
Hierarchy find_hierarchy(std::string_view controller, std::string_view groups,
                         std::string_view mounts);

}  // namespace autometric::os

#endif
