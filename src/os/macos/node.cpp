#include "os/platform.h"

#ifdef AUTOMETRIC_MACOS

#include <mach/mach.h>
#include <net/if.h>
#include <pwd.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/sysctl.h>
#include <unistd.h>

#include <cmath>
#include <cstdlib>
#include <stdexcept>
#include <vector>

#include "os/macos/api.h"
#include "os/node.h"

namespace autometric::os {
namespace {

static_assert(CPU_STATE_USER == 0 && CPU_STATE_SYSTEM == 1 &&
              CPU_STATE_IDLE == 2 && CPU_STATE_NICE == 3);

// host_statistics() would give the totals, but from a cache when programs ask
// more than a few times a second.
void read_cpu(host_t host, NodeReading& reading) {
  natural_t cores = 0;
  processor_info_array_t info = nullptr;
  mach_msg_type_number_t integers = 0;
  if (host_processor_info(host, PROCESSOR_CPU_LOAD_INFO, &cores, &info,
                          &integers) != KERN_SUCCESS) {
    return;
  }
  macos::add_cpu(reinterpret_cast<processor_cpu_load_info_t>(info), cores,
                 reading);
  vm_deallocate(mach_task_self(), reinterpret_cast<vm_address_t>(info),
                integers * sizeof(integer_t));
}

void read_load(NodeReading& reading) {
  double load[3];
  if (getloadavg(load, 3) != 3) return;
  reading.load1_milli = std::llround(load[0] * 1000);
  reading.load5_milli = std::llround(load[1] * 1000);
  reading.load15_milli = std::llround(load[2] * 1000);
}

void read_memory(host_t host, Metric total_bytes, NodeReading& reading) {
  vm_statistics64_data_t pages{};
  mach_msg_type_number_t integers = HOST_VM_INFO64_COUNT;
  if (host_statistics64(host, HOST_VM_INFO64,
                        reinterpret_cast<host_info64_t>(&pages),
                        &integers) == KERN_SUCCESS) {
    macos::add_memory(pages, vm_kernel_page_size, total_bytes, reading);
  }
  xsw_usage swap{};
  std::size_t size = sizeof swap;
  if (sysctlbyname("vm.swapusage", &swap, &size, nullptr, 0) == 0) {
    reading.swap_used_bytes = swap.xsu_used;
  }
}

// A row of the table net.link.generic.ifdata, as in <net/if_mib.h>, which not
// every tool chain ships. Only this table has true 64-bit counters: those of
// getifaddrs() and of the routing socket wrap at 4 GiB.
struct InterfaceRow {
  char name[IFNAMSIZ];
  unsigned listeners;
  unsigned flags;
  unsigned send_queue[3];
  unsigned filler[4];
  if_data64 data;
};
static_assert(sizeof(InterfaceRow) == 180);

// The row of an interface that has been removed is all zeros.
bool read_interface(int index, InterfaceRow& row) {
  constexpr int generic = 0;
  constexpr int table = 2;
  constexpr int general = 1;
  int name[] = {CTL_NET, PF_LINK, generic, table, index, general};
  std::size_t size = sizeof row;
  return sysctl(name, 6, &row, &size, nullptr, 0) == 0 && size == sizeof row &&
         row.name[0] != '\0';
}

uid_t user_id(const std::string& user_name) {
  if (user_name.empty()) return geteuid();
  passwd entry{};
  passwd* found = nullptr;
  std::vector<char> strings(16'384);
  getpwnam_r(user_name.c_str(), &entry, strings.data(), strings.size(), &found);
  if (found == nullptr) {
    throw std::runtime_error("There is no user \"" + user_name + "\".");
  }
  return entry.pw_uid;
}

}  // namespace

struct Node::State {
  std::string interface_name;
  Metric total_bytes = macos::setting("hw.memsize");
};

Node::Node(const std::string& /*root*/, const std::string& interface_name)
    : state_(std::make_unique<State>()) {
  if (!interface_name.empty() && if_nametoindex(interface_name.c_str()) == 0) {
    throw std::runtime_error("There is no network interface \"" +
                             interface_name + "\".");
  }
  state_->interface_name = interface_name;
}

Node::~Node() = default;

// The port is not kept, since a fork does not inherit it.
NodeReading Node::read() {
  NodeReading reading;
  const host_t host = mach_host_self();
  read_cpu(host, reading);
  read_load(reading);
  read_memory(host, state_->total_bytes, reading);
  mach_port_deallocate(mach_task_self(), host);
  return reading;
}

// The counters of disks are behind IOKit, which is not safe to use in a fork.
std::size_t Node::read(Devices kind, DeviceReading* found,
                       std::size_t capacity) {
  if (kind != Devices::interfaces) return 0;
  const std::string& wanted = state_->interface_name;
  const std::int64_t last =
      macos::setting("net.link.generic.system.ifcount").value_or(0);
  std::size_t count = 0;
  for (int index = 1; index <= last && count < capacity; ++index) {
    InterfaceRow row{};
    if (!read_interface(index, row)) continue;
    if (wanted.empty() ? (row.flags & IFF_LOOPBACK) != 0 : wanted != row.name) {
      continue;
    }
    found[count++] = {static_cast<std::uint64_t>(index), row.data.ifi_ibytes,
                      row.data.ifi_obytes, std::nullopt};
  }
  return count;
}

// statvfs() counts blocks in 32 bits here.
Metric fullness(const char* folder) {
  struct statfs volume {};
  if (statfs(folder, &volume) != 0) return std::nullopt;
  return macos::fullness_of(volume);
}

struct UserProcesses::State {
  uid_t user = 0;
  std::vector<Pid> pids;
  std::size_t count = 0;
  std::size_t next = 0;
};

UserProcesses::UserProcesses(const std::string& /*root*/,
                             const std::string& user_name)
    : state_(std::make_unique<State>()) {
  state_->user = user_id(user_name);
  state_->pids.resize(macos::setting("kern.maxproc").value_or(16'384));
}

UserProcesses::~UserProcesses() = default;

// Another user's processes can be listed but not read, which would pass for an
// idle user.
bool UserProcesses::begin() {
  state_->count = state_->next = 0;
  if (geteuid() != 0 && geteuid() != state_->user) return false;
  state_->count = macos::list_pids(PROC_UID_ONLY, state_->user,
                                   state_->pids.data(), state_->pids.size());
  return true;
}

UserProcesses::Step UserProcesses::next(UserProcess& process) {
  if (state_->next == state_->count) return Step::done;
  const Pid pid = state_->pids[state_->next++];
  const auto usage = macos::usage(pid);
  if (!usage || usage->ri_proc_exit_abstime != 0) return Step::skipped;
  process = {};
  process.pid = pid;
  process.start = static_cast<std::int64_t>(usage->ri_proc_start_abstime);
  process.resident_bytes = usage->ri_phys_footprint;
  process.cpu_us = macos::own_cpu_ns(*usage, macos::timebase()) / 1000;
  process.read_bytes = usage->ri_diskio_bytesread;
  process.write_bytes = usage->ri_diskio_byteswritten;
  return Step::found;
}

}  // namespace autometric::os

#endif
