// Finds the records in a line, and tells damage from other text.
#ifndef AUTOMETRIC_READER_LINE_PARSER_H
#define AUTOMETRIC_READER_LINE_PARSER_H

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "reader/field_parser.h"
#include "reader/records.h"

namespace autometric::reader {

class LineParser {
 public:
  // The most that a record takes up, once JSON has escaped it.
  static constexpr std::size_t reach = 4 * format::max_record_bytes;

  LineParser(TextPool& pool, Sink& sink) : fields_(pool), sink_(sink) {}

  void parse(std::string_view line) { parse_until(line, line.size()); }

  // For the first part of a line too long to hold. Gives the number of bytes
  // dealt with, which leaves at most twice `reach`.
  std::size_t parse_part(std::string_view part);

  std::int64_t damaged() const { return damaged_; }

 private:
  // These take the place of a marker and give the place after its record.
  std::size_t sample_at(std::string_view line, std::size_t at);
  std::size_t tail_at(std::string_view line, std::size_t at, bool sound);
  std::size_t record_at(std::string_view line, std::size_t at);

  // Most lines differ from the last sample's only in their numbers and tail.
  // Gives the place after such a sample, or 0.
  std::size_t similar_sample(std::string_view line);
  void note_spelling(std::string_view sample);

  std::size_t parse_until(std::string_view line, std::size_t limit);

  FieldParser fields_;
  Sink& sink_;
  Sample sample_;
  Record record_;
  // The line of `sample_` before and after its numbers, up to the tail.
  std::string opening_, closing_;
  std::int64_t damaged_ = 0;
};

}  // namespace autometric::reader

#endif
