#include "os/node.h"

#ifdef AUTOMETRIC_UNSUPPORTED

namespace autometric::os {

struct Node::State {};
Node::Node(const std::string& /*root*/, const std::string& /*interface_name*/) {
}
Node::~Node() = default;
NodeReading Node::read() { return {}; }
std::size_t Node::read(Devices /*kind*/, DeviceReading* /*found*/,
                       std::size_t /*capacity*/) {
  return 0;
}

Metric fullness(const char* /*folder*/) { return std::nullopt; }

struct UserProcesses::State {};
UserProcesses::UserProcesses(const std::string& /*root*/,
                             const std::string& /*user_name*/) {}
UserProcesses::~UserProcesses() = default;
bool UserProcesses::begin() { return false; }
UserProcesses::Step UserProcesses::next(UserProcess& /*process*/) {
  return Step::done;
}

}  // namespace autometric::os

#endif
