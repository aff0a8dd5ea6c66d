#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

#include "os/gpu.h"

#if defined(AUTOMETRIC_LINUX)
#include <dlfcn.h>

#include "os/posix/descriptor.h"
#elif defined(AUTOMETRIC_WINDOWS)
#include "os/windows/api.h"
#endif

namespace autometric::os {
// Named, since State has members of these types.
inline namespace detail {

// The library stays loaded: it may have threads of its own.
#if defined(AUTOMETRIC_LINUX)
void* load_library() { return dlopen("libnvidia-ml.so.1", RTLD_LAZY); }
void* find_symbol(void* library, const char* name) {
  return dlsym(library, name);
}
#elif defined(AUTOMETRIC_WINDOWS)
void* load_library() {
  return LoadLibraryExW(L"nvml.dll", nullptr, LOAD_LIBRARY_SEARCH_SYSTEM32);
}
void* find_symbol(void* library, const char* name) {
  return reinterpret_cast<void*>(
      GetProcAddress(static_cast<HMODULE>(library), name));
}
#else
void* load_library() { return nullptr; }
void* find_symbol(void* /*library*/, const char* /*name*/) { return nullptr; }
#endif

// The part of NVML's binary interface that is used here.
using Device = void*;
using Result = int;
constexpr Result success = 0;

struct Utilization {
  unsigned busy_percent;
  unsigned memory_percent;
};

struct DeviceMemory {
  std::uint64_t total_bytes;
  std::uint64_t free_bytes;
  std::uint64_t used_bytes;
};

struct PciPlace {
  std::array<char, 16> old_bus_id;
  std::array<unsigned, 5> numbers;
  std::array<char, 32> bus_id;
};

struct Client {
  unsigned pid;
  std::uint64_t used_bytes;  // All ones where the driver does not know.
  unsigned gpu_instance;
  unsigned compute_instance;
};

struct Nvml {
  Result (*init)();
  Result (*shutdown)();
  Result (*driver)(char*, unsigned);
  Result (*count)(unsigned*);
  Result (*device)(unsigned, Device*);
  Result (*name)(Device, char*, unsigned);
  Result (*pci)(Device, PciPlace*);
  Result (*memory)(Device, DeviceMemory*);
  Result (*utilization)(Device, Utilization*);
  Result (*clients)(Device, unsigned*, Client*);  // Null in old drivers.
};

template <typename Function>
bool bind_to(Function*& function, void* library, const char* name) {
  function = reinterpret_cast<Function*>(find_symbol(library, name));
  return function != nullptr;
}

bool load(Nvml& nvml) {
  void* const library = load_library();
  if (library == nullptr) return false;
  // Drivers 535.43 to 535.86 fill the list of _v3 with a larger structure.
  bind_to(nvml.clients, library, "nvmlDeviceGetComputeRunningProcesses_v2");
  return bind_to(nvml.init, library, "nvmlInit_v2") &&
         bind_to(nvml.shutdown, library, "nvmlShutdown") &&
         bind_to(nvml.driver, library, "nvmlSystemGetDriverVersion") &&
         bind_to(nvml.pci, library, "nvmlDeviceGetPciInfo_v3") &&
         bind_to(nvml.count, library, "nvmlDeviceGetCount_v2") &&
         bind_to(nvml.device, library, "nvmlDeviceGetHandleByIndex_v2") &&
         bind_to(nvml.name, library, "nvmlDeviceGetName") &&
         bind_to(nvml.memory, library, "nvmlDeviceGetMemoryInfo") &&
         bind_to(nvml.utilization, library, "nvmlDeviceGetUtilizationRates");
}

// Missing once any part is: a partial sum would pass for the whole.
void add_bytes(Metric& total, std::uint64_t bytes) {
  constexpr std::uint64_t petabyte = std::uint64_t{1} << 50;
  if (total && bytes < petabyte) {
    *total += static_cast<std::int64_t>(bytes);
  } else {
    total.reset();
  }
}

struct MeanPercent {
  std::int64_t sum = 0;
  std::int64_t count = 0;

  void add(unsigned percent) {
    sum += percent;
    ++count;
  }
  Metric hundredths() const {
    return count > 0 ? Metric(100 * sum / count) : std::nullopt;
  }
};

template <std::size_t Size>
std::string text_of(std::array<char, Size>& text) {
  text.back() = 0;
  return text.data();
}

GpuModel describe(const Nvml& nvml, Device device) {
  GpuModel model;
  std::array<char, 96> text{};
  if (nvml.name(device, text.data(), text.size()) == success) {
    model.name = text_of(text);
  }
  if (nvml.driver(text.data(), text.size()) == success) {
    model.driver_version = text_of(text);
  }
  PciPlace place{};
  if (nvml.pci(device, &place) == success) model.bus_id = text_of(place.bus_id);
  DeviceMemory memory{};
  if (nvml.memory(device, &memory) == success) {
    model.memory_bytes = 0;
    add_bytes(model.memory_bytes, memory.total_bytes);
  }
  return model;
}

// The library keeps descriptors of its own, and would go on to use and close
// them after the job had taken their numbers. One that is opened just before
// them shares their fate, and the library is then left alone for good.
#ifdef AUTOMETRIC_LINUX
class Canary {
 public:
  void place() { descriptor_.open_in_place("/dev/null"); }
  bool is_lost() const {
    static std::atomic<bool> was_lost{false};
    if (descriptor_.is_set() && descriptor_.number() < 0) was_lost = true;
    return was_lost;
  }
  void remove() { descriptor_.close(); }

 private:
  Descriptor descriptor_;
};
#else
struct Canary {
  void place() {}
  bool is_lost() const { return false; }
  void remove() {}
};
#endif

}  // namespace detail

struct Gpus::State {
  Nvml nvml{};
  Canary canary;
  bool tried = false;
  bool started = false;
  std::vector<Device> devices;
  std::vector<GpuModel> models;
  std::array<Client, 1024> clients{};

