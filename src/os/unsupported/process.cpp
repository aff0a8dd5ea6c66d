// For a system that we cannot measure. It builds anywhere, so that logs can be
// read there; nothing is recorded, and no metric is made up.
#include "os/platform.h"

#ifdef AUTOMETRIC_UNSUPPORTED

#include <chrono>
#include <cstdlib>

#include "os/output.h"
#include "os/process.h"
#include "os/process_identity.h"
#include "os/resource_limits.h"
#include "os/self.h"

namespace autometric::os {
namespace {

constexpr const char* refusal = "This system is not supported";

template <typename Clock, typename Unit>
std::int64_t now() {
  return std::chrono::duration_cast<Unit>(Clock::now().time_since_epoch())
      .count();
}

}  // namespace

bool supported() { return false; }
Pid own_pid() { return 0; }
bool is_fork() { return false; }
std::int64_t steady_ns() {
  return now<std::chrono::steady_clock, std::chrono::nanoseconds>();
}
std::int64_t wall_us() {
  return now<std::chrono::system_clock, std::chrono::microseconds>();
}
Metric thread_cpu_ns() { return std::nullopt; }
std::uint64_t random_bits() { return static_cast<std::uint64_t>(steady_ns()); }
Metric malloc_bytes() { return std::nullopt; }
std::string environment(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}
std::vector<std::string> environment_entries() { return {}; }
void set_variable(const char*, const std::string&) {}
std::uint64_t environment_stamp() { return 0; }
bool call_on_exit(void (*)(int)) { return false; }
void pin_library() {}
std::string start_thread(void* (*)(void*), void*) { return refusal; }

struct WakeEvent::State {};
WakeEvent::WakeEvent() = default;
WakeEvent::~WakeEvent() = default;
void WakeEvent::wait_until(std::int64_t) {}
void WakeEvent::ring() {}

ProcessState Process::open(Pid pid, Keep, const char* root) {
  pid_ = pid;
  root_ = root;
  return ProcessState::unreadable;
}
void Process::close() {
  start_ = 0;
  handles_.fill(no_handle);
  slots_ = {};
}
Metric Process::cpu_ns() { return std::nullopt; }
Metric Process::peak_bytes() { return std::nullopt; }
ProcessState Process::read(Memory&) { return ProcessState::unreadable; }
ProcessState Process::read(ProcessInfo&) { return ProcessState::unreadable; }
Detail Process::detail() { return {}; }
IoCounters Process::io_counters() { return {}; }
std::optional<Sharing> Process::sharing() { return std::nullopt; }
Metric Process::main_thread_cpu_ns() const { return std::nullopt; }
Metric Process::reaped_cpu_ns() const { return std::nullopt; }
bool Process::reset_peak() { return false; }
ThreadActivity Process::thread_activity() { return {}; }

struct ChildFinder::State {};
ChildFinder::ChildFinder(const char*) {}
ChildFinder::~ChildFinder() = default;
bool ChildFinder::self_may_have_children() { return true; }
bool ChildFinder::begin() { return false; }
std::size_t ChildFinder::children(Pid, Pid*, std::size_t) { return 0; }

struct Output::State {};
Output::Output() = default;
Output::~Output() = default;
int Output::open(const std::string&) { return 1; }
void Output::close() {}
int Output::write(std::string_view, Priority) { return 1; }
std::size_t Output::batch_bytes() const { return max_write_bytes; }
bool Output::reopen_if_rotated() { return false; }
std::string Output::describe(int) { return refusal; }

std::string host_name() { return {}; }
std::string boot_id() { return {}; }

struct ResourceLimits::State {};
ResourceLimits::ResourceLimits(Pid, const std::string&) {}
ResourceLimits::~ResourceLimits() = default;
Metric ResourceLimits::group_memory_bytes() { return std::nullopt; }
Metric ResourceLimits::oom_kills() { return std::nullopt; }
Metric ResourceLimits::node_available_bytes() { return std::nullopt; }
Metric ResourceLimits::node_oom_kills() { return std::nullopt; }
void ResourceLimits::refresh() {}

}  // namespace autometric::os

#endif
