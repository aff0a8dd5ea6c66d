#include "os/signals.h"

#ifdef AUTOMETRIC_UNSUPPORTED

namespace autometric::os {

void watch_signals(SignalListener, const void*) {}
void unwatch_signals() {}

}  // namespace autometric::os

#endif
