// Gives each recognised line to the runs that it is about: by the job that it
// names, else by srun's label or a pid, else by where it stands.
#ifndef AUTOMETRIC_READER_ATTRIBUTION_H
#define AUTOMETRIC_READER_ATTRIBUTION_H

#include <string>
#include <vector>

#include "reader/timeline.h"

namespace autometric::reader {

struct MessageRow {
  const Run* run;  // Null if no run fits, or several do.
  Text file;
  Cause cause;
  std::string text;
  double last;  // Whether the run showed no sign of carrying on, if known.
};

// Rows are in the order of the files, and of time within each.
std::vector<MessageRow> attribute(const std::vector<const Timeline*>& files,
                                  const std::vector<const Run*>& runs,
                                  const TextPool& pool);

}  // namespace autometric::reader

#endif
