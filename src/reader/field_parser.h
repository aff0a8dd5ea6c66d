// Turns the fields of one record into a Sample or a Record.
#ifndef AUTOMETRIC_READER_FIELD_PARSER_H
#define AUTOMETRIC_READER_FIELD_PARSER_H

#include <cstddef>
#include <string>
#include <string_view>

#include "reader/records.h"

namespace autometric::reader {

// Marks as missing the zeros that versions before 1.0.0 write when they could
// not measure: for a process that is gone, or a zombie.
void blank_unmeasured(Sample& sample);

class FieldParser {
 public:
  explicit FieldParser(TextPool& pool);

  // `fields` lies between "marker|" and the closing marker. `before` is the
  // line up to the record, which tells whether an export has quoted it.
  bool sample(std::string_view fields, std::string_view before, Sample& sample);

  // Where the numbers stood in the `fields` of the last sample. Empty if other
  // numbers there could change the meaning of the rest.
  std::string_view last_metrics() const { return metrics_; }

  // Reads new numbers into the last sample. Gives the number of bytes that they
  // take up at the start of `text`, or npos.
  std::size_t other_metrics(std::string_view text, Sample& sample) const;

  // Whether the last sample came from version 1.0.0 or later.
  bool expects_tail() const { return escaped_; }

  // `fields` follows "marker|" and may go on past the record. Gives the number
  // of bytes that the record takes up, or npos if it is damaged.
  std::size_t record(std::string_view fields, Record& record);

 private:
  // Most lines repeat the text of the line before.
  struct Recent {
    std::string spelled;
    TextId text = no_text;
  };

  bool version(std::string_view field);
  TextId text(std::string_view field, bool escaped, std::string_view before,
              Recent& recent);
  bool text_field(Cursor& cursor, Recent& recent, TextId& field);
  bool fields_of_kind(Cursor& cursor, Record& record);
  std::size_t plain_record(std::string_view fields, Record& record);

  TextPool& pool_;
  TextId default_phase_;
  bool escaped_ = false;
  std::string_view metrics_;
  Recent version_, name_, phase_, other_;
  std::string decoded_;
};

}  // namespace autometric::reader

#endif
