// Takes one of the command's output streams to a file, to the runner's own
// stream, to both or to neither. Only for both is anything copied, and by a
// process of its own, so that the command can outlive the runner.
#ifndef AUTOMETRIC_RUNNER_STREAM_CAPTURE_H
#define AUTOMETRIC_RUNNER_STREAM_CAPTURE_H

#include <memory>
#include <string>

#include "os/runner/stream_copier.h"

namespace autometric::runner {

class StreamCapture {
 public:
  // `file` is not open if the stream is not captured. Construct it before
  // the runner adopts orphans.
  StreamCapture(Standard stream, OwnedFile file, bool echo);

  // For the command; os::no_handle if it gets the runner's own stream.
  os::Handle handle() const { return for_command_.handle(); }

  // Once the command has been created.
  void start();

  // Once it has ended. wake_runner() is called when drained() turns true.
  void stop() { stop_writer_.close(); }
  bool drained() const { return !copier_ || copier_->done; }

  // What went wrong, if anything.
  std::string problem() const;

 private:
  Standard stream_;
  OwnedFile for_command_;
  OwnedFile stop_writer_;
  std::shared_ptr<StreamCopier> copier_;
  std::string problem_;
};

}  // namespace autometric::runner

#endif
