// macOS has no groups that limit memory, and no affinity.
#include "os/platform.h"

#ifdef AUTOMETRIC_MACOS

#include <mach/mach.h>
#include <sys/resource.h>
#include <sys/sysctl.h>
#include <unistd.h>

#include <array>

#include "os/macos/api.h"
#include "os/process_identity.h"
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

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string boot_id() {
  std::array<char, 64> id{};
  std::size_t size = id.size() - 1;
  sysctlbyname("kern.bootsessionuuid", id.data(), &size, nullptr, 0);
  return id.data();
}

struct ResourceLimits::State {};

ResourceLimits::ResourceLimits(Pid pid, const std::string& /*root*/) {
  limits_.host = host_name();
  limits_.node_cores = macos::setting("hw.logicalcpu");
  limits_.node_memory_bytes = macos::setting("hw.memsize");
  if (limits_.node_cores) limits_.millicores = *limits_.node_cores * 1000;
  limits_.virtual_bytes = address_space_limit(pid);
}

ResourceLimits::~ResourceLimits() = default;

Metric ResourceLimits::group_memory_bytes() { return std::nullopt; }
Metric ResourceLimits::oom_kills() { return std::nullopt; }
Metric ResourceLimits::node_oom_kills() { return std::nullopt; }
void ResourceLimits::refresh() {}

Metric ResourceLimits::node_available_bytes() {
  const mach_port_t host = mach_host_self();
  vm_statistics64_data_t pages{};
  mach_msg_type_number_t count = HOST_VM_INFO64_COUNT;
  NodeReading reading;
  if (host_statistics64(host, HOST_VM_INFO64,
                        reinterpret_cast<host_info64_t>(&pages),
                        &count) == KERN_SUCCESS) {
    macos::add_memory(pages, static_cast<std::int64_t>(vm_kernel_page_size),
                      limits_.node_memory_bytes, reading);
  }
  mach_port_deallocate(mach_task_self(), host);
  return reading.memory_available_bytes;
}

}  // namespace autometric::os

#endif
