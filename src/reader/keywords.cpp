#include "reader/keywords.h"

#include <cstdint>
#include <cstring>
#include <utility>

#include "reader/text.h"

namespace autometric::reader {
namespace {

constexpr std::size_t hashed_bytes = sizeof(std::uint32_t);

std::size_t hash_of_beginning(const char* text) {
  std::uint32_t bytes = 0;
  std::memcpy(&bytes, text, hashed_bytes);
  return (bytes * 2654435761U) >> 16;
}

}  // namespace

void Keywords::add(Keyword keyword) {
  if (keyword.text.size() < hashed_bytes) return;
  beginnings_.set(hash_of_beginning(keyword.text.data()));
  keywords_.push_back(std::move(keyword));
}

std::optional<Keywords::Match> Keywords::find(std::string_view text) const {
  for (std::size_t at = 0; at + hashed_bytes <= text.size(); ++at) {
    if (!beginnings_[hash_of_beginning(text.data() + at)]) continue;
    for (const Keyword& keyword : keywords_) {
      if (keyword.text[0] == text[at] &&
          starts_with(text.substr(at), keyword.text)) {
        return Match{&keyword, at};
      }
    }
  }
  return std::nullopt;
}

}  // namespace autometric::reader
