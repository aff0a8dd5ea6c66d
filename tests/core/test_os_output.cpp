// Destinations, on every system.
#include "os/output.h"

#ifndef AUTOMETRIC_UNSUPPORTED

#ifdef AUTOMETRIC_LINUX
#include <fcntl.h>
#include <unistd.h>
#endif

#include <array>
#include <cstdio>
#include <filesystem>
#include <sstream>

#include "check.h"
#include "os/self.h"
#include "support_load.h"

namespace fs = std::filesystem;
using namespace autometric::os;

namespace {

constexpr int lines_each = 2000;
constexpr int rounds = 4;

bool put(Output& output, const std::string& text) {
  return output.write(text, Priority::essential) == 0;
}

std::string numbered_line(char writer, int number) {
  return std::string(1 + number % 300, writer) + std::to_string(number) + '\n';
}

// Wine, unlike Windows, gives no sign that an open file has been deleted.
void delete_log(const fs::path& path) {
  fs::path doomed = path;
  if (check::under_wine()) fs::rename(path, doomed.concat(".doomed"));
  CHECK(fs::remove(doomed));
}

class WorkingFolder {
 public:
  ~WorkingFolder() {
    std::error_code ignored;
    fs::current_path(before_, ignored);
  }

 private:
  fs::path before_ = fs::current_path();
};

}  // namespace

TEST(os_output_appends_bytes_as_they_are_to_a_utf8_path) {
  const check::Scratch scratch;
  const std::string name = "Zo\xC3\xAB \xE6\x97\xA5\xF0\x9F\x93\x88/a b.log";
  scratch.write(name, "old\n");
  Output output;
  CHECK(output.open(scratch.path(name)) == 0);
  CHECK(put(output, "new\n"));
  CHECK(scratch.read(name) == "old\nnew\n");
  output.close();
  CHECK(!put(output, "late\n"));
}

TEST(os_output_explains_what_it_cannot_open) {
  const check::Scratch scratch;
  Output output;
  for (const std::string& path : {scratch.root(), scratch.path("absent/a.log"),
                                  std::string("/dev/fd/900"), std::string()}) {
    const int error = output.open(path);
    CHECK(error != 0);
    const std::string reason = Output::describe(error);
    CHECK(reason.size() > 8 && reason.find('\n') == reason.npos);
    CHECK(!put(output, "line\n"));
  }
}

TEST(os_output_takes_the_null_device) {
  Output output;
  CHECK(output.open("/dev/null") == 0);
  CHECK(put(output, "line\n"));
  CHECK(!output.reopen_if_rotated());
}

TEST(os_output_stays_put_when_the_working_folder_changes) {
  const check::Scratch scratch;
  const WorkingFolder restore;
  scratch.write("elsewhere/keep", "");
  fs::current_path(fs::u8path(scratch.root()));
  Output output;
  CHECK(output.open("a.log") == 0);
  fs::current_path("elsewhere");
  CHECK(!output.reopen_if_rotated());
  CHECK(put(output, "line\n"));
  CHECK(scratch.read("a.log") == "line\n");
}

TEST(os_output_starts_again_after_deletion_rotation_and_truncation) {
  const check::Scratch scratch;
  const fs::path path = fs::u8path(scratch.path("a.log"));
  Output output;
  CHECK(output.open(scratch.path("a.log")) == 0);
  CHECK(put(output, "deleted\n") && !output.reopen_if_rotated());
  delete_log(path);
  CHECK(output.reopen_if_rotated() && put(output, "rotated\n") &&
        !output.reopen_if_rotated());
  fs::rename(path, fs::u8path(scratch.path("a.log.1")));
  CHECK(output.reopen_if_rotated() && put(output, "truncated\n") &&
        !output.reopen_if_rotated());
  scratch.write("a.log", "");
  CHECK(output.reopen_if_rotated() && put(output, "kept\n") &&
        !output.reopen_if_rotated());
  CHECK(scratch.read("a.log.1") == "rotated\n");
  CHECK(scratch.read("a.log") == "kept\n");
}

TEST(os_output_of_two_writers_comes_together_after_deletion) {
  const check::Scratch scratch;
  std::array<Output, 2> outputs;
  for (Output& output : outputs) CHECK(output.open(scratch.path("a.log")) == 0);
  delete_log(fs::u8path(scratch.path("a.log")));
  // Windows may keep the name taken until both have let go.
  for (Output& output : outputs) output.reopen_if_rotated();
  for (Output& output : outputs) output.reopen_if_rotated();
  for (Output& output : outputs) CHECK(put(output, "line\n"));
  CHECK(scratch.read("a.log") == "line\nline\n");
}

