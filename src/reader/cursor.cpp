#include "reader/cursor.h"

#include <array>
#include <charconv>
#include <cstdlib>

namespace autometric::reader {
namespace {

constexpr std::size_t max_real_bytes = 64;

bool take_sign(std::string_view& text) {
  const bool negative = starts_with(text, "-");
  if (negative || starts_with(text, "+")) text.remove_prefix(1);
  return negative;
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits = leading_digits(text);
  text.remove_prefix(digits.size());
  return digits;
}

std::optional<int> parse_exponent(std::string_view text) {
  if (text.empty()) return 0;
  if (text.front() != 'e' && text.front() != 'E') return std::nullopt;
  text.remove_prefix(1);
  const bool negative = take_sign(text);
  const std::string_view digits = take_digits(text);
  if (digits.empty() || digits.size() > 4 || !text.empty()) return std::nullopt;
  int exponent = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), exponent);
  return negative ? -exponent : exponent;
}

}  // namespace

std::optional<double> parse_real(std::string_view field) {
  if (field.size() > max_real_bytes) return std::nullopt;
  const double sign = take_sign(field) ? -1 : 1;
  if (field == "Inf" || field == "inf") return sign * HUGE_VAL;
  if (field == "NaN" || field == "nan") return missing;
  const std::string_view whole = take_digits(field);
  if (starts_with(field, ".")) field.remove_prefix(1);
  const std::string_view fraction = take_digits(field);
  const std::optional<int> exponent = parse_exponent(field);
  if (!exponent || (whole.empty() && fraction.empty())) return std::nullopt;

  if (fraction.empty() && *exponent == 0 && whole.size() <= 18) {
    std::int64_t integer = 0;
    std::from_chars(whole.data(), whole.data() + whole.size(), integer);
    return sign * static_cast<double>(integer);
  }

  // strtod() takes its decimal mark from the locale, so it is given none.
  std::array<char, max_real_bytes + 16> spelled{};
  char* out = spelled.data();
  out += whole.copy(out, whole.size());
  out += fraction.copy(out, fraction.size());
  *out++ = 'e';
  std::to_chars(out, out + 8, *exponent - static_cast<int>(fraction.size()));
  return sign * std::strtod(spelled.data(), nullptr);
}

// Gives the place of the next field, or null.
const char* Cursor::unusual_number(std::string_view rest, double& field) {
  const std::size_t size = rest.find('|');
  if (size == npos) return nullptr;
  const std::string_view spelled = rest.substr(0, size);
  const std::optional<double> value =
      spelled.empty() || spelled == "NA" ? missing : parse_real(spelled);
  if (!value) return nullptr;
  field = std::isfinite(*value) ? *value : missing;
  return rest.data() + size + 1;
}

}  // namespace autometric::reader
