// What log_load() gives: the records of any number of files, sorted into runs.
#ifndef AUTOMETRIC_READER_LOADER_H
#define AUTOMETRIC_READER_LOADER_H

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "reader/records.h"
#include "reader/run.h"
#include "reader/timeline.h"

namespace autometric::reader {

class Loader {
 public:
  explicit Loader(Selection selection);
  ~Loader();
  Loader(const Loader&) = delete;
  Loader& operator=(const Loader&) = delete;

  TextPool& pool() { return context_.pool; }
  const TextPool& pool() const { return context_.pool; }
  const std::vector<TextId>& system_keys() const {
    return context_.system_keys;
  }

  // Where the records of one more file go. It lasts as long as the loader.
  Sink& open(std::string_view file);

  // The selected runs in order of their start, with their tables settled.
  std::vector<Run*> runs();

  // Which lines of other text are kept, and where those stand in each file.
  Keywords& keywords() { return keywords_; }
  std::vector<const Timeline*> timelines() const;

 private:
  class FileSink;

  // A sample of the original, as far as it tells one log from another.
  using Fingerprint = std::tuple<TextId, int, std::int64_t, std::int64_t>;

  Run& run_with_id(std::string_view id);
  Run& run_of_original(const std::vector<Sample>& samples);
  void add_original(Run& run, const std::vector<Sample>& samples, TextId file);

  Context context_;
  Keywords keywords_;
  std::deque<Run> runs_;
  std::vector<std::unique_ptr<FileSink>> files_;
  std::unordered_map<std::string_view, Run*> by_id_;
  std::map<Fingerprint, Run*> by_first_or_last_sample_;
  std::unordered_map<std::string, int> original_id_uses_;
};

}  // namespace autometric::reader

#endif
