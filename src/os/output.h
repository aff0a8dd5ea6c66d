// The destination of a log.
#ifndef AUTOMETRIC_OS_OUTPUT_H
#define AUTOMETRIC_OS_OUTPUT_H

#include <memory>
#include <string>
#include <string_view>

#include "os/platform.h"

namespace autometric::os {

// When a pipe fills, routine records are refused first.
enum class Priority { routine, essential };

inline constexpr std::size_t max_write_bytes = 4096;

// For one thread at a time.
class Output {
 public:
  Output();
  ~Output();
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;

  // Opens a file for appending, at a path made absolute now, or duplicates the
  // descriptor behind /dev/stdout, /dev/stderr or /dev/fd/N. Returns 0 or an
  // error code.
  int open(const std::string& path);
  void close();

  // Appends at most max_write_bytes in one piece. It never waits for a reader,
  // never raises a signal, and leaves room in a pipe for the job's own output.
  // Returns 0 or an error code.
  int write(std::string_view bytes, Priority priority);

  // Up to how many bytes several records should share a write.
  std::size_t batch_bytes() const;

  // Opens the path again if the file was deleted or moved. True if writing now
  // goes to a new or truncated file.
  bool reopen_if_rotated();

  static std::string describe(int error_code);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace autometric::os

#endif
