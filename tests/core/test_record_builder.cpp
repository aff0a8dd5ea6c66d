#include <limits>
#include <string>

#include "check.h"
#include "recorder/output/log_writer.h"
#include "recorder/output/record_builder.h"

namespace {

using autometric::Label;
using autometric::RecordBuilder;
namespace format = autometric::format;

std::string escaped(std::string_view text) {
  return std::string(Label(text).escaped());
}

std::string repeated(const std::string& text, int count) {
  std::string all;
  for (int i = 0; i < count; ++i) all += text;
  return all;
}

}  // namespace

// Logs of version 1 must keep opening, so these numbers never change.
TEST(record_fields_of_version_1_are_pinned) {
  CHECK(format::record_marker == "__AM1__");
  CHECK(format::sample::tree_memory_kib == 2 && format::sample::swap_kib == 6);
  CHECK(format::sample::oom_kills == 10 && format::enter::malloc_kib == 5);
  CHECK(format::leave::completed == 8 && format::leave::count == 13);
  CHECK(format::leave::duration_sd_ns == 19 && format::child::cpu_us == 2);
  CHECK(format::sample::busy_threads == 15 && format::child::exited == 4);
  CHECK(format::leave::peak_added_kib == 20 && format::at::resident_kib == 1);
}

TEST(record_text_is_escaped) {
  CHECK(escaped("a|b'c\"d#e\\f%g\nh\x7f") ==
        "a%7Cb%27c%22d%23e%5Cf%25g%0Ah%7F");
  CHECK(escaped("___AM1__ __AUTOMETRIC__") == "__%5FAM1__ _%5FAUTOMETRIC__");
  CHECK(escaped("__DEFAULT__") == "__DEFAULT__");
}

TEST(record_text_is_valid_and_cut_between_characters) {
  const std::string wide = "\xF0\x9F\x98\x80";
  CHECK(escaped(repeated(wide, 300)) == repeated(wide, 255));
  CHECK(escaped(repeated("|", 300)) == repeated("%7C", 255));
  CHECK(escaped("caf\xE9!") == "caf\xEF\xBF\xBD!");
  CHECK(escaped("\xED\xA0\x80") == repeated("\xEF\xBF\xBD", 3));
}

TEST(record_numbers_are_spelled_one_way) {
  RecordBuilder record;
  record.number(-5).number({}).number_or_na({}).thousandths_or_na(1007);
  record.real(0.1).real(-1.5e-300).real(1e15).real({});
  record.real(std::numeric_limits<double>::infinity());
  record.keyed("a", 1).keyed("b", {}).keyed_text("c", "");
  CHECK(record.finish() == "|-5||NA|1.007|0.1|-1.5e-300|1e+15||Inf|a=1|;\n");
}

TEST(record_leaves_out_whole_fields_that_do_not_fit) {
  RecordBuilder record;
  for (int i = 0; i < 9; ++i) record.keyed_text("key", repeated("|", 255));
  const std::string_view line = record.keyed("last", 1).finish();
  CHECK(line == repeated("|key=" + repeated("%7C", 255), 5) + "|last=1|;\n");
  CHECK(line.size() <= format::max_record_bytes);
}

TEST(record_run_ids_differ_and_begin_with_a_letter) {
  const std::string first = autometric::Identity::fresh().run;
  CHECK(first.size() == format::run_id_bytes && first[0] >= 'a');
  CHECK(first != autometric::Identity::fresh().run);
}
