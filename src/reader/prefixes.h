// What stands before a line's own text once a launcher, a logger or an export
// has had it: task labels, times, stream names, quotes.
#ifndef AUTOMETRIC_READER_PREFIXES_H
#define AUTOMETRIC_READER_PREFIXES_H

#include <string>
#include <string_view>
#include <vector>

namespace autometric::reader {

// Whether the text after `before` can be the start of the line as printed.
bool is_prefix(std::string_view before);

// Whether `before` shows the rest to be code that R echoed, a comment, or a
// string that was printed.
bool is_quotation(std::string_view before);

// The label of `srun --label` in `before`, or no_label.
int label_in(std::string_view before);

// Whether plain_lines() may change the words of `text`.
bool may_be_encoded(std::string_view text);

// The lines in text outside records, in UTF-8 with ordinary spaces, and without
// colours or the wrapping of JSON or CSV.
std::vector<std::string> plain_lines(std::string_view text);

}  // namespace autometric::reader

#endif
