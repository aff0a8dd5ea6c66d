// NVIDIA GPUs, through the driver's management library (NVML), which is loaded
// at run time: nothing of NVIDIA's is needed to build or to run without one.
#ifndef AUTOMETRIC_OS_GPU_H
#define AUTOMETRIC_OS_GPU_H

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "os/platform.h"

namespace autometric::os {

// Text that the driver does not give is empty.
struct GpuModel {
  std::string name;
  std::string bus_id;
  std::string driver_version;
  Metric memory_bytes;
};

struct GpuReading {
  // Hundredths of a percent: the mean of the GPUs on which the job has a
  // process, or of all while it has none.
  Metric busy_hundredths;
  Metric job_bytes;
  Metric used_bytes;
};

// For one thread at a time. models(), read() and close() call the driver, which
// allocates and can take seconds.
class Gpus {
 public:
  // Loads the library, without waking the driver.
  Gpus();
  ~Gpus();
  Gpus(const Gpus&) = delete;
  Gpus& operator=(const Gpus&) = delete;

  bool installed() const { return state_ != nullptr; }

  GpuReading read(const Pid* job, std::size_t job_size);
  void close();

  // The GPUs that this process may use. After a read(), it does not block.
  std::vector<GpuModel> models();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace autometric::os

#endif
