#include "recorder/r/r_error_buffer.h"

#include <algorithm>
#include <functional>

namespace autometric::r {
namespace {

// R's buffer is a little larger.
constexpr std::size_t error_buffer_bytes = 8190;

std::string_view terminated(const char* bytes, std::size_t most) {
  return {bytes, static_cast<std::size_t>(std::find(bytes, bytes + most, '\0') -
                                          bytes)};
}

std::size_t text_hash(std::string_view text) {
  return std::hash<std::string_view>()(text);
}

}  // namespace

std::string_view ErrorBuffer::text() const {
  return buffer_ != nullptr ? terminated(buffer_, error_buffer_bytes) : "";
}

// R stores a caught error with strncpy(), which zeroes the rest of the buffer.
// So a byte after the text's terminator is unseen by R, and lasts until then.
void ErrorBuffer::mark() {
  const std::string_view present = text();
  seen_hash_ = text_hash(present.substr(0, compared_bytes));
  is_polled_ = false;
  if (buffer_ == nullptr || present.size() + 1 >= error_buffer_bytes) return;
  mark_at_ = present.size() + 1;
  buffer_[mark_at_] = mark_byte;
}

std::string_view ErrorBuffer::poll() {
  if (buffer_ == nullptr) return {};
  const std::size_t hash = text_hash(terminated(buffer_, compared_bytes));
  if (hash == seen_hash_) return {};
  // R may be writing. If so the copy differs, and the next poll will do.
  std::copy_n(buffer_, copy_.size(), copy_.data());
  const std::string_view copy = terminated(copy_.data(), copy_.size());
  if (text_hash(copy) != hash) return {};
  seen_hash_ = hash;
  is_polled_ = true;
  return copy;
}

bool ErrorBuffer::was_polled() const {
  return is_polled_ &&
         seen_hash_ == text_hash(text().substr(0, compared_bytes));
}

}  // namespace autometric::r
