// Notices errors that R code has caught. R keeps the text of the last one in a
// static buffer, which geterrmessage() reads.
#ifndef AUTOMETRIC_RECORDER_R_R_ERROR_BUFFER_H
#define AUTOMETRIC_RECORDER_R_R_ERROR_BUFFER_H

#include <array>
#include <atomic>
#include <cstddef>
#include <string_view>

namespace autometric::r {

class ErrorBuffer {
 public:
  // Null if this R does not show its buffer.
  explicit ErrorBuffer(char* buffer) : buffer_(buffer) {}

  // On R's thread. The present text, and whether there has been an error since
  // mark(), even one with the same text. That costs two loads.
  std::string_view text() const;
  bool has_changed() const {
    return buffer_ != nullptr &&
           (buffer_[mark_at_] != mark_byte || buffer_[mark_at_ - 1] != '\0');
  }
  void mark();

  // On the sampling thread. Text that differs from the last that was marked or
  // polled, or nothing. It is valid until the next call.
  std::string_view poll();

  // On R's thread: whether poll() has already given the present text.
  bool was_polled() const;

 private:
  static constexpr char mark_byte = 1;
  static constexpr std::size_t compared_bytes = 1024;

  char* const buffer_;
  std::size_t mark_at_ = 1;
  std::atomic<std::size_t> seen_hash_{0};
  std::atomic<bool> is_polled_{false};
  std::array<char, compared_bytes> copy_{};
};

}  // namespace autometric::r

#endif
