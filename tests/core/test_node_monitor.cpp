#include "recorder/node/node_monitor.h"

#ifdef AUTOMETRIC_LINUX

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <iterator>
#include <string>

#include "check.h"
#include "os/self.h"

namespace {

using namespace autometric;
using check::Scratch;

Options options_for(const Scratch& tree) {
  Options options;
  options.root = tree.root();
  options.path = tree.path("test.log");
  options.metrics.system = true;
  return options;
}

// Ticks until a record holds `text`, and gives that record.
std::string record_with(NodeMonitor& monitor, const std::string& text) {
  std::string line;
  CHECK(check::eventually([&] {
    if (!monitor.read(os::steady_ns(), nullptr, 0)) return false;
    RecordBuilder record;
    monitor.write(record);
    line = record.finish();
    return line.find(text) != std::string::npos;
  }));
  return line;
}

std::ptrdiff_t entries(const char* folder) {
  return std::distance(std::filesystem::directory_iterator(folder), {});
}

}  // namespace

TEST(node_monitor_writes_totals_since_its_first_reading) {
  const Scratch tree;
  tree.write("proc/net/dev", "eth0: 1024 0 0 0 0 0 0 0 2048\n");
  NodeMonitor monitor(options_for(tree));
  record_with(monitor, "|net_in=0|net_out=0|elapsed=");
  tree.write("proc/net/dev", "eth0: 4096 0 0 0 0 0 0 0 9216\n");
  const std::string line = record_with(monitor, "|net_in=3|net_out=7|");
  CHECK(line.find("busy") == std::string::npos);
  CHECK(line.find("user_") == std::string::npos);
  record_with(monitor, "|log_full=");
}

TEST(node_monitor_skips_ticks_that_come_too_soon) {
  const Scratch tree;
  NodeMonitor monitor(options_for(tree));
  record_with(monitor, "|log_full=");
  const std::int64_t later_ns = os::steady_ns() + 1'000'000'000;
  int records = 0;
  for (std::int64_t tick = 0; tick < 100; ++tick) {
    records += monitor.read(later_ns + tick * 10'000'000, nullptr, 0) ? 1 : 0;
  }
  CHECK(records >= 1 && records <= 12);
}

TEST(node_monitor_goes_on_without_a_source_that_hangs) {
  const Scratch tree;
  const std::string port = "sys/class/infiniband/a/ports/1/counters/";
  tree.write(port + "port_xmit_data", "1\n");
  tree.write("proc/loadavg", "1.00 1.00 1.00 1/1 1\n");
  // Opening a FIFO blocks until it has a writer.
  const std::string fifo = tree.path(port + "port_rcv_data");
  CHECK(mkfifo(fifo.c_str(), 0600) == 0);
  const std::ptrdiff_t descriptors = entries("/proc/self/fd");
  {
    NodeMonitor monitor(options_for(tree));
    CHECK(record_with(monitor, "|log_full=").find("load") == std::string::npos);
  }
  // Once released, the thread that was left behind clears up.
  CHECK(entries("/proc/self/fd") > descriptors);
  const int writer = open(fifo.c_str(), O_RDWR);
  CHECK(check::eventually(
      [&] { return entries("/proc/self/fd") <= descriptors + 1; }));
  close(writer);
}

TEST(node_monitor_sees_this_process_on_the_real_node) {
  Options options;
  options.metrics.user = true;
  NodeMonitor monitor(options);
  const std::string line = record_with(monitor, "|user_elapsed=");
  CHECK(line.find("|user_processes=0|") == std::string::npos);
  CHECK(line.find("|user_resident=") != std::string::npos);
  CHECK(monitor.gpu_inventory().empty());
}

#endif
