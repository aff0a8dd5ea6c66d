#include "os/platform.h"

#ifdef AUTOMETRIC_WINDOWS

#include "os/windows/api.h"

#include "os/checked_read.h"

namespace autometric::os {
namespace {

// Touching the guard page below a thread's stack from another thread would
// disarm it, and that stack could then no longer grow.
bool is_guard_page(const void* address) {
  MEMORY_BASIC_INFORMATION region;
  return VirtualQuery(address, &region, sizeof region) == 0 ||
         (region.Protect & PAGE_GUARD) != 0;
}

}  // namespace

bool checked_read(const MemoryRange* ranges, std::size_t count, void* out) {
  auto* target = static_cast<char*>(out);
  for (std::size_t i = 0; i < count; ++i) {
    const auto* const source = reinterpret_cast<const void*>(ranges[i].address);
    if (is_guard_page(source) ||
        !ReadProcessMemory(GetCurrentProcess(), source, target, ranges[i].bytes,
                           nullptr)) {
      return false;
    }
    target += ranges[i].bytes;
  }
  return true;
}

void* r_symbol(const char* name) {
  const HMODULE library = GetModuleHandleW(L"R.dll");
  if (library == nullptr) return nullptr;
  return reinterpret_cast<void*>(GetProcAddress(library, name));
}

}  // namespace autometric::os

#endif
