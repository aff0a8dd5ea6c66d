#include "os/linux/node_devices.h"

#ifdef AUTOMETRIC_LINUX

#include <unistd.h>

#include <cstring>
#include <functional>
#include <stdexcept>
#include <utility>

namespace autometric::os {
namespace {

// Visits each line of a file of any length. Of a line that overfills the
// buffer, only the tail is seen.
template <typename Buffer, typename Visit>
void each_line(const KeptFile& file, Buffer& buffer, Visit visit) {
  std::size_t kept = 0;
  for (std::size_t offset = 0; file.is_open();) {
    const ssize_t count =
        file.read_at(buffer.data() + kept, buffer.size() - kept, offset);
    if (count <= 0) return;
    offset += static_cast<std::size_t>(count);
    std::string_view text(buffer.data(),
                          kept + static_cast<std::size_t>(count));
    while (text.find('\n') != std::string_view::npos) {
      visit(take_until(text, '\n'));
    }
    kept = text.size() < buffer.size() ? text.size() : 0;
    std::memmove(buffer.data(), text.data(), kept);
  }
}

template <std::size_t Count>
std::array<Metric, Count> take_numbers(std::string_view& text) {
  std::array<Metric, Count> numbers;
  for (Metric& number : numbers) number = times(take_number(text), 1);
  return numbers;
}

std::uint64_t id_of(std::string_view name) {
  return std::hash<std::string_view>()(name);
}

// "  eth0: 611746909 14938 ...": a large count touches the colon. The two lines
// of headings have none, and give no name.
std::string_view take_interface(std::string_view& line) {
  if (line.find(':') == std::string_view::npos) return {};
  std::string_view name = take_until(line, ':');
  return take_word(name);
}

// The counters are of 4-byte words. Old adapters stop at 32 bits.
Metric rdma_bytes(Path port, std::string_view counter) {
  constexpr std::int64_t saturated = 0xFFFFFFFF;
  const Metric words = File(port << "/counters/" << counter).read_number();
  return words == saturated ? std::nullopt : times(words, 4);
}

}  // namespace

NodeDevices::NodeDevices(std::string root, std::string interface_name)
    : root_(std::move(root)),
      interface_name_(std::move(interface_name)),
      diskstats_(Path(root_) << "/proc/diskstats"),
      net_dev_(Path(root_) << "/proc/net/dev") {
  if (!interface_name_.empty()) check_interface();
}

void NodeDevices::check_interface() {
  constexpr std::size_t longest_list = 200;
  bool exists = false;
  std::string names;
  each_line(net_dev_, buffer_, [&](std::string_view line) {
    const std::string_view name = take_interface(line);
    exists = exists || name == interface_name_;
    if (name.empty() || names.size() > longest_list) return;
    names.append(names.empty() ? "" : ", ").append(name);
    if (names.size() > longest_list) names += ", ...";
  });
  if (exists || names.empty()) return;
  throw std::runtime_error("There is no network interface \"" +
                           interface_name_ + "\". This node has: " + names +
                           ".");
}

// sysfs links a device to its place in the tree. Those that pass traffic on to
// others are under "virtual": device-mapper, RAID, loop and multipath disks,
// and bonds, bridges, VLANs and tunnels. A partition has no link in /sys/block.
bool NodeDevices::is_hardware(std::string_view folder,
                              std::string_view name) const {
  Path link(root_);
  link << folder;
  for (char c : name) {
    if (c == '/') c = '!';  // As in cciss/c0d0.
    link << std::string_view(&c, 1);
  }
  std::array<char, 512> target;
  const ssize_t size = readlink(link.c_str(), target.data(), target.size());
  return size > 0 &&
         std::string_view(target.data(), static_cast<std::size_t>(size))
                 .find("/virtual/") == std::string_view::npos;
}

std::size_t NodeDevices::disks(DeviceReading* found, std::size_t capacity) {
  constexpr std::int64_t sector_bytes = 512;  // Whatever the disk's own size.
  enum {
    reads,
    sectors_read = 2,
    writes = 4,
    sectors_written = 6,
    busy_ms = 9
  };
  std::size_t count = 0;
  each_line(diskstats_, buffer_, [&](std::string_view line) {
    take_numbers<2>(line);  // The major and minor numbers.
    const std::string_view name = take_word(line);
    const auto column = take_numbers<busy_ms + 1>(line);
    // An empty drive or an unused path would only dilute the mean.
    const bool unused = column[reads] == 0 && column[writes] == 0;
    if (count == capacity || !column[busy_ms] || unused ||
        !is_hardware("/sys/block/", name)) {
      return;
    }
    found[count++] = {id_of(name), times(column[sectors_read], sector_bytes),
                      times(column[sectors_written], sector_bytes),
                      times(column[busy_ms], 1000)};
  });
  return count;
}

std::size_t NodeDevices::interfaces(DeviceReading* found,
                                    std::size_t capacity) {
  enum { received, sent = 8 };
  std::size_t count = 0;
  // Virtual interfaces count only where there is no other, as in a container.
  bool hardware_only = false;
  each_line(net_dev_, buffer_, [&](std::string_view line) {
    const std::string_view name = take_interface(line);
    const bool all = interface_name_.empty();
    if (all ? name.empty() || name == "lo" : name != interface_name_) return;
    const bool hardware = all && is_hardware("/sys/class/net/", name);
    if (hardware_only && !hardware) return;
    if (hardware && !hardware_only) count = 0;
    hardware_only = hardware;
    const auto column = take_numbers<sent + 1>(line);
    if (count == capacity) return;
    found[count++] = {id_of(name), column[received], column[sent], {}};
  });
  return count;
}

std::size_t NodeDevices::rdma_ports(DeviceReading* found,
                                    std::size_t capacity) const {
  const Path adapters = Path(root_) << "/sys/class/infiniband/";
  std::size_t count = 0;
  Folder adapter_names(adapters);
  while (const Text adapter = adapter_names.next()) {
    const Path ports = Path(adapters) << *adapter << "/ports/";
    Folder port_names(ports);
    while (const Text name = port_names.next()) {
      if (count == capacity) return count;
      const Path port = Path(ports) << *name;
      found[count++] = {id_of(port.c_str()), rdma_bytes(port, "port_rcv_data"),
                        rdma_bytes(port, "port_xmit_data"), std::nullopt};
    }
  }
  return count;
}

}  // namespace autometric::os

#endif
