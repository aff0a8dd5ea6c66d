// What only Windows has.
#include "os/platform.h"

#ifdef AUTOMETRIC_WINDOWS

#include "os/windows/api.h"

#include <algorithm>

#include "check.h"
#include "os/resource_limits.h"
#include "os/self.h"
#include "os/windows/metrics.h"
#include "support_load.h"

using check::mib;
using namespace autometric::os;
using windows::OwnedHandle;

namespace {

OwnedHandle create(const std::string& path, DWORD sharing) {
  return OwnedHandle(CreateFileW(windows::widen(path).c_str(), GENERIC_WRITE,
                                 sharing, nullptr, CREATE_ALWAYS, 0, nullptr));
}

bool put(Output& output, const std::string& text) {
  return output.write(text, Priority::routine) == 0;
}

// The reading end of a named pipe.
struct Listener {
  std::string path = R"(\\.\pipe\core-)" + std::to_string(random_bits());
  OwnedHandle end{CreateNamedPipeW(windows::widen(path).c_str(),
                                   PIPE_ACCESS_INBOUND, PIPE_TYPE_BYTE, 1, 4096,
                                   4096, 0, nullptr)};

  // Empty once the writer has closed its end.
  std::string read() const {
    std::string text(8192, '\0');
    DWORD size = 0;
    ReadFile(end.get(), text.data(), text.size(), &size, nullptr);
    return text.substr(0, size);
  }
};

}  // namespace

TEST(os_windows_environment_is_utf8) {
  SetEnvironmentVariableW(L"AUTOMETRIC_TEXT", L"\u00E9\u65E5");
  CHECK(environment("AUTOMETRIC_TEXT") == "\xC3\xA9\xE6\x97\xA5");
}

TEST(os_windows_output_takes_a_long_path_and_remakes_its_folder) {
  const check::Scratch scratch;
  const std::string folder = std::string(150, 'f');
  const std::string name = folder + "/" + std::string(150, 'n');
  scratch.write(folder + "/keep", "");
  Output output;
  CHECK(output.open(scratch.path(name)) == 0);
  CHECK(put(output, "line\n"));
  std::wstring path = windows::widen(scratch.path(name));
  std::replace(path.begin(), path.end(), L'/', L'\\');
  path = windows::unlimited_path(path);
  const std::wstring moved = windows::widen(scratch.path("moved"));
  CHECK(MoveFileW(path.c_str(), moved.c_str()));
  CHECK(scratch.read("moved") == "line\n");

  CHECK(DeleteFileW(windows::widen(scratch.path(folder + "/keep")).c_str()));
  CHECK(RemoveDirectoryW(windows::widen(scratch.path(folder)).c_str()));
  CHECK(output.reopen_if_rotated());
  output.close();
  CHECK(DeleteFileW(path.c_str()));
}

TEST(os_windows_output_refuses_a_locked_file_and_a_name_that_is_not_utf8) {
  const check::Scratch scratch;
  const OwnedHandle locked = create(scratch.path("a.log"), 0);
  Output output;
  CHECK(output.open(scratch.path("a.log")) == ERROR_SHARING_VIOLATION);
  CHECK(output.open(scratch.path("\xE9.log")) == ERROR_INVALID_NAME);
}

TEST(os_windows_output_lets_an_open_log_be_deleted) {
  const check::Scratch scratch;
  const std::wstring path = windows::widen(scratch.path("a.log"));
  Output output;
  CHECK(output.open(scratch.path("a.log")) == 0);
  CHECK(DeleteFileW(path.c_str()));
  output.close();
  CHECK(GetFileAttributesW(path.c_str()) == INVALID_FILE_ATTRIBUTES);
}

TEST(os_windows_output_shares_the_position_of_a_redirected_stream) {
  const check::Scratch scratch;
  const OwnedHandle file =
      create(scratch.path("err"), FILE_SHARE_READ | FILE_SHARE_WRITE);
  HANDLE usual = GetStdHandle(STD_ERROR_HANDLE);
  Output output;
  SetStdHandle(STD_ERROR_HANDLE, nullptr);
  const int without_stream = output.open("/dev/stderr");
  SetStdHandle(STD_ERROR_HANDLE, file.get());
  const int with_stream = output.open("/dev/stderr");
  SetStdHandle(STD_ERROR_HANDLE, usual);
  CHECK(without_stream == ERROR_INVALID_HANDLE && with_stream == 0);
  for (int turn = 0; turn < 2; ++turn) {
    DWORD written = 0;
    CHECK(put(output, "record\n"));
    CHECK(WriteFile(file.get(), "job\n", 4, &written, nullptr));
  }
  CHECK(scratch.read("err") == "record\njob\nrecord\njob\n");
}

