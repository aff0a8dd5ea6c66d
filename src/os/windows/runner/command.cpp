#include "os/platform.h"

#ifdef AUTOMETRIC_WINDOWS

#include "os/windows/api.h"

#include <algorithm>

#include "os/runner/command.h"
#include "os/runner/host.h"
#include "os/windows/command_line.h"

namespace autometric::runner {
namespace {

HANDLE native(const OwnedFile& file) {
  return file.is_open() ? reinterpret_cast<HANDLE>(file.handle()) : nullptr;
}

OwnedFile owned(HANDLE handle) {
  return handle != nullptr ? OwnedFile(reinterpret_cast<os::Handle>(handle))
                           : OwnedFile();
}

OwnedFile inheritable_copy(os::Handle handle, Standard otherwise) {
  if (handle == os::no_handle) handle = standard_handle(otherwise);
  HANDLE copy = nullptr;
  // INVALID_HANDLE_VALUE would be taken for the current process.
  if (handle != os::no_handle) {
    DuplicateHandle(GetCurrentProcess(), reinterpret_cast<HANDLE>(handle),
                    GetCurrentProcess(), &copy, 0, TRUE, DUPLICATE_SAME_ACCESS);
  }
  return owned(copy);
}

// Programs that insist on leaving the job may, or they would fail to start.
OwnedFile create_job() {
  OwnedFile job = owned(CreateJobObjectW(nullptr, nullptr));
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
  limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_BREAKAWAY_OK;
  SetInformationJobObject(native(job), JobObjectExtendedLimitInformation,
                          &limits, sizeof limits);
  return job;
}

JOBOBJECT_BASIC_ACCOUNTING_INFORMATION accounts_of(const OwnedFile& job) {
  JOBOBJECT_BASIC_ACCOUNTING_INFORMATION accounts{};
  if (job.is_open()) {
    QueryInformationJobObject(native(job), JobObjectBasicAccountingInformation,
                              &accounts, sizeof accounts, nullptr);
  }
  return accounts;
}

void CALLBACK on_process_exit(void* /*context*/, BOOLEAN /*timed_out*/) {
  wake_runner();
}

}  // namespace

struct Command::State {
  os::Pid pid = 0;
  OwnedFile process;
  OwnedFile thread;
  OwnedFile job;  // Not open if the process could not be put in one.
  HANDLE exit_watch = nullptr;
  std::string failure;
  bool ended = false;
  CommandResult result;
  os::Metric signal_sent;

  void spawn(const Words& words, const StandardHandles& handles);

  void fail(std::string reason, int status) {
    failure = std::move(reason);
    result.exit_code = status;
    ended = true;
  }
};

void Command::State::spawn(const Words& words, const StandardHandles& handles) {
  const OwnedFile in = inheritable_copy(handles[0], Standard::in);
  const OwnedFile out = inheritable_copy(handles[1], Standard::out);
  const OwnedFile err = inheritable_copy(handles[2], Standard::err);
  STARTUPINFOW startup{};
  startup.cb = sizeof startup;
  startup.dwFlags = STARTF_USESTDHANDLES;
  startup.hStdInput = native(in);
  startup.hStdOutput = native(out);
  startup.hStdError = native(err);
  std::wstring line = os::windows::widen(windows_line(words));
  PROCESS_INFORMATION created{};
  if (CreateProcessW(nullptr, line.data(), nullptr, nullptr, TRUE,
                     CREATE_SUSPENDED, nullptr, nullptr, &startup,
                     &created) == 0) {
    const DWORD error = GetLastError();
    const bool missing =
        error == ERROR_FILE_NOT_FOUND || error == ERROR_PATH_NOT_FOUND;
    fail(describe_error(static_cast<int>(error)),
         missing ? status_not_found : status_not_executable);
    return;
  }
  pid = static_cast<os::Pid>(created.dwProcessId);
  process = owned(created.hProcess);
  thread = owned(created.hThread);
  job = create_job();
  if (AssignProcessToJobObject(native(job), created.hProcess) == 0) job.close();
  if (RegisterWaitForSingleObject(&exit_watch, created.hProcess,
                                  on_process_exit, nullptr, INFINITE,
                                  WT_EXECUTEONLYONCE) == 0) {
    exit_watch = nullptr;
    fail(describe_error(static_cast<int>(GetLastError())),
         status_runner_failed);
    TerminateProcess(created.hProcess, status_runner_failed);
  }
}

Command::Command(const Words& words, const StandardHandles& handles)
    : state_(std::make_unique<State>()) {
  if (unsafe_for_batch_file(words)) {
    state_->fail("a batch file cannot be given any of \" % ! ^ & | < >",
                 status_not_executable);
  } else {
    state_->spawn(words, handles);
  }
}

Command::~Command() {
  if (state_->exit_watch != nullptr) {
    UnregisterWaitEx(state_->exit_watch, INVALID_HANDLE_VALUE);
  }
}

os::Pid Command::pid() const { return state_->pid; }

void Command::release() {
  if (!state_->ended) ResumeThread(native(state_->thread));
}

const std::string& Command::failure() const { return state_->failure; }

void Command::collect() {
  State& state = *state_;
  if (state.ended ||
      WaitForSingleObject(native(state.process), 0) != WAIT_OBJECT_0) {
    return;
  }
  state.ended = true;
  DWORD code = 0;
  GetExitCodeProcess(native(state.process), &code);
  // Codes such as 0xC0000005 come out negative, as cmd.exe shows them.
  const auto exit_code = static_cast<std::int32_t>(code);
  state.result.exit_code = exit_code;
  if (state.signal_sent == std::int64_t{exit_code} - status_signal_base) {
    state.result.signal = state.signal_sent;
  }
}

bool Command::ended() const { return state_->ended; }

bool Command::tree_is_running() {
  return !state_->ended || accounts_of(state_->job).ActiveProcesses > 0;
}

// The console has told the command already.
void Command::forward(const Signal& /*signal*/) {}

// Windows has no way to ask.
void Command::end_tree(bool force) {
  State& state = *state_;
  if (state.pid == 0) return;
  if (!state.signal_sent) {
    state.signal_sent = force ? signal_kill : signal_terminate;
  }
  const auto code = static_cast<UINT>(status_signal_base + *state.signal_sent);
  if (state.job.is_open()) {
    TerminateJobObject(native(state.job), code);
  } else {
    TerminateProcess(native(state.process), code);
  }
}

// The job's own peak counts committed memory, which is not resident memory.
CommandResult Command::result() const {
  CommandResult result = state_->result;
  if (state_->pid == 0) return result;
  const JOBOBJECT_BASIC_ACCOUNTING_INFORMATION job = accounts_of(state_->job);
  const auto own = os::windows::times_of(native(state_->process));
  result.tree_cpu_ns = std::max<std::int64_t>(
      100 * (job.TotalUserTime.QuadPart + job.TotalKernelTime.QuadPart),
      own ? own->cpu_ns : 0);
  PROCESS_MEMORY_COUNTERS memory{};
  if (GetProcessMemoryInfo(native(state_->process), &memory, sizeof memory) !=
          0 &&
      memory.PeakWorkingSetSize > 0) {
    result.peak_bytes = static_cast<std::int64_t>(memory.PeakWorkingSetSize);
  }
  return result;
}

}  // namespace autometric::runner

#endif
