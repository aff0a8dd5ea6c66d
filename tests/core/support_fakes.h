// A clock and a destination that the tests of the recorder's parts control.
#ifndef AUTOMETRIC_TESTS_SUPPORT_FAKES_H
#define AUTOMETRIC_TESTS_SUPPORT_FAKES_H

#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "recorder/output/log_writer.h"
#include "recorder/run/polling_thread.h"

namespace check {

struct FakeClock : autometric::Clock {
  std::int64_t now_ns() const override { return now; }
  std::int64_t thread_cpu_ns() const override { return 0; }

  std::int64_t now = 1'000'000'000;
};

struct FakeDestination : autometric::Destination {
  using Fields = std::vector<std::string>;

  int write(std::string_view lines, autometric::os::Priority) override {
    if (error == 0) writes.emplace_back(lines);
    return error;
  }
  bool reopen_if_rotated() override { return std::exchange(is_rotated, false); }
  Losses losses() override { return lost; }

  // The records of a kind, from their marker on, split at their bars.
  std::vector<Fields> records(const std::string& kind) const {
    std::vector<Fields> found;
    for (const std::string& written : writes) {
      std::istringstream lines(written);
      for (std::string line; std::getline(lines, line);) {
        const std::size_t at = line.find("__AM1__|" + kind + "|");
        if (at == std::string::npos) continue;
        std::istringstream parts(line.substr(at));
        Fields& fields = found.emplace_back();
        for (std::string part; std::getline(parts, part, '|');) {
          fields.push_back(part);
        }
      }
    }
    return found;
  }

  std::vector<std::string> writes;
  int error = 0;
  bool is_rotated = false;
  Losses lost;
};

// Its clock starts at FakeClock's first second, which is 5 s in the log.
inline autometric::Identity fake_identity() {
  return {"abcdefghij", 0, 5'000'000, FakeClock().now};
}

}  // namespace check

#endif