TEST(os_windows_output_survives_the_reader_of_a_pipe) {
  Listener listener;
  Output output;
  CHECK(output.open(listener.path) == 0);
  CHECK(put(output, "line\n"));
  CHECK(listener.read() == "line\n");
  listener.end = {};
  CHECK(!put(output, "lost\n"));
}

TEST(os_windows_output_lets_go_of_a_full_pipe_when_closed) {
  const Listener listener;
  Output output;
  CHECK(output.open(listener.path) == 0);
  std::size_t accepted = 0;
  while (put(output, std::string(100, 'x'))) accepted += 100;
  output.close();
  std::size_t received = 0;
  while (const std::size_t size = listener.read().size()) received += size;
  CHECK(accepted > 0 && received >= accepted && received <= accepted + 100);
}

// A process cannot leave a job, so this one is a helper.
HELPER(os_windows_confined) {
  const OwnedHandle job(CreateJobObjectW(nullptr, nullptr));
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION wanted{};
  wanted.BasicLimitInformation.LimitFlags =
      JOB_OBJECT_LIMIT_JOB_MEMORY | JOB_OBJECT_LIMIT_PROCESS_MEMORY;
  wanted.JobMemoryLimit = 512 * mib;
  wanted.ProcessMemoryLimit = 256 * mib;
  CHECK(SetInformationJobObject(job.get(), JobObjectExtendedLimitInformation,
                                &wanted, sizeof wanted));
  CHECK(AssignProcessToJobObject(job.get(), GetCurrentProcess()));
  DWORD_PTR own = 0;
  DWORD_PTR all = 0;
  CHECK(GetProcessAffinityMask(GetCurrentProcess(), &own, &all));
  CHECK(SetProcessAffinityMask(GetCurrentProcess(), own & (~own + 1)));

  const check::Ballast ballast(64 * mib);
  ResourceLimits limits(own_pid(), "");
  CHECK(limits.limits().millicores == 1000);
  CHECK(std::string(limits.limits().group_kind) == "job object");
  CHECK(!limits.oom_kills());
  if (check::under_wine()) return 0;
  CHECK(limits.limits().group_memory_bytes == 512 * mib);
  CHECK(limits.limits().virtual_bytes == 256 * mib);
  CHECK(limits.group_memory_bytes() >= 64 * mib);
  CHECK(limits.group_memory_bytes() <= 128 * mib);
  return 0;
}

TEST(os_windows_limits_follow_the_job_and_the_affinity) {
  check::Child child("os_windows_confined");
  CHECK(child.hear().empty());
  CHECK(child.wait() == 0);
}

TEST(os_windows_process_is_not_opened_by_a_neighbouring_id) {
  Process process;
  CHECK(process.open(own_pid() + 1, Keep::all) == ProcessState::gone);
}

HELPER(os_windows_deserter) {
  STARTUPINFOW startup{};
  startup.cb = sizeof startup;
  PROCESS_INFORMATION orphan{};
  std::wstring line = GetCommandLineW();
  CHECK(CreateProcessW(nullptr, line.data(), nullptr, nullptr, FALSE,
                       CREATE_SUSPENDED, nullptr, nullptr, &startup, &orphan));
  check::say(std::to_string(orphan.dwProcessId));
  return 0;
}

TEST(os_windows_orphan_has_no_parent) {
  check::Child parent("os_windows_deserter");
  const Pid pid = std::stoi(parent.hear());
  const OwnedHandle handle(OpenProcess(PROCESS_TERMINATE, FALSE, pid));
  const std::unique_ptr<void, void (*)(HANDLE)> end_orphan(
      handle.get(), [](HANDLE process) { TerminateProcess(process, 0); });
  parent.wait();
  Process orphan;
  CHECK(orphan.open(pid, Keep::nothing) == ProcessState::alive);
  CHECK(check::eventually([&] {
    const check::Worker stranger;
    ProcessInfo info;
    return orphan.read(info) == ProcessState::alive && info.parent == 0;
  }));
}

#endif
