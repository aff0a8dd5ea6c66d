// The metrics of system records: the node, the user's processes, and GPUs.
#ifndef AUTOMETRIC_RECORDER_NODE_NODE_MONITOR_H
#define AUTOMETRIC_RECORDER_NODE_NODE_MONITOR_H

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "recorder/output/record_builder.h"
#include "recorder/run/options.h"

namespace autometric {

// A run makes one only if some group of metrics is chosen.
class NodeMonitor {
 public:
  // Takes the first reading, against which the first tick is measured. Throws
  // std::runtime_error for an interface or a user that does not exist.
  explicit NodeMonitor(const Options& options);
  ~NodeMonitor();
  NodeMonitor(const NodeMonitor&) = delete;
  NodeMonitor& operator=(const NodeMonitor&) = delete;

  // For the start record; empty without GPUs.
  std::string gpu_inventory() const;

  // On the sampling thread, at a tick, with the ids of the job's processes.
  // False if no system record is due.
  bool read(std::int64_t now_ns, const os::Pid* job, std::size_t job_size);

  // Adds the last reading's keyed fields. The log is locked meanwhile.
  void write(RecordBuilder& record) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace autometric

#endif
