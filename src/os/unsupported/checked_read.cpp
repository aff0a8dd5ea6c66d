#include "os/checked_read.h"
#include "os/platform.h"

#ifdef AUTOMETRIC_UNSUPPORTED

namespace autometric::os {

bool checked_read(const MemoryRange*, std::size_t, void*) { return false; }
void* r_symbol(const char*) { return nullptr; }

}  // namespace autometric::os

#endif
