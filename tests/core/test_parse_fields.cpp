#include <cstdlib>
#include <string>

#include "check.h"
#include "parse_harness.h"
#include "reader/cursor.h"
#include "reader/text.h"

namespace {

using autometric::reader::Cursor;
using autometric::reader::parse_real;
using autometric::reader::TextId;
using autometric::reader::TextPool;

const char* const many_digits = "9081726354190827364599";

double by_strtod(const std::string& text) {
  return std::strtod(text.c_str(), nullptr);
}

}  // namespace

TEST(parse_reads_numbers_of_every_length) {
  for (std::size_t length = 1; length <= 22; ++length) {
    const std::string whole(many_digits, length);
    const std::string fields = whole + "|" + (whole + ",125|") + "7|";
    Cursor cursor(fields);
    double field = 0;
    CHECK(cursor.number(field) && field == by_strtod(whole));
    CHECK(parse_real(whole) == by_strtod(whole));
    CHECK(parse_real("-" + whole) == -by_strtod(whole));
    // Only the old versions' times and percentages, which are short, may have
    // a comma.
    if (length > 12) continue;
    CHECK(cursor.decimal(field) && field == by_strtod(whole + "125e-3"));
    CHECK(cursor.rest() == "7|");
  }
}

TEST(parse_refuses_any_other_byte_at_any_place_in_a_number) {
  const std::string allowed = "0123456789|.+-eE";
  for (int byte = 0; byte < 256; ++byte) {
    const auto other = static_cast<char>(byte);
    if (allowed.find(other) != std::string::npos) continue;
    for (std::size_t place = 0; place < 12; ++place) {
      std::string fields = std::string(many_digits, 12) + "|";
      fields[place] = other;
      double field = 0;
      CHECK(!Cursor(fields).number(field));
    }
  }
}

TEST(parse_gives_each_text_one_place_however_many_there_are) {
  constexpr TextId count = 100000;
  TextPool pool;
  for (int pass = 0; pass < 2; ++pass) {
    for (TextId i = 1; i <= count; ++i) {
      const std::string text = "task_" + std::to_string(i);
      CHECK(pool.intern(text) == i);
      CHECK(pool[i] == text);
    }
  }
  CHECK(pool.size() == count + 1);
}

TEST(parse_reads_a_line_the_same_whatever_came_before) {
  const std::string marker = "__AUTOMETRIC__";
  const std::string numbers = "0|1798179000.100|61.431|30.715|5132|15398|";
  const std::string tail = " __AM1__|s|0123456789|7|;";
  std::vector<std::string> lines;
  for (const char* opening :
       {"|0.1.2|41|a|", "|0.1.2|41|a|0|", "|0.1.2|41|", "|1.0.0|41|a%7C|"}) {
    for (const std::string& middle :
         {numbers, numbers + "fit|", "3|" + numbers + "fit|",
          std::string("3|0.000|0.000|0.000|0|0|fit|"), numbers.substr(0, 20)}) {
      const std::string line = (marker + opening).append(middle).append(marker);
      for (const std::string& after :
           {std::string(), std::string("\r"), tail, tail.substr(0, 14),
            line.substr(2), line.substr(marker.size()), " " + line}) {
        lines.push_back(line + after);
      }
      lines.push_back("12: " + line);
    }
  }
  std::string pairs;
  for (const std::string& first : lines) {
    for (const std::string& second : lines) {
      pairs.append(first).append("\n").append(second).append("\n");
    }
  }
  const std::vector<std::string> alone = check::list_samples(pairs, true);
  CHECK(alone.size() > lines.size() * lines.size());
  CHECK(check::list_samples(pairs, false) == alone);
}
