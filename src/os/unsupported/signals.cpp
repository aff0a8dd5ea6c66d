#include "os/signals.h"

#ifdef AUTOMETRIC_UNSUPPORTED

namespace autometric::os {

void watch_signals(SignalListener, const void*) {}
std::vector<int> signals_without_other_handler() { return {}; }
void rewatch_signals() {}
void unwatch_signals() {}

}  // namespace autometric::os

#endif
