// Which names and values are those of secrets. secrets.cpp finds them in text.
#ifndef AUTOMETRIC_RECORDER_OUTPUT_SECRET_NAMES_H
#define AUTOMETRIC_RECORDER_OUTPUT_SECRET_NAMES_H

#include <string_view>

namespace autometric::secrets {

// <cctype> would follow the locale.
inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
inline bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
inline bool is_letter(char c) { return is_lower(c) || is_upper(c); }
inline bool is_alnum(char c) { return is_letter(c) || is_digit(c); }

// Whether `word`, in any case, is in a list of lower-case words and blanks.
bool is_among(std::string_view word, std::string_view list);

// Which values of an option, a parameter or a variable are secret.
enum class Secrecy { none, if_random, unless_number, always };
Secrecy secrecy_of(std::string_view name);

// Whether it has a stretch like that of a generated key.
bool looks_random(std::string_view value);

bool is_secret(Secrecy secrecy, std::string_view value);

// Whether a name such as PWD or --credentials has a path for its value.
bool names_a_path(std::string_view name, std::string_view value);

// Whether a variable's value is to be masked wherever it stands.
bool is_secret_variable(std::string_view name, std::string_view value);

}  // namespace autometric::secrets

#endif
