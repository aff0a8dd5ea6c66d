#include "reader/prefixes.h"

#include <algorithm>

#include "reader/text.h"

namespace autometric::reader {
namespace {

constexpr std::size_t max_prefix_bytes = 256;
constexpr std::string_view separators = " \t,;\"";

// A time of day, or seconds or milliseconds since 1970.
bool holds_time(std::string_view text) {
  std::size_t digits = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == ':' && digits > 0 &&
        leading_digits(text.substr(at + 1)).size() == 2) {
      return true;
    }
    digits = is_digit(text[at]) ? digits + 1 : 0;
    if (digits == 10) return true;
  }
  return false;
}

bool is_word(std::string_view token) {
  constexpr std::string_view stamp_words =
      " Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec Mon Tue Wed Thu Fri Sat"
      " Sun UTC GMT AM PM stdout stderr F ";
  return std::any_of(token.begin(), token.end(), is_letter) &&
         std::none_of(token.begin(), token.end(), is_digit) &&
         token.front() != '[' && token.back() != ']' &&
         !contains(stamp_words, " " + std::string(token) + " ");
}

// Whether `text` has a key of a JSON object, or goes on with a JSON string.
bool is_json(std::string_view text) {
  if (starts_with(text, "\\n") || starts_with(text, "\\r")) return true;
  const std::size_t close = text.find("\":");
  if (close == npos || close == 0) return false;
  const std::size_t open = text.rfind('"', close - 1);
  if (open == npos) return false;
  const std::string_view before = trimmed(text.substr(0, open));
  return before.empty() || before.back() == '{' ||
         (before.back() == ',' && (before[0] == '"' || before[0] == '}'));
}

// Mail and web pages turn spaces into no-break ones: U+00A0 and U+202F.
std::string plain_line(std::string_view text) {
  std::string line;
  remove_colours(text, line);
  line = valid_utf8(line);
  std::string plain;
  for (std::string_view rest = line; !rest.empty();) {
    const std::size_t space = starts_with(rest, "\xC2\xA0")       ? 2
                              : starts_with(rest, "\xE2\x80\xAF") ? 3
                                                                  : 0;
    plain += space > 0 ? ' ' : rest.front();
    rest.remove_prefix(std::max<std::size_t>(space, 1));
  }
  return plain;
}

void add_lines(std::string_view text, std::vector<std::string>& lines) {
  while (!text.empty()) {
    const std::size_t size = std::min(text.find_first_of("\r\n"), text.size());
    if (size > 0) lines.push_back(plain_line(text.substr(0, size)));
    text.remove_prefix(std::min(size + 1, text.size()));
  }
}

// Takes the text between any two quotes for a string, since `text` may begin
// inside one. What lies between strings is punctuation, and matches nothing.
void add_json_lines(std::string_view text, std::vector<std::string>& lines) {
  std::size_t begin = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\\') {
      ++at;
    } else if (text[at] == '"') {
      const std::string_view piece = text.substr(begin, at - begin);
      const bool is_key = starts_with(text.substr(at + 1), ":");
      if (!is_key && std::any_of(piece.begin(), piece.end(), is_letter)) {
        add_lines(json_decoded(piece), lines);
      }
      begin = at + 1;
    }
  }
  add_lines(json_decoded(text.substr(begin)), lines);
}

// The place of the quote that ends the CSV field which `text` is inside.
std::size_t csv_close(std::string_view text) {
  std::size_t at = text.find('"');
  while (at != npos && text.substr(at, 2) == "\"\"")
    at = text.find('"', at + 2);
  return at;
}

bool is_delimiter(char c) { return c == ',' || c == ';' || c == '\t'; }

// Whether the first quote in `text` opens a field, and only such columns as a
// time and a stream come before it.
bool is_csv(std::string_view text) {
  const std::size_t open = text.find('"');
  if (open == npos) return false;
  if (open > 0) {
    return is_delimiter(text[open - 1]) && is_prefix(text.substr(0, open));
  }
  const std::size_t close = csv_close(text.substr(1));
  return close == npos || close + 2 == text.size() ||
         is_delimiter(text[close + 2]);
}

void add_csv_lines(std::string_view text, std::vector<std::string>& lines) {
  for (std::size_t open = text.find('"'); open != npos; open = text.find('"')) {
    add_lines(text.substr(0, open), lines);
    text.remove_prefix(open + 1);
    const std::string_view field = text.substr(0, csv_close(text));
    add_lines(csv_decoded(field), lines);
    text.remove_prefix(std::min(field.size() + 1, text.size()));
  }
  add_lines(text, lines);
}

}  // namespace

bool is_quotation(std::string_view before) {
  before = trimmed(before.substr(0, max_prefix_bytes));
  if (starts_with(before, "#") || starts_with(before, "//") ||
      contains(before, "] \"")) {
    return true;
  }
  for (const std::string_view prompt : {">", "+"}) {
    if (before == prompt || starts_with(before, std::string(prompt) + " ")) {
      return true;
    }
  }
  return false;
}

bool is_prefix(std::string_view before) {
  const std::string_view text = trimmed(before);
  if (text.empty()) return true;
  if (before.size() > max_prefix_bytes || is_quotation(before) ||
      separators.find(before.back()) == npos) {
    return false;
  }
  int words = 0;
  bool last_is_word = false;
  for (std::size_t at = text.find_first_not_of(separators); at != npos;) {
    const std::size_t end = text.find_first_of(separators, at);
    last_is_word = is_word(text.substr(at, end - at));
    words += last_is_word ? 1 : 0;
    at = text.find_first_not_of(separators, end);
  }
  const bool is_set_off = before.back() != ' ' || text.back() == ':' ||
                          text.back() == ']' || text.back() == '|';
  if (!holds_time(text)) {
    return is_set_off && text.back() != '"' &&
           words <= (text.back() == '|' ? 1 : 0);
  }
  // Beside a time there may be a host, a program or a stream, but no sentence.
  return words <= 3 && (is_set_off || !last_is_word);
}

int label_in(std::string_view before) {
  before = before.substr(0, max_prefix_bytes);
  for (std::size_t at = before.find(": "); at != npos;
       at = before.find(": ", at + 1)) {
    const std::string_view prefix = before.substr(0, at + 2);
    const int label = label_ending(prefix);
    if (label != no_label && is_prefix(prefix)) return label;
  }
  return no_label;
}

bool may_be_encoded(std::string_view text) {
  unsigned found = 0;
  for (const char c : text) {
    found |= static_cast<unsigned>((c & 0x80) != 0 || c == '\033');
  }
  return found != 0 || contains(text, "\\u");
}

std::vector<std::string> plain_lines(std::string_view text) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\r'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (is_json(line)) {
      add_json_lines(line, lines);
    } else if (is_csv(line)) {
      add_csv_lines(line, lines);
    } else {
      add_lines(line, lines);
    }
  }
  return lines;
}

}  // namespace autometric::reader
