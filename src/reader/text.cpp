#include "reader/text.h"

#include <algorithm>
#include <charconv>
#include <functional>
#include <optional>

#include "format/utf8.h"

namespace autometric::reader {
namespace {

constexpr unsigned replacement_character = 0xFFFD;

void append_utf8(unsigned code, std::string& out) {
  const auto put = [&](unsigned byte) { out += static_cast<char>(byte); };
  if (code < 0x80) return put(code);
  const int following = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  put((0xFF80U >> following) | (code >> (6 * following)));
  for (int i = following - 1; i >= 0; --i) put(0x80 | ((code >> 6 * i) & 0x3F));
}

std::optional<unsigned> hex_at(std::string_view text, std::size_t at,
                               std::size_t digits) {
  if (at + digits > text.size()) return std::nullopt;
  const char* const end = text.data() + at + digits;
  unsigned value = 0;
  if (std::from_chars(text.data() + at, end, value, 16).ptr != end) {
    return std::nullopt;
  }
  return value;
}

// JSON escapes are units of UTF-16. A lone surrogate becomes U+FFFD. Gives the
// number of bytes read at `at`, which is 0 if there is no such escape.
std::size_t append_json_unit(std::string_view text, std::size_t at,
                             std::string& out) {
  const auto unit_at = [&](std::size_t place) {
    return starts_with(text.substr(place), "\\u") ? hex_at(text, place + 2, 4)
                                                  : std::nullopt;
  };
  const std::optional<unsigned> unit = unit_at(at);
  if (!unit) return 0;
  const unsigned low = unit_at(at + 6).value_or(0);
  if ((*unit & 0xFC00) == 0xD800 && (low & 0xFC00) == 0xDC00) {
    append_utf8(0x10000 + ((*unit & 0x3FF) << 10) + (low & 0x3FF), out);
    return 12;
  }
  append_utf8((*unit & 0xF800) == 0xD800 ? replacement_character : *unit, out);
  return 6;
}

}  // namespace

TextId TextPool::intern(std::string_view text) {
  if (2 * strings_.size() > slots_.size()) grow();
  const auto hash =
      static_cast<std::uint32_t>(std::hash<std::string_view>()(text));
  for (std::size_t at = hash;; ++at) {
    Slot& slot = slots_[at & (slots_.size() - 1)];
    if (slot.text == no_text) {
      strings_.emplace_back(text);
      slot = {hash, static_cast<TextId>(strings_.size() - 1)};
      return slot.text;
    }
    if (slot.hash == hash && strings_[slot.text] == text) return slot.text;
  }
}

void TextPool::grow() {
  std::vector<Slot> slots(2 * slots_.size());
  const std::size_t mask = slots.size() - 1;
  for (const Slot& slot : slots_) {
    if (slot.text == no_text) continue;
    std::size_t at = slot.hash & mask;
    while (slots[at].text != no_text) at = (at + 1) & mask;
    slots[at] = slot;
  }
  slots_ = std::move(slots);
}

std::string_view trimmed(std::string_view text) {
  const auto is_blank = [](char c) {
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
  };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

std::string_view leading_digits(std::string_view text) {
  std::size_t size = 0;
  while (size < text.size() && is_digit(text[size])) ++size;
  return text.substr(0, size);
}

std::string percent_decoded(std::string_view text) {
  std::string out;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto byte = text[at] == '%' ? hex_at(text, at + 1, 2) : std::nullopt;
    out += byte ? static_cast<char>(*byte) : text[at];
    if (byte) at += 2;
  }
  return out;
}

std::string json_decoded(std::string_view text) {
  constexpr std::string_view letters = "\"\\/bfnrt";
  constexpr std::string_view meanings = "\"\\/\b\f\n\r\t";
  std::string out;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char next =
        text[at] == '\\' && at + 1 < text.size() ? text[at + 1] : ' ';
    const std::size_t size = next == 'u' ? append_json_unit(text, at, out) : 0;
    if (size > 0) {
      at += size - 1;
    } else if (next != ' ' && letters.find(next) != npos) {
      out += meanings[letters.find(next)];
      ++at;
    } else {
      out += text[at];
    }
  }
  return out;
}

std::string csv_decoded(std::string_view text) {
  std::string out;
  for (std::size_t at = 0; at < text.size(); ++at) {
    out += text[at];
    if (text.substr(at, 2) == "\"\"") ++at;
  }
  return out;
}

void remove_colours(std::string_view text, std::string& out) {
  out.clear();
  for (;;) {
    std::size_t at = text.find("\x1B[");
    out += text.substr(0, at);
    if (at == npos) return;
    at += 2;
    while (at < text.size() && text[at] >= '0' && text[at] <= '?') ++at;
    if (at < text.size() && is_letter(text[at])) ++at;
    text.remove_prefix(at);
  }
}

std::string valid_utf8(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const auto byte = static_cast<unsigned char>(text.front());
    const std::size_t size = byte == 0 ? 0 : utf8_character_bytes(text);
    if (size > 0) {
      out += text.substr(0, size);
    } else {
      append_utf8(byte == 0 ? replacement_character : byte, out);
    }
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return out;
}

int label_ending(std::string_view before) {
  if (!ends_with(before, ": ")) return no_label;
  const std::size_t end = before.size() - 2;
  std::size_t at = end;
  while (at > 0 && end - at < 7 && is_digit(before[at - 1])) --at;
  // Anything else before the digits makes them part of a time or a host name.
  const bool stands_alone =
      at == 0 || std::string_view(" \t\",").find(before[at - 1]) != npos;
  int label = no_label;
  if (stands_alone) {
    std::from_chars(before.data() + at, before.data() + end, label);
  }
  return label;
}

}  // namespace autometric::reader
