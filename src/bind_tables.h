// The parser's results as lists of R's columns.
#ifndef AUTOMETRIC_BIND_TABLES_H
#define AUTOMETRIC_BIND_TABLES_H

#include <Rcpp/Lightest>

#include "reader/loader.h"

namespace autometric::bind {

Rcpp::List log_tables(reader::Loader& loader, bool release);

}  // namespace autometric::bind

#endif
