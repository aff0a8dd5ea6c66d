#include "reader/stream.h"

#include <algorithm>
#include <cstring>

namespace autometric::reader {
namespace {

constexpr std::size_t head_bytes = 4;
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

void Stream::feed(std::string_view bytes) {
  if (encoding_ == Encoding::undecided) {
    const std::size_t size = std::min(bytes.size(), head_bytes - head_.size());
    head_ += bytes.substr(0, size);
    bytes.remove_prefix(size);
    if (head_.size() < head_bytes) return;
    decide_encoding();
  }
  decode(bytes);
}

void Stream::finish() {
  if (encoding_ == Encoding::undecided) decide_encoding();
  end_held_line();
  sink_.flush();
}

// Only a byte order mark makes it UTF-16. Without one, dropping lone NULs reads
// the ASCII in it, and cannot spoil a file that is something else.
void Stream::decide_encoding() {
  std::string_view head = head_;
  encoding_ = starts_with(head, "\xFF\xFE")   ? Encoding::utf16_little
              : starts_with(head, "\xFE\xFF") ? Encoding::utf16_big
                                              : Encoding::utf8;
  if (encoding_ != Encoding::utf8) head.remove_prefix(2);
  if (starts_with(head, "\xEF\xBB\xBF")) head.remove_prefix(3);
  decode(head);
}

void Stream::decode(std::string_view bytes) {
  if (encoding_ == Encoding::utf8) return drop_nuls(bytes);
  decoded_.clear();
  for (const char c : bytes) {
    const int byte = static_cast<unsigned char>(c);
    if (half_unit_ < 0) {
      half_unit_ = byte;
      continue;
    }
    utf16_.add(encoding_ == Encoding::utf16_big ? half_unit_ << 8 | byte
                                                : byte << 8 | half_unit_,
               decoded_);
    half_unit_ = -1;
  }
  drop_nuls(decoded_);
}

// Several NULs in a row are a hole in the file. It ends the line, lest the two
// halves of different records be read as one.
void Stream::drop_nuls(std::string_view text) {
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
