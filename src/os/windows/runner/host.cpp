#include "os/platform.h"

#ifdef AUTOMETRIC_WINDOWS

#include "os/windows/api.h"

#include <shellapi.h>

#include <algorithm>
#include <array>

#include "os/output.h"
#include "os/runner/host.h"
#include "os/self.h"

namespace autometric::runner {
namespace {

using os::windows::narrow;
using os::windows::widen;

HANDLE native(os::Handle handle) { return reinterpret_cast<HANDLE>(handle); }

int error_unless(BOOL succeeded) {
  return succeeded != 0 ? 0 : static_cast<int>(GetLastError());
}

int open_into(OwnedFile& file, const std::string& path, DWORD access,
              DWORD how) {
  HANDLE handle =
      CreateFileW(widen(path).c_str(), access,
                  FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                  nullptr, how, FILE_ATTRIBUTE_NORMAL, nullptr);
  if (handle == INVALID_HANDLE_VALUE) return error_unless(FALSE);
  file = OwnedFile(reinterpret_cast<os::Handle>(handle));
  return 0;
}

// For the calls that fill a buffer with a path and return its length.
template <typename Getter>
std::string path_from(Getter get) {
  std::wstring path(get(0, nullptr), L'\0');
  const DWORD size = get(static_cast<DWORD>(path.size()), path.data());
  path.resize(size < path.size() ? size : 0);
  return narrow(path);
}

}  // namespace

int OwnedFile::create(const std::string& path) {
  return open_into(*this, path, GENERIC_WRITE, CREATE_NEW);
}

int OwnedFile::open_to_read(const std::string& path) {
  return open_into(*this, path, GENERIC_READ, OPEN_EXISTING);
}

int OwnedFile::open_to_discard() {
  return open_into(*this, "NUL", GENERIC_WRITE, OPEN_EXISTING);
}

void OwnedFile::close() {
  if (is_open()) CloseHandle(native(handle_));
  handle_ = os::no_handle;
}

// The size lets a fast writer go on while the copier sleeps between polls.
int open_pipe(OwnedFile& reader, OwnedFile& writer) {
  HANDLE read_end = nullptr;
  HANDLE write_end = nullptr;
  const int error =
      error_unless(CreatePipe(&read_end, &write_end, nullptr, 1 << 20));
  if (error != 0) return error;
  reader = OwnedFile(reinterpret_cast<os::Handle>(read_end));
  writer = OwnedFile(reinterpret_cast<os::Handle>(write_end));
  return 0;
}

os::Handle standard_handle(Standard stream) {
  constexpr std::array<DWORD, 3> names{STD_INPUT_HANDLE, STD_OUTPUT_HANDLE,
                                       STD_ERROR_HANDLE};
  return reinterpret_cast<os::Handle>(
      GetStdHandle(names[static_cast<std::size_t>(stream)]));
}

int write_all(os::Handle handle, std::string_view bytes) {
  while (!bytes.empty()) {
    DWORD written = 0;
    const auto size = static_cast<DWORD>(bytes.size());
    const int error = error_unless(
        WriteFile(native(handle), bytes.data(), size, &written, nullptr));
    if (error != 0) return error;
    // A full pipe in non-blocking mode takes nothing.
    if (written == 0) Sleep(1);
    bytes.remove_prefix(written);
  }
  return 0;
}

std::size_t read_some(os::Handle handle, char* buffer, std::size_t capacity) {
  DWORD size = 0;
  ReadFile(native(handle), buffer, static_cast<DWORD>(capacity), &size,
           nullptr);
  return size;
}

bool means_reader_left(int error) {
  return error == ERROR_BROKEN_PIPE || error == ERROR_NO_DATA ||
         error == ERROR_PIPE_NOT_CONNECTED;
}

bool means_exists(int error) { return error == ERROR_FILE_EXISTS; }

std::string describe_error(int error) { return os::Output::describe(error); }

PathKind path_kind(const std::string& path) {
  if (lstrcmpiA(path.c_str(), "NUL") == 0) return PathKind::other;
  const DWORD attributes = GetFileAttributesW(widen(path).c_str());
  if (attributes == INVALID_FILE_ATTRIBUTES) return PathKind::missing;
  return (attributes & FILE_ATTRIBUTE_DIRECTORY) != 0 ? PathKind::other
                                                      : PathKind::file;
}

int replace_content(const std::string& path, std::string_view bytes) {
  OwnedFile file;
  const int error = open_into(file, path, GENERIC_WRITE, TRUNCATE_EXISTING);
  return error != 0 ? error : write_all(file.handle(), bytes);
}

// Windows cancels a thread's I/O when its process exits.
int replace_content_by(const std::string& path, std::string_view bytes,
                       std::int64_t deadline_ns) {
  using Task = std::pair<std::string, std::string>;
  const LPTHREAD_START_ROUTINE body = [](void* argument) -> DWORD {
    const std::unique_ptr<Task> task(static_cast<Task*>(argument));
    return replace_content(task->first, task->second);
  };
  auto* const task = new Task(path, bytes);
  const os::windows::OwnedHandle thread(
      CreateThread(nullptr, 0, body, task, 0, nullptr));
  if (!thread) return static_cast<int>(body(task));
  const std::int64_t left_ms = (deadline_ns - os::steady_ns()) / 1'000'000;
  DWORD error = ERROR_TIMEOUT;
  if (WaitForSingleObject(thread.get(), std::max<std::int64_t>(left_ms, 0)) ==
      WAIT_OBJECT_0) {
    GetExitCodeThread(thread.get(), &error);
  }
  return static_cast<int>(error);
}

int make_folder(const std::string& path) {
  return error_unless(CreateDirectoryW(widen(path).c_str(), nullptr));
}

int remove_file(const std::string& path) {
  return error_unless(DeleteFileW(widen(path).c_str()));
}

// main()'s arguments have been through the ANSI code page, and MinGW may have
// expanded their wildcards.
std::vector<std::string> start_up(int /*count*/, char** /*arguments*/) {
  int count = 0;
  wchar_t** wide = CommandLineToArgvW(GetCommandLineW(), &count);
  std::vector<std::string> words;
  for (int i = 1; i < count; ++i) words.push_back(narrow(wide[i]));
  LocalFree(wide);
  return words;
}

std::string working_folder() { return path_from(GetCurrentDirectoryW); }

std::string absolute_path(const std::string& path) {
  const std::wstring given = widen(path);
  return path_from([&](DWORD size, wchar_t* buffer) {
    return GetFullPathNameW(given.c_str(), size, buffer, nullptr);
  });
}

std::string own_executable() {
  std::wstring path(32768, L'\0');
  path.resize(GetModuleFileNameW(nullptr, path.data(), path.size()));
  return narrow(path);
}

std::string temporary_folder() { return path_from(GetTempPathW); }

std::string user_name() { return os::environment("USERNAME"); }

std::string system_name() { return "Windows"; }

std::vector<os::GpuModel> listed_gpus(const std::string& /*root*/) {
  return {};
}

}  // namespace autometric::runner

#endif
