// A thread for a reading that may block: on a file server that is away, on a
// driver, or over thousands of processes. Whoever asks waits only as long as it
// chooses, so neither the job nor its samples are held up.
#ifndef AUTOMETRIC_RECORDER_RUN_ASYNC_READER_H
#define AUTOMETRIC_RECORDER_RUN_ASYNC_READER_H

#include <cstdint>
#include <memory>

#include "os/platform.h"

namespace autometric {

// For one asking thread at a time.
class AsyncReader {
 public:
  class Task {
   public:
    virtual ~Task() = default;
    virtual void run() noexcept = 0;
    virtual void finish() noexcept {}  // The thread's last act.
  };

  // Throws std::runtime_error if no thread can be started.
  explicit AsyncReader(std::unique_ptr<Task> task);

  // A thread that is stuck is left behind, and frees the task if it returns.
  ~AsyncReader();
  AsyncReader(const AsyncReader&) = delete;
  AsyncReader& operator=(const AsyncReader&) = delete;

  // From ask() until the task has run, only its thread may touch the task.
  bool busy() const;
  void ask();

  // False if the task is still busy at the deadline, a time of steady_ns().
  bool wait_until(std::int64_t deadline_ns);

  // CPU time of the last run. Only while not busy.
  std::int64_t cost_ns() const;

 private:
  struct Shared;
  static void* serve(void* shared);

  Shared* shared_;
  os::Pid owner_;
};

}  // namespace autometric

#endif
