#include <map>
#include <string>

#include "check.h"
#include "recorder/r/r_messages.h"

namespace {

using autometric::r::Messages;

const char* untranslated(const char* english) { return english; }

// Made up, with what real catalogs have: spaces at the ends, another unit, the
// call first, and numbers in another order.
const char* translated(const char* english) {
  static const std::map<std::string, const char*> catalog{
      {"Error: ", " Oops: "},
      {"Error in %s : ", " %s failed: "},
      {"Calls:", " Via: "},
      {"cannot allocate vector of size %0.1f Gb", " %0.1f Go refused "},
      {"'R_Calloc' could not allocate memory (%.0f of %u bytes)",
       "no room for %2$u bytes times %1$.0f"}};
  const auto found = catalog.find(english);
  return found == catalog.end() ? english : found->second;
}

std::int64_t refused(const Messages& messages, const char* text) {
  const auto refusal = messages.refusal_in(text);
  return refusal ? refusal->bytes.value_or(0) : -1;
}

}  // namespace

TEST(a_refusal_has_its_size) {
  Messages messages(untranslated);
  messages.refresh();
  CHECK(refused(messages, "cannot allocate vector of size 1.5 Gb") == 3 << 29);
  CHECK(refused(messages, "cannot allocate vector of size 1,5 Mb") == 3 << 19);
  CHECK(refused(messages, "x: cannot allocate vector of size 12 Kb") == 12288);
  CHECK(refused(messages, "cannot allocate memory block of size 2 Tb") ==
        std::int64_t{2} << 40);
  CHECK(refused(messages,
                "'R_Calloc' could not allocate memory (100 of 8 bytes)") ==
        800);
  CHECK(
      refused(messages, "could not allocate memory (3 Mb) in C function 'x'") ==
      3 << 20);
  CHECK(refused(messages, "std::bad_alloc") == 0);
  CHECK(refused(messages, "cannot allocate vector of size") == -1);
  CHECK(refused(messages, "object 'memory' not found") == -1);
  CHECK(refused(messages, "") == -1);
}

TEST(a_limit_of_r_is_not_a_size) {
  Messages messages(untranslated);
  messages.refresh();
  const auto limit = messages.refusal_in(
      "vector memory limit of 16.0 Gb reached, see mem.maxVSize()");
  CHECK(limit && limit->resource == "R heap" && !limit->bytes);
  CHECK(
      messages.refusal_in("cons memory exhausted (limit reached?)")->resource ==
      "R heap");
  CHECK(messages.refusal_in("memory exhausted (limit reached?)")->resource ==
        "memory");
}

TEST(a_message_loses_its_call_and_traceback) {
  Messages messages(untranslated);
  messages.refresh();
  CHECK(messages.message_in("Error: a : b\n") == "a : b");
  CHECK(messages.message_in(
            "Error in f(\"x\\\" : y\") : \n  a\nb\nCalls: g -> f\n") == "a\nb");
  CHECK(messages.message_in("Error in f() (from a.R#1) : a\n") == "a");
  CHECK(messages.message_in("Error: ") == "");
  CHECK(!messages.message_in("Error in f(\"cut : short"));
  CHECK(!messages.message_in("a"));
}

TEST(messages_are_read_in_translation_and_in_english) {
  Messages messages(translated);
  messages.refresh();
  CHECK(messages.message_in(" f(1) failed: a\n Via:  g -> f\n") == "a");
  CHECK(messages.message_in(" Oops: a\n") == "a");
  CHECK(messages.message_in("Error in f(1) : a\n") == "a");
  CHECK(refused(messages, "10.5 Go refused") == std::int64_t{21} << 29);
  CHECK(refused(messages, "no room for 8 bytes times 100") == 800);
  CHECK(refused(messages, "cannot allocate vector of size 1.0 Gb") == 1 << 30);
}