  void start();
  bool add_job_bytes(Device device, const Pid* job, std::size_t job_size,
                     Metric& bytes);
};

void Gpus::State::start() {
  constexpr unsigned most_devices = 256;
  if (tried || canary.is_lost()) return;
  tried = true;
  canary.place();
  started = nvml.init() == success;
  unsigned count = 0;
  if (!started || nvml.count(&count) != success) return;
  for (unsigned i = 0; i < std::min(count, most_devices); ++i) {
    Device device = nullptr;
    // A scheduler denies access to other jobs' GPUs.
    if (nvml.device(i, &device) != success) continue;
    models.push_back(describe(nvml, device));
    devices.push_back(device);
  }
}

// True if the job has a process on the device.
bool Gpus::State::add_job_bytes(Device device, const Pid* job,
                                std::size_t job_size, Metric& bytes) {
  unsigned listed = clients.size();
  if (nvml.clients == nullptr ||
      nvml.clients(device, &listed, clients.data()) != success) {
    bytes.reset();
    return false;
  }
  bool used = false;
  for (std::size_t i = 0; i < listed && i < clients.size(); ++i) {
    const auto pid = static_cast<Pid>(clients[i].pid);
    if (std::find(job, job + job_size, pid) == job + job_size) continue;
    add_bytes(bytes, clients[i].used_bytes);
    used = true;
  }
  return used;
}

Gpus::Gpus() {
  Nvml nvml{};
  if (!load(nvml)) return;
  state_ = std::make_unique<State>();
  state_->nvml = nvml;
}

Gpus::~Gpus() = default;

GpuReading Gpus::read(const Pid* job, std::size_t job_size) {
  if (!installed()) return {};
  State& state = *state_;
  state.start();
  if (state.devices.empty() || state.canary.is_lost()) return {};

  GpuReading reading{std::nullopt, 0, 0};
  MeanPercent all;
  MeanPercent ours;
  bool job_uses_any = false;
  for (Device device : state.devices) {
    DeviceMemory memory{};
    if (state.nvml.memory(device, &memory) == success) {
      add_bytes(reading.used_bytes, memory.used_bytes);
    } else {
      reading.used_bytes.reset();
    }
    const bool job_uses =
        state.add_job_bytes(device, job, job_size, reading.job_bytes);
    job_uses_any |= job_uses;
    Utilization utilization{};
    if (state.nvml.utilization(device, &utilization) != success) continue;
    all.add(utilization.busy_percent);
    if (job_uses) ours.add(utilization.busy_percent);
  }
  reading.busy_hundredths = (job_uses_any ? ours : all).hundredths();
  return reading;
}

void Gpus::close() {
  if (!installed() || !state_->started) return;
  if (!state_->canary.is_lost()) state_->nvml.shutdown();
  state_->canary.remove();
  state_->started = false;
  state_->devices.clear();
}

std::vector<GpuModel> Gpus::models() {
  if (!installed()) return {};
  state_->start();
  return state_->models;
}

}  // namespace autometric::os
