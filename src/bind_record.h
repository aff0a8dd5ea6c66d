// What the recorder's bindings share.
//
// Loading Rcpp's namespace takes a tenth of a second, which a process that only
// records must not pay. Rcpp's glue needs that namespace to convert an argument,
// to return a value and to pass on an exception. So an export named core_* takes
// only SEXPs, returns void, throws nothing, and gives its result with reply().
// Exports named cpp_* are free of these rules: see R/rcpp.R.
#ifndef AUTOMETRIC_BIND_RECORD_H
#define AUTOMETRIC_BIND_RECORD_H

#include <Rcpp/Lightest>

#include <string_view>

#include "recorder/recorder.h"
#include "recorder/run_observer.h"

namespace autometric::bindings {

Recorder& recorder();

// For every later run of this process. Adding one twice does nothing.
void add_observer(RunObserver* observer);

// The text of a CHARSXP, valid until the call from R returns.
std::string_view utf8_text(SEXP text);
SEXP string_value(std::string_view text);

// Stores `value` in the environment that R's core_value() reads.
void reply(SEXP environment, SEXP value);

}  // namespace autometric::bindings

#endif
