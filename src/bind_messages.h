// Hands R the lines of other text that the reader kept, and where each run's
// records stand among them. R/messages*.R makes the table `messages` of these.
#ifndef AUTOMETRIC_BIND_MESSAGES_H
#define AUTOMETRIC_BIND_MESSAGES_H

#include <Rcpp/Lightest>
#include <string>
#include <vector>

#include "reader/timeline.h"

namespace autometric::bind {

void add_keywords(reader::Keywords& keywords,
                  const std::vector<std::string>& texts,
                  const std::vector<int>& most_lines);

// The tables `lines` and `spans`, which cover unselected runs too.
Rcpp::List output_tables(const std::vector<const reader::Timeline*>& files,
                         reader::TextPool& pool);

}  // namespace autometric::bind

#endif
