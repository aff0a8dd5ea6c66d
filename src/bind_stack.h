// R's layout, for the bindings that read its call stack.
#ifndef AUTOMETRIC_BIND_STACK_H
#define AUTOMETRIC_BIND_STACK_H

#include "recorder/r/r_layout.h"

namespace autometric::bindings {

// For a StackReader. Until R's prepare_stack() has run, and if that has failed,
// every reading with it fails.
const r::Layout& r_layout();

}  // namespace autometric::bindings

#endif
