// Writes indented JSON. Each method takes the member's key, which is empty for
// the element of an array. What is missing is written as null.
#ifndef AUTOMETRIC_RUNNER_JSON_H
#define AUTOMETRIC_RUNNER_JSON_H

#include <optional>
#include <string>
#include <string_view>

#include "os/platform.h"

namespace autometric::runner {

class Json {
 public:
  Json& object(std::string_view key = "");
  Json& array(std::string_view key);
  Json& close();

  // Bytes that are not UTF-8 become U+FFFD.
  Json& text(std::string_view key, std::string_view value);
  Json& text_or_null(std::string_view key, std::string_view value);

  // `value` counts units of 10^-decimals.
  Json& number(std::string_view key, os::Metric value,
               std::size_t decimals = 0);
  Json& flag(std::string_view key, std::optional<bool> value);

  const std::string& written() const { return written_; }

 private:
  Json& member(std::string_view key, std::string_view value);
  Json& open(std::string_view key, std::string_view opener, char closer);
  void new_line();

  std::string written_;
  std::string closers_;  // Of the open objects and arrays, innermost last.
  bool empty_ = true;    // The innermost has no member yet.
};

}  // namespace autometric::runner

#endif