HELPER(os_appender) {
  Output output;
  CHECK(output.open(check::hear()) == 0);
  check::say("open");
  int number = 0;
  for (auto name = check::hear(); !name.empty(); name = check::hear()) {
    for (const int end = number + lines_each / rounds; number < end; ++number) {
      CHECK(put(output, numbered_line(name[0], number)));
    }
    check::say("written");
  }
  return 0;
}

TEST(os_output_keeps_lines_whole_among_other_writers_and_a_reader) {
  const check::Scratch scratch;
  std::array<check::Child, 3> writers{check::Child("os_appender"),
                                      check::Child("os_appender"),
                                      check::Child("os_appender")};
  for (check::Child& writer : writers) writer.tell(scratch.path("a.log"));
  for (check::Child& writer : writers) CHECK(writer.hear() == "open");
  for (int turn = 0; turn < 3 * rounds; ++turn) {
    writers[turn % 3].tell(std::string(1, 'a' + turn % 3));
    // Wine finds the end of the file and writes there in two steps, so there
    // the writers take turns.
    if (check::under_wine()) writers[turn % 3].hear();
    CHECK(check::eventually([&] { return !scratch.read("a.log").empty(); }));
  }
  for (check::Child& writer : writers) CHECK(writer.wait() == 0);

  std::array<int, 3> next{};
  std::istringstream log(scratch.read("a.log"));
  for (std::string line; std::getline(log, line);) {
    CHECK(line + '\n' == numbered_line(line.at(0), next.at(line[0] - 'a')++));
  }
  CHECK(next == std::array{lines_each, lines_each, lines_each});
}

HELPER(os_talker) {
  for (const char* path : {"/dev/stdout", "/dev/fd/1"}) {
    Output output;
    CHECK(output.open(path) == 0);
    check::say("before");
    CHECK(put(output, std::string(path) + '\n') && !output.reopen_if_rotated());
  }
  check::say("after");
  return 0;
}

TEST(os_output_shares_standard_output_and_leaves_it_open) {
  check::Child child("os_talker");
  for (const char* line :
       {"before", "/dev/stdout", "before", "/dev/fd/1", "after"}) {
    CHECK(child.hear() == line);
  }
  CHECK(child.wait() == 0);
}

// Nobody reads this helper's output until it has exited.
HELPER(os_flooder) {
  Output output;
  CHECK(output.open("/dev/stdout") == 0);
  const std::string line = std::string(199, 'x') + '\n';
  int refused = 0;
  for (int turn = 0; turn < 10'000; ++turn) {
    refused += output.write(line, Priority::routine) != 0;
  }
  CHECK(refused > 0 && refused < 10'000);
  if (check::under_wine()) return 0;
  CHECK(put(output, "essential\n"));
  check::say(std::string(400, 'y'));
  return 0;
}

TEST(os_output_drops_records_rather_than_fill_a_pipe) {
  check::Child child("os_flooder");
  CHECK(child.wait() == 0);
  CHECK(child.hear() == std::string(199, 'x'));
}

TEST_UNLESS(check::under_wine(), os_output_leaves_room_in_a_flooded_pipe) {
  check::Child child("os_flooder");
  CHECK(child.wait() == 0);
  std::string line = child.hear();
  while (line == std::string(199, 'x')) line = child.hear();
  CHECK(line == "essential");
  CHECK(child.hear() == std::string(400, 'y'));
}

#ifdef AUTOMETRIC_LINUX
TEST(os_output_leaves_a_page_of_a_pipe_whatever_the_size_of_its_writes) {
  for (const std::size_t size : {100, 512, 1400, 2049, 2800, 4096}) {
    std::array<int, 2> ends{};
    CHECK(pipe2(ends.data(), O_NONBLOCK) == 0);
    Output output;
    CHECK(output.open("/dev/fd/" + std::to_string(ends[1])) == 0);
    std::size_t taken = 0;
    while (put(output, std::string(size, 'x'))) taken += size;
    CHECK(taken > 20'000);
    const std::string own(max_write_bytes, 'y');
    CHECK(write(ends[1], own.data(), own.size()) == max_write_bytes);
    for (const int end : ends) close(end);
  }
}
#endif

HELPER(os_persister) {
  Output output;
  CHECK(output.open("/dev/stdout") == 0);
  for (int number = 0; number < lines_each; ++number) {
    const std::string line = numbered_line('a', number);
    CHECK(check::eventually([&] { return put(output, line); }));
  }
  return 0;
}

// On Windows a line that was given up on may arrive all the same.
TEST(os_output_goes_on_once_a_pipe_is_read) {
  check::Child child("os_persister");
  std::string last;
  for (int number = 0; number < lines_each;) {
    const std::string line = child.hear() + '\n';
    CHECK(line == last || line == numbered_line('a', number++));
    last = line;
  }
  CHECK(child.wait() == 0);
}

#endif
