// Text as it comes out of a log: undoing escapes, and keeping each string once.
#ifndef AUTOMETRIC_READER_TEXT_H
#define AUTOMETRIC_READER_TEXT_H

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace autometric::reader {

inline constexpr std::size_t npos = std::string_view::npos;

// A string's place in a TextPool.
using TextId = std::uint32_t;
inline constexpr TextId no_text = 0;

class TextPool {
 public:
  TextPool() : strings_(1), slots_(64) {}
  TextPool(const TextPool&) = delete;
  TextPool& operator=(const TextPool&) = delete;

  TextId intern(std::string_view text);
  const std::string& operator[](TextId text) const { return strings_[text]; }
  std::size_t size() const { return strings_.size(); }

 private:
  struct Slot {
    std::uint32_t hash = 0;
    TextId text = no_text;
  };

  void grow();

  std::deque<std::string> strings_;  // A deque never moves its elements.
  // A hash table without nodes, which would each cost a miss of the cache. Its
  // size is a power of two, and it is at most half full.
  std::vector<Slot> slots_;
};

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
inline bool is_letter(char c) { return is_lower(c) || (c >= 'A' && c <= 'Z'); }

inline bool starts_with(std::string_view text, std::string_view prefix) {
  return text.size() >= prefix.size() &&
         std::string_view(text.data(), prefix.size()) == prefix;
}

inline bool ends_with(std::string_view text, std::string_view suffix) {
  return text.size() >= suffix.size() &&
         text.substr(text.size() - suffix.size()) == suffix;
}

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != npos;
}

std::string_view trimmed(std::string_view text);
std::string_view leading_digits(std::string_view text);

// Each of these leaves alone what is not a well-formed escape.
std::string percent_decoded(std::string_view text);
std::string json_decoded(std::string_view text);
std::string csv_decoded(std::string_view text);

// Without the terminal's control sequences, such as colours.
void remove_colours(std::string_view text, std::string& out);

// Bytes that are not UTF-8 are read as Latin-1, and NUL becomes U+FFFD.
std::string valid_utf8(std::string_view text);

// The task number in the "12: " of `srun --label` that `before` ends with.
inline constexpr int no_label = -1;
int label_ending(std::string_view before);

}  // namespace autometric::reader

#endif
