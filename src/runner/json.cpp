#include "runner/json.h"

#include "format/utf8.h"
#include "runner/text.h"

namespace autometric::runner {
namespace {

std::string json_string(std::string_view text) {
  constexpr std::string_view hex = "0123456789abcdef";
  std::string quoted = "\"";
  while (!text.empty()) {
    const std::size_t size = utf8_character_bytes(text);
    const auto byte = static_cast<unsigned char>(text[0]);
    // The file lies among logs, so it must never hold one of their markers.
    const bool marker = byte == 'A' && ends_with(quoted, "__");
    if (size == 0) {
      quoted += "\\ufffd";
    } else if (byte == '"' || byte == '\\') {
      quoted += {'\\', text[0]};
    } else if (byte < 0x20 || marker) {
      quoted += {'\\', 'u', '0', '0', hex[byte / 16], hex[byte % 16]};
    } else {
      quoted += text.substr(0, size);
    }
    text.remove_prefix(size == 0 ? 1 : size);
  }
  return quoted + '"';
}

std::string json_number(std::int64_t value, std::size_t decimals) {
  std::string digits = std::to_string(value);
  if (decimals == 0) return digits;
  const std::size_t sign = value < 0 ? 1 : 0;
  if (digits.size() - sign <= decimals) {
    digits.insert(sign, decimals + 1 - (digits.size() - sign), '0');
  }
  return digits.insert(digits.size() - decimals, ".");
}

}  // namespace

void Json::new_line() {
  written_ += '\n';
  written_.append(2 * closers_.size(), ' ');
}

Json& Json::member(std::string_view key, std::string_view value) {
  if (!empty_) written_ += ',';
  if (!closers_.empty()) new_line();
  if (!key.empty()) written_ += json_string(key) + ": ";
  written_ += value;
  empty_ = false;
  return *this;
}

Json& Json::open(std::string_view key, std::string_view opener, char closer) {
  member(key, opener);
  closers_ += closer;
  empty_ = true;
  return *this;
}

Json& Json::object(std::string_view key) { return open(key, "{", '}'); }

Json& Json::array(std::string_view key) { return open(key, "[", ']'); }

Json& Json::close() {
  const char closer = closers_.back();
  closers_.pop_back();
  if (!empty_) new_line();
  written_ += closer;
  if (closers_.empty()) written_ += '\n';
  empty_ = false;
  return *this;
}

Json& Json::text(std::string_view key, std::string_view value) {
  return member(key, json_string(value));
}

Json& Json::text_or_null(std::string_view key, std::string_view value) {
  return value.empty() ? member(key, "null") : text(key, value);
}

Json& Json::number(std::string_view key, os::Metric value,
                   std::size_t decimals) {
  return member(key, value ? json_number(*value, decimals) : "null");
}

Json& Json::flag(std::string_view key, std::optional<bool> value) {
  return member(key, !value ? "null" : *value ? "true" : "false");
}

}  // namespace autometric::runner
