#include "os/checked_read.h"
#include "os/platform.h"

#ifdef AUTOMETRIC_POSIX

#include <dlfcn.h>

namespace autometric::os {

void* r_symbol(const char* name) { return dlsym(RTLD_DEFAULT, name); }

}  // namespace autometric::os

#endif
