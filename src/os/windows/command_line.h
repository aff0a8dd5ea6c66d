// Windows command lines. No system call is made, so every system can test them.
#ifndef AUTOMETRIC_OS_WINDOWS_COMMAND_LINE_H
#define AUTOMETRIC_OS_WINDOWS_COMMAND_LINE_H

#include <algorithm>
#include <cctype>
#include <string>
#include <vector>

namespace autometric::runner {

// Backslashes are literal except before a quote, where each must be doubled.
inline std::string windows_word(const std::string& word) {
  if (!word.empty() && word.find_first_of(" \t\n\v\"*?") == std::string::npos)
    return word;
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

// The line that Microsoft's C runtime splits into exactly these words.
inline std::string windows_line(const std::vector<std::string>& words) {
  std::string line;
  for (const std::string& word : words) {
    line += (line.empty() ? "" : " ") + windows_word(word);
  }
  return line;
}

// Windows hands a .bat or .cmd file to cmd.exe, which has no way to quote some
// characters. True if it would take any of these words for syntax.
inline bool unsafe_for_batch_file(const std::vector<std::string>& words) {
  if (words.empty()) return false;
  // Windows drops dots and blanks from the end of a file's name.
  std::string ending = words[0].substr(0, words[0].find_last_not_of(". ") + 1);
  ending.erase(0, ending.size() - std::min<std::size_t>(ending.size(), 4));
  for (char& c : ending) {
    c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  }
  if (ending != ".bat" && ending != ".cmd") return false;
  return std::any_of(words.begin(), words.end(), [](const std::string& word) {
    return word.find_first_of("\"%!^&|<>\r\n") != std::string::npos;
  });
}

}  // namespace autometric::runner

#endif
