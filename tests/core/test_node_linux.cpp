#include "os/node.h"

#ifdef AUTOMETRIC_LINUX

#include <unistd.h>

#include <filesystem>
#include <stdexcept>
#include <string>
#include <vector>

#include "check.h"
#include "os/linux/files.h"

namespace {

using namespace autometric::os;
using check::Scratch;

void link_device(const Scratch& tree, const std::string& link,
                 const std::string& bus) {
  const std::filesystem::path path = tree.path(link);
  std::filesystem::create_directories(path.parent_path());
  std::filesystem::create_symlink("../devices/" + bus + "/x/y", path);
}

// The values are sectors read and written, and milliseconds busy.
std::string disk_line(const std::string& name, int value) {
  const std::string n = std::to_string(value);
  return "   8  0 " + name + " 1 0 " + n + " 0 1 0 " + n + "0 0 0 " + n +
         "00 0 0 0 0 0\n";
}

std::string net_line(const std::string& name, int value) {
  const std::string n = std::to_string(value);
  return "  " + name + ":" + n + " 1 0 0 0 0 0 0 " + n + "0 1 0 0 0 0 0 0\n";
}

const char* const net_headings =
    "Inter-|   Receive  |  Transmit\n face |bytes packets|bytes packets\n";

std::vector<DeviceReading> devices(const Scratch& tree, Devices kind,
                                   const std::string& interface_name = "") {
  std::vector<DeviceReading> found(4);
  Node node(tree.root(), interface_name);
  found.resize(node.read(kind, found.data(), found.size()));
  return found;
}

std::vector<UserProcess> processes(const Scratch& tree,
                                   const std::string& user = "") {
  UserProcesses sweep(tree.root(), user);
  std::vector<UserProcess> found;
  CHECK(sweep.begin());
  for (UserProcess process;;) {
    const UserProcesses::Step step = sweep.next(process);
    if (step == UserProcesses::Step::done) return found;
    if (step == UserProcesses::Step::found) found.push_back(process);
  }
}

template <typename Body>
std::string failure_of(Body body) {
  try {
    body();
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return "";
}

}  // namespace

TEST(node_reads_each_file) {
  const Scratch tree;
  tree.write("proc/stat", "cpu  1 2 4 800 16 32 64 128 1000 1000\ncpu0 1 1\n" +
                              std::string(2'000'000, '0'));
  tree.write("proc/loadavg", "0.05 12.50 300.00 3/467 12345\n");
  tree.write("proc/meminfo",
             "MemTotal: 1000 kB\nMemFree: 100 kB\nMemAvailable: 600 kB\n"
             "SwapCached: 1 kB\nSwapTotal: 50 kB\nSwapFree: 20 kB\n");
  tree.write("proc/vmstat", "pgpgin 9\npswpin 3\npswpout 4\n");
  tree.write("proc/pressure/io",
             "some avg10=0.00 avg60=0.10 avg300=0.00 total=77\n"
             "full avg10=0.00 avg60=0.00 avg300=0.00 total=55\n");
  const NodeReading now = Node(tree.root(), "").read();
  const std::int64_t tick_us = tick_ns() / 1000;
  CHECK(now.busy_us == 231 * tick_us);
  CHECK(now.idle_us == 800 * tick_us && now.iowait_us == 16 * tick_us);
  CHECK(now.load1_milli == 50 && now.load5_milli == 12500);
  CHECK(now.load15_milli == 300000 && now.runnable == 3 && now.tasks == 467);
  CHECK(now.memory_used_bytes == 400 * 1024);
  CHECK(now.memory_available_bytes == 600 * 1024);
  CHECK(now.swap_used_bytes == 30 * 1024);
  CHECK(now.swap_in_bytes == 3 * page_bytes());
  CHECK(now.swap_out_bytes == 4 * page_bytes());
  CHECK(now.stalled_io_us == 77 && !now.stalled_cpu_us);
}

TEST(node_estimates_available_memory_on_old_kernels) {
  const Scratch tree;
  tree.write("proc/meminfo",
             "MemTotal: 1000 kB\nMemFree: 100 kB\nBuffers: 20 kB\n"
             "Cached: 300 kB\n");
  CHECK(Node(tree.root(), "").read().memory_available_bytes == 420 * 1024);
}

TEST(node_leaves_absent_and_garbled_sources_missing) {
  const Scratch tree;
  tree.write("proc/stat", "cpu  x -2 99999999999999999999999\n");
  tree.write("proc/loadavg", "high\n");
  const NodeReading now = Node(tree.root(), "").read();
  CHECK(!now.busy_us && !now.idle_us && !now.load1_milli && !now.tasks);
  CHECK(!now.memory_used_bytes && !now.swap_in_bytes && !now.stalled_io_us);
  CHECK(devices(tree, Devices::disks).empty());
  CHECK(devices(tree, Devices::interfaces, "eth0").empty());
  CHECK(devices(tree, Devices::rdma_ports).empty());
}

TEST(node_counts_whole_disks_once) {
  const Scratch tree;
  std::string lines = disk_line("sda", 3) + disk_line("sda1", 3) +
                      "8 16 sr0 0 0 0 0 0 0 0 0 0 0 0\n" +
                      std::string(100'000, 'x') + "\n";
  for (int i = 0; i < 5000; ++i) {
    lines += disk_line("dm-" + std::to_string(i), 3);
  }
  tree.write("proc/diskstats", lines + disk_line("cciss/c0d0", 5));
  for (const char* name : {"sda", "sr0", "cciss!c0d0"}) {
    link_device(tree, std::string("sys/block/") + name, "pci0000:00");
  }
  link_device(tree, "sys/block/dm-0", "virtual");
  const auto disks = devices(tree, Devices::disks);
  CHECK(disks.size() == 2 && disks[0].id != disks[1].id);
  CHECK(disks[0].in_bytes == 3 * 512 && disks[0].out_bytes == 30 * 512);
  CHECK(disks[0].busy_us == 300'000 && disks[1].in_bytes == 5 * 512);
}

TEST(node_counts_network_traffic_once) {
  const Scratch tree;
  tree.write("proc/net/dev", net_headings + net_line("lo", 1) +
                                 net_line("bond0", 2) + net_line("eth0", 3) +
                                 net_line("eth0.7", 4));
  link_device(tree, "sys/class/net/bond0", "virtual");
  CHECK(devices(tree, Devices::interfaces).size() == 3);  // As in a container.

  link_device(tree, "sys/class/net/eth0", "pci0000:00");
  auto found = devices(tree, Devices::interfaces);
  CHECK(found.size() == 1 && found[0].in_bytes == 3 &&
        found[0].out_bytes == 30);
  found = devices(tree, Devices::interfaces, "lo");
  CHECK(found.size() == 1 && found[0].in_bytes == 1);
  CHECK(failure_of([&] { devices(tree, Devices::interfaces, "eth"); }) ==
        "There is no network interface \"eth\". "
        "This node has: lo, bond0, eth0, eth0.7.");
}

TEST(node_stores_no_more_devices_than_fit) {
  const Scratch tree;
  std::string disks;
  std::string interfaces;
  for (int i = 0; i < 9; ++i) {
    const std::string name = "d" + std::to_string(i);
    disks += disk_line(name, 1);
    interfaces += net_line(name, 1);
    link_device(tree, "sys/block/" + name, "pci0000:00");
    tree.write("sys/class/infiniband/" + name + "/ports/1/state", "4\n");
  }
  tree.write("proc/diskstats", disks);
  tree.write("proc/net/dev", interfaces);
  CHECK(devices(tree, Devices::disks).size() == 4);
  CHECK(devices(tree, Devices::interfaces).size() == 4);
  CHECK(devices(tree, Devices::rdma_ports).size() == 4);
}

TEST(node_reads_rdma_counters_as_words) {
  const Scratch tree;
  const std::string counters = "sys/class/infiniband/mlx5_0/ports/1/counters/";
  tree.write(counters + "port_rcv_data", "5000000000\n");
  tree.write(counters + "port_xmit_data", "4294967295\n");
  const auto ports = devices(tree, Devices::rdma_ports);
  CHECK(ports.size() == 1 && ports[0].in_bytes == 20'000'000'000);
  CHECK(!ports[0].out_bytes);  // Saturated.
}

TEST(node_fullness_is_missing_without_a_file_system) {
  const Scratch tree;
  const std::int64_t full = fullness(tree.root().c_str()).value_or(-1);
  CHECK(full >= 0 && full <= 10000);
  CHECK(!fullness(tree.path("absent").c_str()));
  CHECK(!fullness("/proc"));
}

TEST(node_lists_one_users_processes) {
  const Scratch tree;
  tree.write("proc/42/stat",
             "42 (a) b) S 7 1 1 0 -1 0 0 0 0 0 1 2 4 8 20 0 1 0 900 4096 6\n");
  tree.write("proc/42/io",
             "rchar: 1\nread_bytes: 512\nwrite_bytes: 1024\n"
             "cancelled_write_bytes: 3\n");
  tree.write("proc/42/status", "Name: a\nVmSwap:\t 2 kB\n");
  tree.write("proc/43/stat", "");  // It has just exited.
  tree.write("proc/self/stat", tree.read("proc/42/stat"));
  const auto found = processes(tree);
  CHECK(found.size() == 1);
  const UserProcess& one = found[0];
  CHECK(one.pid == 42 && one.reaper == 7 && one.start == 900);
  CHECK(one.cpu_us == 15 * tick_ns() / 1000);
  CHECK(one.resident_bytes == 6 * page_bytes() && one.swap_bytes == 2048);
  CHECK(one.read_bytes == 512 && one.write_bytes == 1024);

  CHECK(processes(tree, std::to_string(geteuid())).size() == 1);
  CHECK(processes(tree, std::to_string(geteuid() + 1)).empty());
  CHECK(failure_of([&] { processes(tree, "no such user"); }) ==
        "There is no user \"no such user\".");
}

#endif
