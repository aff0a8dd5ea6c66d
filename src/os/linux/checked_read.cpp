#include "os/checked_read.h"
#include "os/platform.h"

#ifdef AUTOMETRIC_LINUX

#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cstddef>

#include "os/self.h"

namespace autometric::os {

static_assert(sizeof(MemoryRange) == sizeof(iovec) &&
              offsetof(MemoryRange, bytes) == offsetof(iovec, iov_len));

// The kernel pins a page for each remote range, but copies from the local ones
// directly, with the same check. So we "write" the ranges to our own buffer,
// which is several times cheaper than process_vm_readv().
bool checked_read(const MemoryRange* ranges, std::size_t count, void* out) {
  iovec target{out, 0};
  for (std::size_t i = 0; i < count; ++i) target.iov_len += ranges[i].bytes;
  return syscall(SYS_process_vm_writev, cached_own_pid(), ranges, count,
                 &target, 1UL, 0UL) == static_cast<long>(target.iov_len);
}

}  // namespace autometric::os

#endif
