#include "os/platform.h"

#ifdef AUTOMETRIC_WINDOWS

#include "os/windows/api.h"

#include <io.h>

#include <array>
#include <atomic>

#include "os/output.h"
#include "os/windows/async_pipe_writer.h"
#include "os/windows/metrics.h"

namespace autometric::os {
namespace {

using windows::OwnedHandle;

int last_error() { return static_cast<int>(GetLastError()); }

// A program with a window, such as Rgui, has no standard handles.
OwnedHandle duplicate(int descriptor) {
  HANDLE source = nullptr;
  if (descriptor == 1 || descriptor == 2) {
    source =
        GetStdHandle(descriptor == 1 ? STD_OUTPUT_HANDLE : STD_ERROR_HANDLE);
  } else if (const std::intptr_t found = _get_osfhandle(descriptor);
             found > 0) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): a handle is not an address.
    source = reinterpret_cast<HANDLE>(found);
  }
  // As a source, INVALID_HANDLE_VALUE would stand for this process.
  if (source == nullptr || source == INVALID_HANDLE_VALUE) return {};
  HANDLE copy = nullptr;
  DuplicateHandle(GetCurrentProcess(), source, GetCurrentProcess(), &copy, 0,
                  FALSE, DUPLICATE_SAME_ACCESS);
  return OwnedHandle(copy);
}

std::wstring absolute(const std::string& path) {
  const std::wstring given = windows::widen(path == "/dev/null" ? "NUL" : path);
  std::wstring full(GetFullPathNameW(given.c_str(), 0, nullptr, nullptr), 0);
  const DWORD size =
      GetFullPathNameW(given.c_str(), full.size(), full.data(), nullptr);
  full.resize(size < full.size() ? size : 0);
  return windows::unlimited_path(full);
}

// Others may read, write, rename and delete the file meanwhile.
OwnedHandle open_shared(const std::wstring& path, DWORD access, DWORD mode) {
  return OwnedHandle(
      CreateFileW(path.c_str(), access | FILE_READ_ATTRIBUTES | SYNCHRONIZE,
                  FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                  nullptr, mode, FILE_ATTRIBUTE_NORMAL, nullptr));
}

// With the right to append but not to write, each write lands whole at the end,
// whoever else is appending. A pipe gives that right another meaning.
OwnedHandle open_appending(const std::wstring& path) {
  if (path.rfind(L"\\\\.\\", 0) == 0) {
    return open_shared(path, GENERIC_WRITE, OPEN_EXISTING);
  }
  return open_shared(path, FILE_APPEND_DATA, OPEN_ALWAYS);
}

std::optional<FILE_STANDARD_INFO> standing_of(const OwnedHandle& file) {
  FILE_STANDARD_INFO info{};
  if (!GetFileInformationByHandleEx(file.get(), FileStandardInfo, &info,
                                    sizeof info)) {
    return std::nullopt;
  }
  return info;
}

std::int64_t size_of(const OwnedHandle& file) {
  const auto standing = standing_of(file);
  return standing ? standing->EndOfFile.QuadPart : 0;
}

// When in doubt, such as while a file server is away, the file has not moved.
bool has_moved(const OwnedHandle& file, const std::wstring& path) {
  const OwnedHandle named = open_shared(path, 0, OPEN_EXISTING);
  if (!named) {
    const int error = last_error();
    return error == ERROR_FILE_NOT_FOUND || error == ERROR_PATH_NOT_FOUND;
  }
  BY_HANDLE_FILE_INFORMATION ours{};
  BY_HANDLE_FILE_INFORMATION theirs{};
  return GetFileInformationByHandle(file.get(), &ours) &&
         GetFileInformationByHandle(named.get(), &theirs) &&
         (ours.dwVolumeSerialNumber != theirs.dwVolumeSerialNumber ||
          ours.nFileIndexHigh != theirs.nFileIndexHigh ||
          ours.nFileIndexLow != theirs.nFileIndexLow);
}

