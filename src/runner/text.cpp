#include "runner/text.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdio>
#include <ctime>
#include <initializer_list>

namespace autometric::runner {
namespace {

struct Unit {
  double size;
  const char* name;
};

std::string format_scaled(double value, std::initializer_list<Unit> units) {
  Unit unit = *units.begin();
  for (const Unit& larger : units) {
    // What rounds up to 1000 of one unit is shown in the next.
    if (value >= 0.9995 * larger.size) unit = larger;
  }
  const double scaled = value / unit.size;
  std::array<char, 48> text{};
  std::snprintf(text.data(), text.size(), scaled < 999 ? "%.3g %s" : "%.0f %s",
                scaled, unit.name);
  return text.data();
}

bool has_any(std::string_view text, std::string_view characters) {
  return text.find_first_of(characters) != std::string_view::npos;
}

std::string shell_word(const std::string& word) {
  const bool plain = std::all_of(word.begin(), word.end(), [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           has_any("_-+=.,:/@%", {&c, 1});
  });
  if (plain && !word.empty()) return word;
  std::string quoted = "'";
  for (const char c : word) {
    quoted += c == '\'' ? std::string_view("'\\''") : std::string_view(&c, 1);
  }
  return quoted + "'";
}

// Backslashes are literal except before a quote, where each must be doubled.
std::string windows_word(const std::string& word) {
  if (!word.empty() && !has_any(word, " \t\n\v\"*?")) return word;
  std::string quoted = "\"";
  std::size_t backslashes = 0;
  for (const char c : word) {
    if (c == '"') quoted.append(backslashes + 1, '\\');
    backslashes = c == '\\' ? backslashes + 1 : 0;
    quoted += c;
  }
  quoted.append(backslashes, '\\');
  return quoted + '"';
}

std::string join(const std::vector<std::string>& words,
                 std::string (*quote)(const std::string&)) {
  std::string line;
  for (const std::string& word : words) {
    if (!line.empty()) line += ' ';
    line += quote(word);
  }
  return line;
}

}  // namespace

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  while (true) {
    const std::size_t end = text.find(separator);
    pieces.emplace_back(text.substr(0, end));
    if (end == std::string_view::npos) return pieces;
    text.remove_prefix(end + 1);
  }
}

bool ends_with(std::string_view text, std::string_view end) {
  return text.size() >= end.size() &&
         text.substr(text.size() - end.size()) == end;
}

std::string on_one_line(std::string_view text) {
  std::string line(text);
  std::replace_if(
      line.begin(), line.end(),
      [](unsigned char c) { return c < 0x20 || c == 0x7F; }, ' ');
  return line;
}

std::string in_quotes(std::string_view text) {
  return '"' + on_one_line(text) + '"';
}

std::string format_bytes(os::Metric bytes) {
  if (!bytes) return "-";
  return format_scaled(
      static_cast<double>(*bytes),
      {{1, "B"}, {1e3, "kB"}, {1e6, "MB"}, {1e9, "GB"}, {1e12, "TB"}});
}

std::string format_duration(os::Metric ns) {
  if (!ns) return "-";
  if (*ns == 0) return "0 s";
  return format_scaled(static_cast<double>(*ns), {{1e3, "us"},
                                                  {1e6, "ms"},
                                                  {1e9, "s"},
                                                  {60e9, "min"},
                                                  {3600e9, "h"},
                                                  {86400e9, "d"}});
}

std::string format_time(std::int64_t wall_us) {
  const auto seconds = static_cast<std::time_t>(wall_us / 1'000'000);
  const std::tm* parts = std::gmtime(&seconds);
  if (parts == nullptr) return "";
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%S.", parts);
  const std::string millis = std::to_string(1000 + wall_us / 1000 % 1000);
  return text.data() + millis.substr(1) + "Z";
}

std::string shell_line(const std::vector<std::string>& words) {
  return join(words, shell_word);
}

std::string windows_line(const std::vector<std::string>& words) {
  return join(words, windows_word);
}

bool unsafe_for_batch_file(const std::vector<std::string>& words) {
  if (words.empty()) return false;
  // Windows drops dots and blanks from the end of a file's name.
  std::string program = words[0].substr(0, words[0].find_last_not_of(". ") + 1);
  for (char& c : program) {
    c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  }
  if (!ends_with(program, ".bat") && !ends_with(program, ".cmd")) return false;
  return std::any_of(words.begin(), words.end(), [](const std::string& word) {
    return has_any(word, "\"%!^&|<>\r\n");
  });
}

}  // namespace autometric::runner
