#include "recorder/r/script_lines.h"

#include <algorithm>
#include <cstdio>
#include <memory>
#include <utility>

namespace autometric {

// R drops carriage returns.
bool ScriptLines::add(char byte) {
  if (byte == '\n') return true;
  if (byte != '\r')
    hash_ = hash_ * 1'000'003 + static_cast<unsigned char>(byte);
  return false;
}

void ScriptLines::look_up_in(const std::string& path) {
  constexpr std::string_view mention = "log_auto(";
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(
      std::fopen(path.c_str(), "rb"), std::fclose);
  std::size_t matched = 0;
  for (int byte = 0; file && (byte = std::getc(file.get())) != EOF;) {
    if (switch_line_ == 0) {
      matched = byte == mention[matched] ? matched + 1 : 0;
      if (matched == mention.size()) switch_line_ = hashes_.size() + 1;
    }
    if (add(static_cast<char>(byte)))
      hashes_.push_back(std::exchange(hash_, 0));
  }
  hashes_.push_back(std::exchange(hash_, 0));
}

void ScriptLines::read(std::string_view text) {
  for (const char byte : text) {
    is_partial_ = !add(byte);
    if (!is_partial_) find(std::exchange(hash_, 0));
  }
}

// The earliest line that fits is never past the right one, and the next line
// that stands only once in the file settles it. A line that the file lacks, as
// after an edit, is only counted.
void ScriptLines::find(std::uint64_t hash) {
  const auto search_from = [&](std::size_t line) {
    const auto skipped =
        static_cast<std::ptrdiff_t>(std::min(line, hashes_.size()));
    return std::find(hashes_.begin() + skipped, hashes_.end(), hash);
  };
  auto found = search_from(finished_);
  const bool may_skip = finished_ == 0 && found != hashes_.begin();
  if (may_skip && search_from(switch_line_) != hashes_.end())
    found = search_from(switch_line_);
  if (found != hashes_.end())
    finished_ = static_cast<std::size_t>(found - hashes_.begin());
  ++finished_;
}

}  // namespace autometric