// Cuts the path short in place, so as not to allocate.
void create_folders_of(std::wstring& path) {
  for (wchar_t& letter : path) {
    if (letter != L'\\') continue;
    letter = L'\0';
    CreateDirectoryW(path.c_str(), nullptr);
    letter = L'\\';
  }
}

}  // namespace

struct Output::State {
  OwnedHandle file;
  std::optional<windows::AsyncPipeWriter>
      pipe_writer;    // For anything but a file.
  std::wstring path;  // Empty unless we opened a file.
  std::atomic<bool> is_writing{false};
  std::atomic<std::int64_t> least_size{0};
  int error = ERROR_INVALID_HANDLE;  // Why there is no file.
};

Output::Output() : state_(std::make_unique<State>()) {}
Output::~Output() = default;

int Output::open(const std::string& path) {
  close();
  OwnedHandle handle;
  std::wstring full;
  if (const auto descriptor = stream_descriptor(path)) {
    handle = duplicate(*descriptor);
    if (!handle) return ERROR_INVALID_HANDLE;
  } else {
    full = absolute(path);
    if (full.empty()) return ERROR_INVALID_NAME;
    handle = open_appending(full);
    if (!handle) return last_error();
  }
  if (GetFileType(handle.get()) != FILE_TYPE_DISK) {
    const int error = state_->pipe_writer.emplace().start(std::move(handle));
    if (error != 0) close();
    return error;
  }
  state_->least_size = size_of(handle);
  state_->file = std::move(handle);
  state_->path = std::move(full);
  return 0;
}

void Output::close() {
  state_->file = {};
  state_->pipe_writer.reset();
  state_->path.clear();
  state_->error = ERROR_INVALID_HANDLE;
}

int Output::write(std::string_view bytes, Priority priority) {
  if (state_->pipe_writer) {
    // A handler of console events runs on a thread of its own.
    if (state_->is_writing.exchange(true)) return windows::error_no_room;
    const int error = state_->pipe_writer->write(bytes, priority);
    state_->is_writing = false;
    return error;
  }
  if (!state_->file) return state_->error;
  const int error = windows::write_whole(state_->file.get(), bytes);
  if (error == 0) state_->least_size += bytes.size();
  return error;
}

std::size_t Output::batch_bytes() const { return max_write_bytes; }

bool Output::reopen_if_rotated() {
  State& state = *state_;
  if (state.path.empty()) return false;
  // On some file systems a deleted file keeps its name, and bars a new one,
  // until every handle to it is closed.
  const auto standing = standing_of(state.file);
  if (standing && standing->DeletePending) state.file = {};
  if (state.file && !has_moved(state.file, state.path)) {
    if (!standing) return false;
    const std::int64_t size = standing->EndOfFile.QuadPart;
    return size < state.least_size.exchange(size);
  }
  OwnedHandle file = open_appending(state.path);
  if (!file && last_error() == ERROR_PATH_NOT_FOUND) {
    create_folders_of(state.path);
    file = open_appending(state.path);
  }
  if (!file) {
    state.error = last_error();
    return false;
  }
  state.least_size = size_of(file);
  state.file = std::move(file);
  return true;
}

std::string Output::describe(int error_code) {
  if (error_code == windows::error_no_room)
    return "Nothing is reading the pipe fast enough";
  std::array<wchar_t, 512> buffer{};
  const DWORD size = FormatMessageW(
      FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS |
          FORMAT_MESSAGE_MAX_WIDTH_MASK,
      nullptr, error_code, 0, buffer.data(), buffer.size(), nullptr);
  std::string text = windows::narrow({buffer.data(), size});
  text.erase(text.find_last_not_of(" .\r\n") + 1);
  return text.empty() ? "Error " + std::to_string(error_code) : text;
}

}  // namespace autometric::os

#endif
