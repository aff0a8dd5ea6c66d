// Finds, in a job's ordinary output, the few lines that may explain a death.
// The words to look for come from inst/messages.tsv, and R decides what each
// line means.
#ifndef AUTOMETRIC_READER_KEYWORDS_H
#define AUTOMETRIC_READER_KEYWORDS_H

#include <bitset>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace autometric::reader {

class Keywords {
 public:
  struct Keyword {
    std::string text;
    // How many lines with it to keep, of those that follow one run's records.
    std::size_t most_lines;
  };

  struct Match {
    const Keyword* keyword;
    std::size_t at;
  };

  // Keywords shorter than four bytes are ignored.
  void add(Keyword keyword);

  // The first keyword in `text`.
  std::optional<Match> find(std::string_view text) const;

 private:
  std::vector<Keyword> keywords_;
  // For each hash of four bytes, whether some keyword begins with them.
  std::bitset<65536> beginnings_;
};

}  // namespace autometric::reader

#endif
