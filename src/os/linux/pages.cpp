#include "os/pages.h"

#ifdef AUTOMETRIC_LINUX

#include <sys/mman.h>

#include <memory>

namespace autometric::os {

void expect_to_fill(void* memory, std::size_t bytes) {
  constexpr std::size_t large_page = std::size_t{2} << 20;
  if (std::align(large_page, large_page, memory, bytes) != nullptr) {
    madvise(memory, bytes - bytes % large_page, MADV_HUGEPAGE);
  }
}

}  // namespace autometric::os

#endif
