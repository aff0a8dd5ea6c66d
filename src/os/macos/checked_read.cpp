#include "os/checked_read.h"
#include "os/platform.h"

#ifdef AUTOMETRIC_MACOS

#include <mach/mach.h>

namespace autometric::os {

bool checked_read(const MemoryRange* ranges, std::size_t count, void* out) {
  auto target = reinterpret_cast<vm_address_t>(out);
  for (std::size_t i = 0; i < count; ++i) {
    vm_size_t copied = 0;
    if (vm_read_overwrite(mach_task_self(), ranges[i].address, ranges[i].bytes,
                          target, &copied) != KERN_SUCCESS ||
        copied != ranges[i].bytes) {
      return false;
    }
    target += copied;
  }
  return true;
}

}  // namespace autometric::os

#endif
