#include "os/platform.h"

#ifdef AUTOMETRIC_WINDOWS

#include "os/windows/async_pipe_writer.h"

#include <process.h>

#include <array>
#include <atomic>

#include "os/self.h"
#include "os/windows/metrics.h"

namespace autometric::os::windows {
namespace {

constexpr DWORD patience_ms = 100;

// A console, a socket or a pipe that we may not ask is always worth a try.
bool may_have_room(HANDLE pipe, std::size_t bytes, Priority priority) {
  IO_STATUS_BLOCK status{};
  FILE_PIPE_LOCAL_INFORMATION info{};
  if (GetFileType(pipe) != FILE_TYPE_PIPE ||
      NtQueryInformationFile(pipe, &status, &info, sizeof info,
                             FilePipeLocalInformation) != 0) {
    return true;
  }
  const bool server = info.NamedPipeEnd == PIPE_SERVER_END;
  return worth_writing(server ? info.OutboundQuota : info.InboundQuota,
                       info.WriteQuotaAvailable, bytes, priority);
}

OwnedHandle new_event() {
  return OwnedHandle(CreateEventW(nullptr, FALSE, FALSE, nullptr));
}

}  // namespace

int write_whole(HANDLE destination, std::string_view bytes) {
  DWORD written = 0;
  if (!WriteFile(destination, bytes.data(), bytes.size(), &written, nullptr)) {
    return static_cast<int>(GetLastError());
  }
  return written == bytes.size() ? 0 : error_no_room;
}

// The record and the result belong to the thread from `posted` until `done`.
struct AsyncPipeWriter::Shared {
  OwnedHandle destination;
  OwnedHandle posted;
  OwnedHandle done;
  std::atomic<bool> begun{false};
  std::atomic<bool> dismissed{false};
  std::array<char, 4096> record{};
  std::size_t size = 0;
  Priority priority = Priority::routine;
  int result = 0;
};

unsigned __stdcall AsyncPipeWriter::serve(void* argument) {
  const std::unique_ptr<std::shared_ptr<Shared>> share(
      static_cast<std::shared_ptr<Shared>*>(argument));
  Shared& shared = **share;
  while (WaitForSingleObject(shared.posted.get(), INFINITE) == WAIT_OBJECT_0 &&
         !shared.dismissed) {
    shared.begun = true;
    HANDLE destination = shared.destination.get();
    const bool room = may_have_room(destination, shared.size, shared.priority);
    shared.result =
        room && !shared.dismissed
            ? write_whole(destination, {shared.record.data(), shared.size})
            : error_no_room;
    SetEvent(shared.done.get());
  }
  return 0;
}

int AsyncPipeWriter::start(OwnedHandle destination) {
  shared_ = std::make_shared<Shared>();
  shared_->destination = std::move(destination);
  shared_->posted = new_event();
  shared_->done = new_event();
  if (!shared_->posted || !shared_->done) return ERROR_NO_SYSTEM_RESOURCES;
  pin_library();
  auto* share = new std::shared_ptr<Shared>(shared_);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the C library's choice of type.
  thread_ = OwnedHandle(reinterpret_cast<HANDLE>(
      _beginthreadex(nullptr, 65'536, serve, share,
                     STACK_SIZE_PARAM_IS_A_RESERVATION, nullptr)));
  if (thread_) return 0;
  delete share;
  return ERROR_NO_SYSTEM_RESOURCES;
}

// A cancellation can come just before the write that it is meant for. A thread
// that stays stuck closes the destination itself when it gets free.
AsyncPipeWriter::~AsyncPipeWriter() {
  if (!thread_) return;
  shared_->dismissed = true;
  SetEvent(shared_->posted.get());
  for (int attempt = 0; attempt < 4; ++attempt) {
    CancelSynchronousIo(thread_.get());
    if (WaitForSingleObject(thread_.get(), patience_ms / 4) != WAIT_TIMEOUT) {
      break;
    }
  }
}

int AsyncPipeWriter::write(std::string_view bytes, Priority priority) {
  Shared& shared = *shared_;
  const auto done_within = [&](DWORD milliseconds) {
    return WaitForSingleObject(shared.done.get(), milliseconds) ==
           WAIT_OBJECT_0;
  };
  if (bytes.size() > shared.record.size()) return ERROR_INVALID_PARAMETER;
  if (stuck_ && !done_within(0)) return error_no_room;
  shared.size = bytes.copy(shared.record.data(), bytes.size());
  shared.priority = priority;
  shared.begun = false;
  SetEvent(shared.posted.get());
  // On a busy node the thread may wait for a core, which is no fault of the
  // reader's.
  for (int turn = 0; turn < 20; ++turn) {
    stuck_ = !done_within(patience_ms);
    if (!stuck_ || shared.begun) break;
  }
  return stuck_ ? error_no_room : shared.result;
}

}  // namespace autometric::os::windows

#endif
