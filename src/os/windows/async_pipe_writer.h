#ifndef AUTOMETRIC_OS_WINDOWS_ASYNC_PIPE_WRITER_H
#define AUTOMETRIC_OS_WINDOWS_ASYNC_PIPE_WRITER_H

#include "os/windows/api.h"

#include <memory>
#include <string_view>

#include "os/output.h"

namespace autometric::os::windows {

// Bit 29 marks an error code as an application's own.
inline constexpr int error_no_room = 1 << 29;

// Writes to a pipe or a console from a thread of its own. Windows cannot say
// whether such a write will block: even asking waits behind anyone who is stuck
// writing to the same handle, and a pipe's non-blocking mode would apply to the
// job's own output too.
class AsyncPipeWriter {
 public:
  AsyncPipeWriter() = default;
  ~AsyncPipeWriter();
  AsyncPipeWriter(const AsyncPipeWriter&) = delete;
  AsyncPipeWriter& operator=(const AsyncPipeWriter&) = delete;

  // Both return 0 or an error code. A write that gets stuck holds up its caller
  // for a tenth of a second; until it ends, others are refused at once.
  int start(OwnedHandle destination);
  int write(std::string_view bytes, Priority priority);

 private:
  struct Shared;
  static unsigned __stdcall serve(void* argument);

  std::shared_ptr<Shared> shared_;
  OwnedHandle thread_;
  bool stuck_ = false;
};

// Returns 0 or an error code.
int write_whole(HANDLE destination, std::string_view bytes);

}  // namespace autometric::os::windows

#endif
