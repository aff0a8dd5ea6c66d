// Windows keeps no load average, and counts no waits for I/O or memory.
#include "os/platform.h"

#ifdef AUTOMETRIC_WINDOWS

#include "os/windows/api.h"

// <iphlpapi.h> declares its 64-bit tables only after these two.
#include <winsock2.h>
#include <ws2ipdef.h>

#include <iphlpapi.h>
#include <winioctl.h>

#include <array>
#include <stdexcept>
#include <vector>

#include "os/node.h"

namespace autometric::os {
// Named, since State has members of these types.
inline namespace detail {

using windows::OwnedHandle;
using windows::units;

// Kernel time includes idle time.
void read_cpu(NodeReading& reading) {
  FILETIME idle, kernel, user;
  if (!GetSystemTimes(&idle, &kernel, &user)) return;
  reading.idle_us = units(idle) / 10;
  reading.busy_us = (units(kernel) + units(user) - units(idle)) / 10;
}

void read_memory(NodeReading& reading) {
  MEMORYSTATUSEX memory{};
  memory.dwLength = sizeof memory;
  if (!GlobalMemoryStatusEx(&memory)) return;
  reading.memory_available_bytes = memory.ullAvailPhys;
  reading.memory_used_bytes = memory.ullTotalPhys - memory.ullAvailPhys;
}

BOOL WINAPI add_page_file(void* pages, ENUM_PAGE_FILE_INFORMATION* file,
                          const wchar_t* /*name*/) {
  *static_cast<std::int64_t*>(pages) += file->TotalInUse;
  return TRUE;
}

void read_threads_and_swap(NodeReading& reading) {
  PERFORMANCE_INFORMATION system{};
  if (!GetPerformanceInfo(&system, sizeof system)) return;
  reading.tasks = system.ThreadCount;
  std::int64_t pages = 0;
  if (EnumPageFilesW(add_page_file, &pages)) {
    reading.swap_used_bytes = pages * system.PageSize;
  }
}

// Asking for no access needs no privilege. The handle is not kept, since it
// would stop a disk from being ejected.
std::optional<DISK_PERFORMANCE> read_disk(const std::wstring& path) {
  const OwnedHandle disk(CreateFileW(path.c_str(), 0,
                                     FILE_SHARE_READ | FILE_SHARE_WRITE,
                                     nullptr, OPEN_EXISTING, 0, nullptr));
  DISK_PERFORMANCE counters{};
  DWORD size = 0;
  if (!disk || !DeviceIoControl(disk.get(), IOCTL_DISK_PERFORMANCE, nullptr, 0,
                                &counters, sizeof counters, &size, nullptr)) {
    return std::nullopt;
  }
  return counters;
}

std::size_t read_disks(const std::vector<std::wstring>& paths,
                       DeviceReading* found, std::size_t capacity) {
  std::size_t count = 0;
  for (std::size_t at = 0; at < paths.size() && count < capacity; ++at) {
    const auto disk = read_disk(paths[at]);
    if (!disk) continue;
    found[count++] = {
        at, disk->BytesRead.QuadPart, disk->BytesWritten.QuadPart,
        (disk->QueryTime.QuadPart - disk->IdleTime.QuadPart) / 10};
  }
  return count;
}

// Each filter on an adapter has a row that repeats the adapter's traffic.
bool is_wanted(const MIB_IF_ROW2& row, const std::wstring& name) {
  if (!name.empty()) return name == row.Alias;
  return row.Type != IF_TYPE_SOFTWARE_LOOPBACK &&
         !row.InterfaceAndOperStatusFlags.FilterInterface;
}

std::size_t read_interfaces(const std::wstring& name, DeviceReading* found,
                            std::size_t capacity) {
  MIB_IF_TABLE2* table = nullptr;
  if (GetIfTable2(&table) != NO_ERROR) return 0;
  const MIB_IF_ROW2* rows = table->Table;
  std::size_t count = 0;
  for (ULONG at = 0; at < table->NumEntries && count < capacity; ++at) {
    if (!is_wanted(rows[at], name)) continue;
    found[count++] = {rows[at].InterfaceLuid.Value, rows[at].InOctets,
                      rows[at].OutOctets, std::nullopt};
  }
  FreeMibTable(table);
  return count;
}

struct Account {
  alignas(SID) std::array<BYTE, SECURITY_MAX_SID_SIZE> sid{};
};

std::optional<Account> owner_of(HANDLE process) {
  HANDLE opened = nullptr;
  if (!OpenProcessToken(process, TOKEN_QUERY, &opened)) return std::nullopt;
  const OwnedHandle token(opened);
  struct {
    TOKEN_USER head;
    Account tail;
  } user{};
  DWORD size = 0;
  Account owner;
  if (!GetTokenInformation(opened, TokenUser, &user, sizeof user, &size) ||
      !CopySid(owner.sid.size(), owner.sid.data(), user.head.User.Sid)) {
    return std::nullopt;
  }
  return owner;
}

Account account_named(const std::string& user_name) {
  Account account;
  DWORD size = account.sid.size();
  std::array<wchar_t, 256> domain{};
  DWORD domain_size = domain.size();
  SID_NAME_USE use{};
  if (!LookupAccountNameW(nullptr, windows::widen(user_name).c_str(),
                          account.sid.data(), &size, domain.data(),
                          &domain_size, &use)) {
    throw std::runtime_error("There is no user \"" + user_name + "\".");
  }
  return account;
}

}  // namespace detail

struct Node::State {
  std::wstring interface_name;
  std::vector<std::wstring> disks;
};

Node::Node(const std::string& /*root*/, const std::string& interface_name)
    : state_(std::make_unique<State>()) {
  state_->interface_name = windows::widen(interface_name);
  DeviceReading named;
  if (!interface_name.empty() &&
      read_interfaces(state_->interface_name, &named, 1) == 0) {
    throw std::runtime_error("There is no network interface \"" +
                             interface_name + "\".");
  }
  for (int number = 0; number < 64; ++number) {
    std::wstring path = L"\\\\.\\PhysicalDrive" + std::to_wstring(number);
    if (read_disk(path)) state_->disks.push_back(std::move(path));
  }
}

Node::~Node() = default;

NodeReading Node::read() {
  NodeReading reading;
  read_cpu(reading);
  read_memory(reading);
  read_threads_and_swap(reading);
  return reading;
}

std::size_t Node::read(Devices kind, DeviceReading* found,
                       std::size_t capacity) {
  if (kind == Devices::disks) return read_disks(state_->disks, found, capacity);
  if (kind != Devices::interfaces) return 0;
  return read_interfaces(state_->interface_name, found, capacity);
}

Metric fullness(const char* folder) {
  std::array<wchar_t, 4096> path{};
  ULARGE_INTEGER available{};
  ULARGE_INTEGER total{};
  if (MultiByteToWideChar(CP_UTF8, 0, folder, -1, path.data(), path.size()) ==
          0 ||
      !GetDiskFreeSpaceExW(path.data(), &available, &total, nullptr) ||
      total.QuadPart == 0 || available.QuadPart > total.QuadPart) {
    return std::nullopt;
  }
  const double used = total.QuadPart - available.QuadPart;
  return static_cast<std::int64_t>(used * 10'000 / total.QuadPart);
}

struct UserProcesses::State {
  std::optional<Account> user;
  std::array<DWORD, 16'384> pids{};
  std::size_t count = 0;
  std::size_t next = 0;
};

UserProcesses::UserProcesses(const std::string& /*root*/,
                             const std::string& user_name)
    : state_(std::make_unique<State>()) {
  state_->user = user_name.empty() ? owner_of(GetCurrentProcess())
                                   : account_named(user_name);
}

UserProcesses::~UserProcesses() = default;

bool UserProcesses::begin() {
  DWORD bytes = 0;
  const bool listed =
      state_->user &&
      EnumProcesses(state_->pids.data(), sizeof state_->pids, &bytes);
  state_->count = listed ? bytes / sizeof(DWORD) : 0;
  state_->next = 0;
  return listed;
}

UserProcesses::Step UserProcesses::next(UserProcess& process) {
  if (state_->next == state_->count) return Step::done;
  const auto pid = static_cast<Pid>(state_->pids[state_->next++]);
  const OwnedHandle handle = windows::open_process(pid);
  if (!handle || windows::has_exited(handle.get())) return Step::skipped;
  const auto owner = owner_of(handle.get());
  const auto times = windows::times_of(handle.get());
  if (!owner || !times || !state_->user || owner->sid != state_->user->sid) {
    return Step::skipped;
  }
  const IoCounters traffic = windows::io_counters_of(handle.get());
  process = {};
  process.pid = pid;
  process.start = times->created;
  process.resident_bytes = windows::memory_of(handle.get()).resident_bytes;
  process.cpu_us = times->cpu_ns / 1000;
  process.read_bytes = traffic.read_bytes;
  process.write_bytes = traffic.write_bytes;
  return Step::found;
}

}  // namespace autometric::os

#endif
