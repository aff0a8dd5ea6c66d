#include "runner/stream_capture.h"

#ifndef AUTOMETRIC_UNSUPPORTED

#include <cerrno>

#include "os/runner/events.h"
#include "os/self.h"

namespace autometric::runner {
namespace {

void* copy_in_thread(void* argument) {
  const std::unique_ptr<std::shared_ptr<StreamCopier>> owner(
      static_cast<std::shared_ptr<StreamCopier>*>(argument));
  StreamCopier& copier = **owner;
  if (copier.outcome.is_open()) {
    // A process that is killed sends nothing.
    StreamCopier::Errors errors{EPIPE, 0};
    read_some(copier.outcome.handle(), reinterpret_cast<char*>(&errors),
              sizeof errors);
    copier.file_error = errors[0];
    copier.echo_error = errors[1];
  } else {
    copier.copy_until_stopped();
    // Closing the pipe lets the command find out that its reader has left, as
    // it would have without the runner.
    copier.source.close();
  }
  copier.done = true;
  wake_runner();
  return nullptr;
}

}  // namespace

StreamCapture::StreamCapture(Standard stream, OwnedFile file, bool echo)
    : stream_(stream) {
  if (!echo) {
    for_command_ = std::move(file);
    if (!for_command_.is_open()) for_command_.open_to_discard();
    return;
  }
  if (!file.is_open()) return;
  auto copier = std::make_shared<StreamCopier>();
  int error = open_pipe(copier->stop_reader, stop_writer_);
  if (error == 0) error = open_pipe(copier->source, for_command_);
  if (error != 0) {
    problem_ = describe_error(error);
    return;
  }
  copier->file = std::move(file);
  copier->echo = standard_handle(stream);
  // The first process of a container would adopt the copier, and nothing there
  // outlives it anyway.
  if (os::own_pid() != 1) copier->hand_over();
  copier_ = std::move(copier);
}

void StreamCapture::start() {
  for_command_.close();
  if (!copier_) return;
  auto* owner = new std::shared_ptr<StreamCopier>(copier_);
  if (os::start_thread(copy_in_thread, owner).empty()) return;
  // The command already has the pipe, so something must read it.
  delete owner;
  if (!copier_->outcome.is_open()) copier_->hand_over();
  copier_.reset();
}

std::string StreamCapture::problem() const {
  const std::string name = stream_ == Standard::out ? "stdout" : "stderr";
  if (!problem_.empty()) return "cannot capture " + name + ": " + problem_;
  if (!copier_) return "";
  if (const int error = copier_->file_error) {
    return "the captured " + name + " is cut short: " + describe_error(error);
  }
  const int error = copier_->echo_error;
  if (error == 0 || means_reader_left(error)) return "";
  return "cannot pass on " + name + ": " + describe_error(error);
}

}  // namespace autometric::runner

#endif
