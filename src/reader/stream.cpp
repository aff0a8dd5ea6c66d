#include "reader/stream.h"

#include <algorithm>
#include <cstring>

namespace autometric::reader {
namespace {

constexpr std::size_t max_held_bytes = 16 * LineParser::reach;
constexpr char escape = '\x1B';

std::size_t leading_nuls(std::string_view text) {
  static constexpr char zeros[256] = {};
  std::size_t count = 0;
  while (text.size() - count >= sizeof zeros && text[count + 1] == 0 &&
         std::memcmp(text.data() + count, zeros, sizeof zeros) == 0) {
    count += sizeof zeros;
  }
  while (count < text.size() && text[count] == 0) ++count;
  return count;
}

}  // namespace

void Stream::finish() {
  end_held_line();
  sink_.flush();
}

// A lone NUL is dropped, which reads the ASCII in UTF-16 that has no byte-order
// mark. Several NULs in a row are a hole in the file. It ends the line, so that
// halves of different records are not read as one.
void Stream::feed(std::string_view text) {
  while (!text.empty()) {
    const std::size_t size = std::min(text.find('\0'), text.size());
    if (size > 0) nuls_ = 0;
    split_lines(text.substr(0, size));
    const std::size_t nuls = leading_nuls(text.substr(size));
    nuls_ += nuls;
    if (nuls_ > 1) end_held_line();
    text.remove_prefix(size + nuls);
  }
}

void Stream::split_lines(std::string_view text) {
  const bool coloured = text.find(escape) != npos;
  for (std::size_t end = text.find('\n'); end != npos; end = text.find('\n')) {
    if (held_.empty() && !coloured) {
      parser_.parse(text.substr(0, end));
    } else {
      hold(text.substr(0, end));
      end_held_line();
    }
    text.remove_prefix(end + 1);
  }
  hold(text);
}

void Stream::hold(std::string_view part) {
  held_ += part;
  if (held_.size() < max_held_bytes) return;
  // The last bytes wait, as they may be the first half of a colour.
  const std::string_view held = held_;
  const std::size_t last = held.substr(held.size() - 32).rfind(escape);
  const std::size_t size = held.size() - (last == npos ? 0 : 32 - last);
  remove_colours(held.substr(0, size), plain_);
  held_.replace(0, size, plain_, parser_.parse_part(plain_));
}

void Stream::end_held_line() {
  if (held_.empty()) return;
  remove_colours(held_, plain_);
  held_.clear();
  parser_.parse(plain_);
}

}  // namespace autometric::reader
