// What the core's tests share, on top of doctest. They build without R, so that
// they run under sanitizers and under Wine. `core-tests -tc='*NAME*'` runs
// some.
#ifndef AUTOMETRIC_TESTS_CHECK_H
#define AUTOMETRIC_TESTS_CHECK_H

// These assertions compile fastest, and also work in a HELPER. The tests
// install signal handlers of their own.
#define DOCTEST_CONFIG_SUPER_FAST_ASSERTS
#define DOCTEST_CONFIG_NO_SHORT_MACRO_NAMES
#define DOCTEST_CONFIG_NO_POSIX_SIGNALS
#define DOCTEST_CONFIG_NO_WINDOWS_SEH
#include <doctest.h>

#include <functional>
#include <string>

namespace check {

// Registers what `core-tests --helper NAME` does, for tests that need another
// process. Its result is the exit code.
bool add_helper(const char* name, int (*body)()) noexcept;
const std::string& program_path();

// Polls until the condition holds; false after 30 seconds.
bool eventually(const std::function<bool()>& condition);

// A folder that is removed with this object.
class Scratch {
 public:
  Scratch();
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  const std::string& root() const { return root_; }
  std::string path(const std::string& name) const;

  // Creates the folders on the way.
  void write(const std::string& name, const std::string& content) const;
  std::string read(const std::string& name) const;

 private:
  std::string root_;
};

}  // namespace check

#define TEST(name) DOCTEST_TEST_CASE(#name)

// Reported as skipped where the condition holds.
#define TEST_UNLESS(condition, name) \
  DOCTEST_TEST_CASE(#name* doctest::skip(condition))

#define HELPER(name)                                                 \
  static int name();                                                 \
  static const bool name##_added = check::add_helper(#name, (name)); \
  static int name()

// A failure ends the test. The cast admits && and std::optional.
#define CHECK(...) DOCTEST_REQUIRE_UNARY(static_cast<bool>(__VA_ARGS__))

#endif
