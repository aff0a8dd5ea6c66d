#include "os/linux/cgroup.h"

#include "os/platform.h"

#ifdef AUTOMETRIC_LINUX

#include "os/linux/files.h"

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

Hierarchy find_hierarchy(std::string_view controller, std::string_view groups,
                         std::string_view mounts) {
  Hierarchy hierarchy;
  const Text group = group_of(controller, groups, hierarchy.unified);
  while (group && !mounts.empty()) {
    std::string_view line = take_until(mounts, '\n');
    for (int skipped = 0; skipped < 3; ++skipped) take_word(line);
    const std::string root = unescape(take_word(line));
    const std::string point = unescape(take_word(line));
    while (!line.empty() && take_word(line) != "-") {
    }
    const std::string_view type = take_word(line);
    take_word(line);
    const bool holds =
        hierarchy.unified
            ? type == "cgroup2"
            : type == "cgroup" && lists(take_word(line), controller);
    Text rest = holds ? below(*group, root) : std::nullopt;
    if (!rest) continue;
    // A later mount may cover an earlier one, so the last one counts.
    hierarchy.folders = {point + std::string(*rest)};
    while (!rest->empty()) {
      rest = rest->substr(0, rest->rfind('/'));
      hierarchy.folders.push_back(point + std::string(*rest));
    }
  }
  return hierarchy;
}

}  // namespace autometric::os

#endif
