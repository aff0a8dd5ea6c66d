// A stand-in for NVIDIA's management library. It is compiled against NVIDIA's
// header, so its names and layouts are the real ones. Of its four GPUs the
// second belongs to another job, and the caller has memory on the last two.
//
// STAND_IN names a fault: "no driver", "hang at start", "hang later", "mig"
// (no utilisation) or "hidden memory" (as on Windows).
#include <fcntl.h>
#include <nvml.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const unsigned long long mib = 1024 * 1024;
static struct nvmlDevice_st {
  unsigned index;
} devices[] = {{0}, {1}, {2}, {3}};

static int has_fault(const char* name) {
  const char* fault = getenv("STAND_IN");
  return fault != NULL && strcmp(fault, name) == 0;
}

// As the real library keeps /dev/nvidiactl.
static int control = -1;

nvmlReturn_t nvmlInit(void) {
  while (has_fault("hang at start")) pause();
  control = open("/dev/zero", O_RDWR | O_CLOEXEC);
  return has_fault("no driver") ? NVML_ERROR_DRIVER_NOT_LOADED : NVML_SUCCESS;
}

nvmlReturn_t nvmlShutdown(void) {
  close(control);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlSystemGetDriverVersion(char* version, unsigned length) {
  snprintf(version, length, "1.2.3");
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCount(unsigned* count) {
  *count = 4;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex(unsigned index, nvmlDevice_t* device) {
  if (index == 1) return NVML_ERROR_NO_PERMISSION;
  *device = &devices[index];
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char* name,
                               unsigned length) {
  snprintf(name, length, "%s", device->index == 0 ? "Small" : "Large");
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPciInfo(nvmlDevice_t device, nvmlPciInfo_t* pci) {
  memset(pci, 0, sizeof *pci);
  snprintf(pci->busId, sizeof pci->busId, "00000000:%02X:00.0", device->index);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device,
                                     nvmlMemory_t* memory) {
  memory->total = (device->index == 0 ? 8192 : 40960) * mib;
  memory->used = 6000 * mib;
  memory->free = memory->total - memory->used;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device,
                                           nvmlUtilization_t* utilization) {
  static int calls = 0;
  while (has_fault("hang later") && ++calls > 3) pause();
  if (has_fault("mig")) return NVML_ERROR_NOT_SUPPORTED;
  utilization->gpu = 25 * device->index;
  utilization->memory = 1;
  return NVML_SUCCESS;
}

// As in drivers 535.43 to 535.86, the entries have another size.
nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device,
                                                     unsigned* count,
                                                     nvmlProcessInfo_t* infos) {
  (void)device;
  memset(infos, 0x11, 2 * sizeof *infos);
  *count = 2;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v2(nvmlDevice_t device,
                                                     unsigned* count,
                                                     nvmlProcessInfo_t* infos) {
  if (*count < 2) return NVML_ERROR_INSUFFICIENT_SIZE;
  const unsigned long long ours =
      has_fault("hidden memory") ? (unsigned long long)NVML_VALUE_NOT_AVAILABLE
                                 : 5000 * mib;
  infos[0] = (nvmlProcessInfo_t){.pid = INT32_MAX, .usedGpuMemory = 700 * mib};
  infos[1] = (nvmlProcessInfo_t){.pid = getpid(), .usedGpuMemory = ours};
  *count = device->index == 0 ? 1 : 2;
  return NVML_SUCCESS;
}
