#include "reader/line_parser.h"

#include <algorithm>

namespace autometric::reader {
namespace {

using format::record_marker;
using format::sample_marker;

constexpr std::string_view tail_opening = " __AM1__|s|";

bool is_marker(std::string_view here) {
  return starts_with(here, sample_marker) || starts_with(here, record_marker);
}

// A marker that is torn before its last underscores can seem whole with those
// of the next one.
bool borrows_underscores(std::string_view here) {
  const std::size_t size = starts_with(here, sample_marker)
                               ? sample_marker.size()
                               : record_marker.size();
  return is_marker(here.substr(size - 2)) || is_marker(here.substr(size - 1));
}

// The place of the next marker, or the size of `line`. It looks for the 'A',
// as underscores are common in names.
std::size_t next_marker(std::string_view line, std::size_t from) {
  if (from + 2 >= line.size()) return line.size();
  for (std::size_t at = line.find('A', from + 2); at != npos;
       at = line.find('A', at + 1)) {
    const std::string_view here = line.substr(at - 2);
    if (is_marker(here) && !borrows_underscores(here)) return at - 2;
  }
  return line.size();
}

// What lies between the "marker|" that ends at `from` and the next marker.
std::string_view fields_from(std::string_view line, std::size_t from) {
  line = line.substr(0, from + LineParser::reach);
  return line.substr(from, next_marker(line, from) - from);
}

bool is_cut_off(std::string_view rest) {
  return rest.empty() || rest == "\r" || starts_with(rest, "__A");
}

// These two tell a record, even a torn one, from prose about its marker.
bool opens_sample(std::string_view here) {
  if (!starts_with(here, sample_marker)) return false;
  here.remove_prefix(sample_marker.size());
  if (!starts_with(here, "|")) return false;
  here.remove_prefix(1);
  return is_cut_off(here) || is_digit(here.front());
}

bool opens_record(std::string_view here) {
  if (!starts_with(here, record_marker)) return false;
  here = here.substr(record_marker.size(), 64);
  if (!starts_with(here, "|")) return false;
  int separators = 0;
  for (; !is_cut_off(here); here.remove_prefix(1)) {
    const char c = here.front();
    if (separators == 3) return is_digit(c);
    if (c == '|') {
      ++separators;
    } else if (!is_lower(c) && !is_digit(c) && c != '_') {
      return false;
    }
  }
  return true;
}

// Whether `before`, which a sample marker follows, is the end of a sample whose
// beginning was lost.
bool is_headless(std::string_view before) {
  if (!ends_with(before, "|")) return false;
  before.remove_suffix(1);
  const std::size_t bar = before.rfind('|');
  return bar != npos && bar > 0 && is_digit(before[bar - 1]);
}

}  // namespace

std::size_t LineParser::parse_part(std::string_view part) {
  if (part.size() <= 2 * reach) return 0;
  // Stop between two events of a JSON export, if that is what this is.
  const std::size_t earliest = part.size() - 2 * reach;
  const std::size_t brace = part.substr(earliest, reach).rfind('{');
  return parse_until(part, earliest + (brace == npos ? reach : brace));
}

std::size_t LineParser::parse_until(std::string_view line, std::size_t limit) {
  std::size_t done = similar_sample(line);
  for (std::size_t at = next_marker(line, done); at < limit;) {
    const std::string_view here = line.substr(at);
    const std::string_view before = line.substr(done, at - done);
    const bool is_sample = opens_sample(here);
    if (is_sample || opens_record(here)) {
      if (!before.empty()) sink_.text(before);
      sample_.label = record_.label = label_ending(before);
      done = is_sample ? sample_at(line, at) : record_at(line, at);
    } else if (starts_with(here, sample_marker) && is_headless(before)) {
      done = tail_at(line, at + sample_marker.size(), false);
    }
    at = next_marker(line, std::max(done, at + 1));
  }
  if (done < limit) sink_.text(line.substr(done, limit - done));
  return std::max(done, limit);
}

std::size_t LineParser::sample_at(std::string_view line, std::size_t at) {
  const std::size_t begin = at + sample_marker.size() + 1;
  const std::string_view fields = fields_from(line, begin);
  const std::size_t end = begin + fields.size();
  const std::string_view after = line.substr(end);
  // A sample torn just after a separator must not borrow the next one's marker.
  if (!starts_with(after, sample_marker) || opens_sample(after)) {
    ++damaged_;
    return end;
  }
  const bool sound = ends_with(fields, "|") &&
                     fields_.sample(fields, line.substr(0, at), sample_);
  const std::size_t tail = end + sample_marker.size();
  opening_.clear();
  if (sound && at == 0) note_spelling(line.substr(0, tail));
  return tail_at(line, tail, sound);
}

void LineParser::note_spelling(std::string_view sample) {
  const std::string_view numbers = fields_.last_metrics();
  if (numbers.empty() || sample.size() > format::max_record_bytes) return;
  const auto begin = static_cast<std::size_t>(numbers.data() - sample.data());
  opening_ = sample.substr(0, begin);
  closing_ = sample.substr(begin + numbers.size());
}

std::size_t LineParser::similar_sample(std::string_view line) {
  if (opening_.empty() || !starts_with(line, opening_)) return 0;
  std::string_view rest = line.substr(opening_.size());
  const std::size_t size = fields_.other_metrics(rest, sample_);
  if (size == npos || !starts_with(rest.substr(size), closing_)) return 0;
  rest.remove_prefix(size + closing_.size());
  // With anything else after it, the marker might belong to the next record.
  if (!rest.empty() && rest != "\r" && rest.front() != ' ') return 0;
  sample_.label = record_.label = no_label;
  return tail_at(line, line.size() - rest.size(), true);
}

std::size_t LineParser::tail_at(std::string_view line, std::size_t at,
                                bool sound) {
  const std::string_view after = line.substr(at);
  Tail tail = starts_with(after, " _") ? Tail::torn : Tail::absent;
  if (starts_with(after, tail_opening)) {
    const std::size_t begin = at + 1 + record_marker.size() + 1;
    const std::string_view fields = fields_from(line, begin);
    const std::size_t size = fields_.record(fields, record_);
    if (sound && size != npos && known(sample_.time_seconds)) {
      record_.time_us = std::llround(sample_.time_seconds * 1e3) * 1000;
      sink_.sample(sample_, record_);
      return begin + size;
    }
    at = begin + std::min(size, fields.size());
  } else if (tail == Tail::torn && starts_with(after, " __AM1__|")) {
    // The tail is cut within its opening, unless another record stands here.
    const std::size_t begin = at + tail_opening.size() - 2;
    const std::string_view fields = trimmed(fields_from(line, begin));
    if (fields.size() < 2) at = begin + fields.size();
  }
  if (!fields_.expects_tail()) tail = Tail::not_expected;
  if (!sound || !sink_.bare_sample(sample_, tail)) ++damaged_;
  return at;
}

std::size_t LineParser::record_at(std::string_view line, std::size_t at) {
  const std::size_t begin = at + record_marker.size() + 1;
  const std::string_view fields = fields_from(line, begin);
  const std::size_t size = fields_.record(fields, record_);
  if (size == npos || record_.kind == Kind::sample) {
    ++damaged_;
  } else {
    sink_.record(record_);
  }
  return begin + std::min(size, fields.size());
}

}  // namespace autometric::reader
