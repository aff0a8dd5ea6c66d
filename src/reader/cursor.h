// Reads the fields of a record, whatever the locale.
#ifndef AUTOMETRIC_READER_CURSOR_H
#define AUTOMETRIC_READER_CURSOR_H

#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <string_view>

#include "reader/text.h"

namespace autometric::reader {

// Numbers are doubles, as they will be in R, and NaN when missing.
inline constexpr double missing = std::numeric_limits<double>::quiet_NaN();
inline bool known(double value) { return !std::isnan(value); }

// Raises `most` to `value`. A missing one is lower than any other.
inline void raise_to(double& most, double value) {
  if (value > most || !known(most)) most = value;
}

// Adds `part` to `total`, which stays missing only if every part is.
inline void add_to(double& total, double part) {
  if (known(part)) total = known(total) ? total + part : part;
}

// Decimal or exponent notation, Inf or NaN, correctly rounded.
std::optional<double> parse_real(std::string_view field);

// Every field ends with '|'. A method that returns false has found something
// else than it was asked for, and the cursor is of no further use.
class Cursor {
 public:
  explicit Cursor(std::string_view fields)
      : at_(fields.data()), end_(at_ + fields.size()) {}

  std::string_view rest() const {
    return {at_, static_cast<std::size_t>(end_ - at_)};
  }
  bool at_close() const { return next_is(';'); }

  bool text(std::string_view& field) {
    const std::size_t size = rest().find('|');
    if (size == npos) return false;
    field = {at_, size};
    at_ += size + 1;
    return true;
  }

  [[gnu::always_inline]] bool integer(std::int64_t& field) {
    const bool negative = skip('-');
    std::uint64_t value = 0;
    const std::ptrdiff_t count = digits(value);
    if (count == 0 || count > 18) return false;
    field = static_cast<std::int64_t>(value) * (negative ? -1 : 1);
    return skip('|');
  }

  [[gnu::always_inline]] bool integer(int& field) {
    std::int64_t wide = 0;
    if (!integer(wide)) return false;
    field = static_cast<int>(wide);
    return field == wide;
  }

  // Empty, NA and what is not finite are missing.
  [[gnu::always_inline]] bool number(double& field) {
    const char* const begin = at_;
    std::uint64_t value = 0;
    const std::ptrdiff_t count = first_digits(value);
    if (count > 18 || !skip('|')) return unusual(begin, field);
    field = count == 0 ? missing
                       : static_cast<double>(static_cast<std::int64_t>(value));
    return true;
  }

  // The same, but quick for three decimals. Versions before 1.0.0 write them
  // after the locale's mark.
  [[gnu::always_inline]] bool decimal(double& field) {
    const char* const begin = at_;
    std::uint64_t value = 0;
    if (first_digits(value) > 12 || !three_decimals(value)) {
      return unusual(begin, field);
    }
    field = static_cast<double>(static_cast<std::int64_t>(value)) / 1000;
    return true;
  }

 private:
  bool next_is(char c) const { return at_ != end_ && *at_ == c; }

  bool skip(char c) {
    if (!next_is(c)) return false;
    ++at_;
    return true;
  }

  // Like digits(), for the start of a number. It takes up to eight digits
  // without a branch on how many there are, which the processor would often
  // guess wrong. Each step joins neighbours: into pairs, fours, and the whole.
  [[gnu::always_inline]] std::ptrdiff_t first_digits(std::uint64_t& value) {
    if (end_ - at_ < 8) return digits(value);
    std::uint64_t word = 0;
    std::memcpy(&word, at_, sizeof word);
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    word = __builtin_bswap64(word);
#endif
    word ^= 0x3030303030303030;
    const std::uint64_t others =
        (word | (word + 0x0606060606060606)) & 0xF0F0F0F0F0F0F0F0;
    const int count = others == 0 ? 8 : __builtin_ctzll(others) / 8;
    if (count == 0) return 0;
    word <<= 64 - 8 * count;
    word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF;
    word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF;
    value = (word * 10000 + (word >> 32)) & 0xFFFFFFFF;
    at_ += count;
    return count < 8 ? count : count + digits(value);
  }

  // Appends them to `value`, and passes the end of the field.
  [[gnu::always_inline]] bool three_decimals(std::uint64_t& value) {
    if (end_ - at_ < 5 || (at_[0] != '.' && at_[0] != ',') ||
        !is_digit(at_[1]) || !is_digit(at_[2]) || !is_digit(at_[3]) ||
        at_[4] != '|') {
      return false;
    }
    value = 1000 * value + 100 * (at_[1] - '0') + 10 * (at_[2] - '0') +
            (at_[3] - '0');
    at_ += 5;
    return true;
  }

  // Appends digits to `value`, which wraps if there are too many.
  [[gnu::always_inline]] std::ptrdiff_t digits(std::uint64_t& value) {
    const char* at = at_;
    std::uint64_t sum = value;
    for (; at != end_; ++at) {
      const unsigned digit = static_cast<unsigned char>(*at) - unsigned{'0'};
      if (digit > 9) break;
      sum = 10 * sum + digit;
    }
    const std::ptrdiff_t count = at - at_;
    value = sum;
    at_ = at;
    return count;
  }

  // Static, so that the cursor's address is not taken and it can stay in
  // registers.
  static const char* unusual_number(std::string_view rest, double& field);

  bool unusual(const char* begin, double& field) {
    at_ = begin;
    at_ = unusual_number(rest(), field);
    return at_ != nullptr;
  }

  const char* at_;
  const char* end_;
};

}  // namespace autometric::reader

#endif
