#include "os/linux/cgroup.h"

#include "os/platform.h"

#ifdef AUTOMETRIC_LINUX

namespace autometric::os {
namespace {

bool lists(std::string_view names, std::string_view name) {
  while (!names.empty()) {
    if (take_until(names, ',') == name) return true;
  }
  return false;
}

// mountinfo writes blanks and backslashes in paths as three octal digits.
std::string unescape(std::string_view path) {
  std::string plain;
  for (std::size_t at = 0; at < path.size(); ++at) {
    if (path[at] == '\\' && at + 3 < path.size()) {
      plain += static_cast<char>((path[at + 1] & 7) << 6 |
                                 (path[at + 2] & 7) << 3 | (path[at + 3] & 7));
      at += 3;
    } else {
      plain += path[at];
    }
  }
  return plain;
}

// A hybrid host has a "0::" line although the controller is on version 1.
Text group_of(std::string_view controller, std::string_view groups,
              bool& unified) {
  Text group;
  while (!groups.empty()) {
    std::string_view line = take_until(groups, '\n');
    take_until(line, ':');
    const std::string_view controllers = take_until(line, ':');
    if (lists(controllers, controller)) {
      unified = false;
      return line;
    }
    if (controllers.empty() && !line.empty()) {
      unified = true;
      group = line;
    }
  }
  return group;
}

// The part of `group` below the root of a mount, which in a container is not /.
Text below(std::string_view group, std::string_view root) {
  if (root == "/") root = "";
  if (group == "/") group = "";
  if (group.substr(0, root.size()) != root) return std::nullopt;
  group.remove_prefix(root.size());
  if (!group.empty() && group.front() != '/') return std::nullopt;
  if (group.substr(0, 3) == "/..") return std::nullopt;
  return group;
}

}  // namespace

std::optional<CgroupMount> find_mount(std::string_view controller,
                                      std::string_view groups,
                                      std::string_view mounts) {
  std::optional<CgroupMount> found;
  bool unified = false;
  const Text group = group_of(controller, groups, unified);
  while (group && !mounts.empty()) {
    std::string_view line = take_until(mounts, '\n');
    for (int skipped = 0; skipped < 3; ++skipped) take_word(line);
    const std::string_view root = take_word(line);
    const std::string_view point = take_word(line);
    while (!line.empty() && take_word(line) != "-") {
    }
    const std::string_view type = take_word(line);
    take_word(line);
    const bool holds =
        unified ? type == "cgroup2"
                : type == "cgroup" && lists(take_word(line), controller);
    // A later mount may cover an earlier one, so the last one counts.
    if (holds && below(*group, unescape(root))) {
      found = CgroupMount{unified, unescape(point), unescape(root)};
    }
  }
  return found;
}

Text group_below(const CgroupMount& mount, std::string_view controller,
                 std::string_view groups) {
  bool unified = false;
  const Text group = group_of(controller, groups, unified);
  return group ? below(*group, mount.root) : std::nullopt;
}

}  // namespace autometric::os

#endif
