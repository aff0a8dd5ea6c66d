#include "os/node.h"

#ifdef AUTOMETRIC_LINUX

#include <sys/statvfs.h>

#include <algorithm>
#include <array>

#include "os/linux/files.h"
#include "os/linux/node_devices.h"

namespace autometric::os {
namespace {

Metric plus(Metric a, Metric b) {
  std::int64_t total = 0;
  if (!a || !b || __builtin_add_overflow(*a, *b, &total)) return std::nullopt;
  return total;
}

Metric less(Metric whole, Metric part) {
  if (!whole || !part) return std::nullopt;
  return std::max<std::int64_t>(*whole - *part, 0);
}

// The first line: user, nice, system, idle, iowait, irq, softirq, steal. The
// guest columns after these are already part of user and nice.
void parse_cpu(std::string_view text, NodeReading& reading) {
  std::string_view line = take_until(text, '\n');
  if (take_word(line) != "cpu") return;
  std::array<Metric, 8> us;
  for (Metric& column : us) column = times(take_number(line), tick_ns() / 1000);
  Metric busy = plus(plus(us[0], us[1]), us[2]);
  for (const Metric& column : {us[5], us[6], us[7]}) {
    busy = plus(busy, column.value_or(0));
  }
  reading.busy_us = busy;
  reading.idle_us = us[3];
  reading.iowait_us = us[4];
}

// The kernel prints two decimals.
Metric take_load(std::string_view& text) {
  std::string_view word = take_word(text);
  const Metric whole = times(to_number(take_until(word, '.')), 1000);
  if (word.size() != 2) return std::nullopt;
  return plus(whole, times(to_number(word), 10));
}

// "0.52 0.58 0.59 2/467 12345"
void parse_load(std::string_view text, NodeReading& reading) {
  reading.load1_milli = take_load(text);
  reading.load5_milli = take_load(text);
  reading.load15_milli = take_load(text);
  std::string_view tasks = take_word(text);
  reading.runnable = times(to_number(take_until(tasks, '/')), 1);
  reading.tasks = times(to_number(tasks), 1);
}

void parse_memory(std::string_view text, NodeReading& reading) {
  const auto bytes = [&](std::string_view key) {
    return times(keyed_number(text, key), 1024);
  };
  Metric available = bytes("MemAvailable:");
  if (!available) {  // Before Linux 3.14.
    available =
        plus(bytes("MemFree:"), plus(bytes("Buffers:"), bytes("Cached:")));
  }
  reading.memory_available_bytes = available;
  reading.memory_used_bytes = less(bytes("MemTotal:"), available);
  reading.swap_used_bytes = less(bytes("SwapTotal:"), bytes("SwapFree:"));
}

void parse_swapping(std::string_view text, NodeReading& reading) {
  reading.swap_in_bytes = times(keyed_number(text, "pswpin"), page_bytes());
  reading.swap_out_bytes = times(keyed_number(text, "pswpout"), page_bytes());
}

// "some avg10=0.00 avg60=0.00 avg300=0.00 total=123", in microseconds.
Metric stalled_us(const KeptFile& pressure) {
  std::array<char, 256> buffer;
  std::string_view text = pressure.read(buffer).value_or("");
  std::string_view line = take_until(text, '\n');
  if (take_word(line) != "some") return std::nullopt;
  while (!line.empty()) {
    std::string_view word = take_word(line);
    if (take_until(word, '=') == "total") return times(to_number(word), 1);
  }
  return std::nullopt;
}

}  // namespace

struct Node::State {
  State(const std::string& root, const std::string& interface_name)
      : stat(Path(root) << "/proc/stat"),
        loadavg(Path(root) << "/proc/loadavg"),
        meminfo(Path(root) << "/proc/meminfo"),
        vmstat(Path(root) << "/proc/vmstat"),
        pressure_cpu(Path(root) << "/proc/pressure/cpu"),
        pressure_memory(Path(root) << "/proc/pressure/memory"),
        pressure_io(Path(root) << "/proc/pressure/io"),
        devices(root, interface_name) {}

  KeptFile stat, loadavg, meminfo, vmstat;
  KeptFile pressure_cpu, pressure_memory, pressure_io;
  NodeDevices devices;
  std::array<char, 8192> buffer;
};

Node::Node(const std::string& root, const std::string& interface_name)
    : state_(std::make_unique<State>(root, interface_name)) {}

Node::~Node() = default;

NodeReading Node::read() {
  State& state = *state_;
  NodeReading reading;
  // /proc/stat has a line for each core and can reach a megabyte.
  std::array<char, 512> start;
  parse_cpu(state.stat.read(start).value_or(""), reading);
  parse_load(state.loadavg.read(start).value_or(""), reading);
  parse_memory(state.meminfo.read(state.buffer).value_or(""), reading);
  parse_swapping(state.vmstat.read_all(state.buffer).value_or(""), reading);
  reading.stalled_cpu_us = stalled_us(state.pressure_cpu);
  reading.stalled_memory_us = stalled_us(state.pressure_memory);
  reading.stalled_io_us = stalled_us(state.pressure_io);
  return reading;
}

std::size_t Node::read(Devices kind, DeviceReading* found,
                       std::size_t capacity) {
  NodeDevices& devices = state_->devices;
  if (kind == Devices::disks) return devices.disks(found, capacity);
  if (kind == Devices::interfaces) return devices.interfaces(found, capacity);
  return devices.rdma_ports(found, capacity);
}

// As df has it: blocks reserved for root count neither as used nor as free.
Metric fullness(const char* folder) {
  struct statvfs space {};
  if (statvfs(folder, &space) != 0 || space.f_bfree > space.f_blocks) {
    return std::nullopt;
  }
  const auto used = static_cast<double>(space.f_blocks - space.f_bfree);
  const double usable = used + static_cast<double>(space.f_bavail);
  if (usable <= 0) return std::nullopt;
  return static_cast<std::int64_t>(10000 * used / usable);
}

}  // namespace autometric::os

#endif
