// Copies a pipe to a file and to one of the runner's own streams, as tee does.
#ifndef AUTOMETRIC_OS_RUNNER_STREAM_COPIER_H
#define AUTOMETRIC_OS_RUNNER_STREAM_COPIER_H

#include <array>
#include <atomic>
#include <vector>

#include "os/runner/host.h"

namespace autometric::runner {

// Shared with the thread that copies or waits for the copying, which a stalled
// reader can keep waiting until the runner exits.
struct StreamCopier {
  OwnedFile source;
  OwnedFile file;
  os::Handle echo = os::no_handle;
  OwnedFile stop_reader;  // Reaches its end when the command has ended.
  OwnedFile outcome;      // From the process that copies, if there is one.
  std::vector<char> buffer = std::vector<char>(65536);
  std::atomic<int> file_error{0};
  std::atomic<int> echo_error{0};
  std::atomic<bool> done{false};

  // Copies one read. 0 at the end of the stream, or if nobody reads the echo.
  std::size_t copy_some() {
    const std::size_t size =
        read_some(source.handle(), buffer.data(), buffer.size());
    const std::string_view bytes(buffer.data(), size);
    if (file_error == 0) file_error = write_all(file.handle(), bytes);
    if (echo_error == 0) echo_error = write_all(echo, bytes);
    return means_reader_left(echo_error) ? 0 : size;
  }

  // Copies until told to stop, and then what is in the pipe. True if some
  // process can still write more.
  bool copy_until_stopped();

  // Leaves all copying to a process that is not the runner's child and lasts as
  // long as the pipe has a writer, if the system can. That sends its Errors to
  // `outcome` once it has done what copy_until_stopped() does.
  void hand_over();
  using Errors = std::array<int, 2>;  // Of the file and of the echo.
};

}  // namespace autometric::runner

#endif
