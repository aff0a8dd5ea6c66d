// macOS has no groups that limit memory, and no affinity.
#include "os/platform.h"

#ifdef AUTOMETRIC_MACOS

#include <sys/resource.h>
#include <unistd.h>

#include <array>

#include "os/macos/api.h"
#include "os/resource_limits.h"
#include "os/self.h"

namespace autometric::os {
namespace {

// Another process's limits cannot be read, but a child inherits ours.
Metric address_space_limit(Pid pid) {
  const auto info = macos::identity(pid);
  const bool child = info && static_cast<Pid>(info->pbi_ppid) == own_pid();
  rlimit limit{};
  if ((pid != own_pid() && !child) || getrlimit(RLIMIT_AS, &limit) != 0 ||
      limit.rlim_cur >= RLIM_INFINITY) {
    return std::nullopt;
  }
  return limit.rlim_cur;
}

}  // namespace

struct ResourceLimits::State {};

ResourceLimits::ResourceLimits(Pid pid, const std::string& /*root*/) {
  std::array<char, 256> host{};
  if (gethostname(host.data(), host.size() - 1) == 0) {
    limits_.host = host.data();
  }
  limits_.node_cores = macos::setting("hw.logicalcpu");
  limits_.node_memory_bytes = macos::setting("hw.memsize");
  if (limits_.node_cores) limits_.millicores = *limits_.node_cores * 1000;
  limits_.virtual_bytes = address_space_limit(pid);
}

ResourceLimits::~ResourceLimits() = default;

Metric ResourceLimits::group_memory_bytes() { return std::nullopt; }
Metric ResourceLimits::oom_kills() { return std::nullopt; }

}  // namespace autometric::os

#endif
