// Lists a Linux node's disks, network interfaces and RDMA ports.
#ifndef AUTOMETRIC_OS_LINUX_NODE_DEVICES_H
#define AUTOMETRIC_OS_LINUX_NODE_DEVICES_H

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

#include "os/linux/files.h"
#include "os/node.h"

namespace autometric::os {

// Arguments and results are those of Node.
class NodeDevices {
 public:
  NodeDevices(std::string root, std::string interface_name);

  std::size_t disks(DeviceReading* found, std::size_t capacity);
  std::size_t interfaces(DeviceReading* found, std::size_t capacity);
  std::size_t rdma_ports(DeviceReading* found, std::size_t capacity) const;

 private:
  void check_interface();
  bool is_hardware(std::string_view folder, std::string_view name) const;

  std::string root_;
  std::string interface_name_;
  KeptFile diskstats_;
  KeptFile net_dev_;
  std::array<char, 16384> buffer_;
};

}  // namespace autometric::os

#endif
