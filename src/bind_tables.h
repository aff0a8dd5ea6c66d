// The parser's results as lists of R's columns.
#ifndef AUTOMETRIC_BIND_TABLES_H
#define AUTOMETRIC_BIND_TABLES_H

#include <Rcpp/Lightest>

#include "reader/loader.h"
#include "reader/sample_list.h"

namespace autometric::bind {

// Empties `list`.
Rcpp::List sample_columns(reader::SampleList& list,
                          const reader::TextPool& pool, double cpu_unit,
                          double memory_unit, double time_unit);

Rcpp::List log_tables(reader::Loader& loader, bool release);

}  // namespace autometric::bind

#endif
