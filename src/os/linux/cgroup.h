// Finds the folders of a process's control groups.
#ifndef AUTOMETRIC_OS_LINUX_CGROUP_H
#define AUTOMETRIC_OS_LINUX_CGROUP_H

#include <string>
#include <string_view>

#include "os/linux/files.h"

namespace autometric::os {

// Where the groups of one controller are in the file system.
struct CgroupMount {
  bool unified = false;  // Version 2.
  std::string point;
  std::string root;  // The group at that point, which in a container is not /.
};

// From the text of /proc/PID/cgroup and /proc/self/mountinfo.
std::optional<CgroupMount> find_mount(std::string_view controller,
                                      std::string_view groups,
                                      std::string_view mounts);

// The path of the process's group below the mount point, such as "/job/step".
Text group_below(const CgroupMount& mount, std::string_view controller,
                 std::string_view groups);

// Calls `visit` for a group and then for each ancestor, the last being "".
template <typename Visit>
void for_each_ancestor(std::string_view group, Visit visit) {
  visit(group);
  while (!group.empty()) {
    group = group.substr(0, group.rfind('/'));
    visit(group);
  }
}

}  // namespace autometric::os

#endif
