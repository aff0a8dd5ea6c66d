// Tells which line of a script R is at, from the text that it reads.
#ifndef AUTOMETRIC_RECORDER_R_SCRIPT_LINES_H
#define AUTOMETRIC_RECORDER_R_SCRIPT_LINES_H

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace autometric {

class ScriptLines {
 public:
  // For a script that R has begun already: what it reads from now on is looked
  // up in the file. Otherwise lines are only counted.
  void look_up_in(const std::string& path);

  // A line with its end, or a part of a long one.
  void read(std::string_view text);

  // From 1: the line of the text that was read last.
  std::size_t line() const { return finished_ + (is_partial_ ? 1 : 0); }

 private:
  // Adds to the hash of the current line, and gives whether that has ended.
  bool add(char byte);
  void find(std::uint64_t hash);

  std::vector<std::uint64_t> hashes_;
  std::size_t switch_line_ = 0;  // The first that mentions log_auto().
  std::size_t finished_ = 0;
  std::uint64_t hash_ = 0;
  bool is_partial_ = false;
};

}  // namespace autometric

#endif
