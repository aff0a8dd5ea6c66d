#include "os/process_identity.h"

#ifdef AUTOMETRIC_LINUX

#include <sys/stat.h>
#include <unistd.h>

#include "os/linux/files.h"
#include "os/posix/api.h"

namespace autometric::os {
namespace {

// PROC_PID_INIT_INO: the kernel gives the outermost namespace this number.
constexpr std::int64_t initial_pid_namespace = 0xEFFFFFFC;

Metric pid_namespace_of(std::string_view process) {
  struct stat link {};
  const Path path = Path("/proc/") << process << "/ns/pid";
  if (::stat(path.c_str(), &link) != 0) return std::nullopt;
  return static_cast<std::int64_t>(link.st_ino);
}

// NSpid lists a process's ids, from the reader's namespace inwards.
Metric inner_pid_of(std::string_view process) {
  std::array<char, 32768> buffer;
  const File status(Path("/proc/") << process << "/status");
  std::string_view ids =
      keyed_line(status.read(buffer).value_or(""), "NSpid:").value_or("");
  take_word(ids);
  Metric innermost;
  while (const Metric id = take_number(ids)) innermost = id;
  return innermost;
}

}  // namespace

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string boot_id() {
  std::array<char, 64> buffer;
  const File file(Path("/proc/sys/kernel/random/boot_id"));
  std::string_view text = file.read(buffer).value_or("");
  return std::string(take_word(text));
}

Metric own_pid_namespace() { return pid_namespace_of("self"); }

Metric uptime_ns() { return clock_ns(CLOCK_BOOTTIME); }

// With hidepid, /proc leaves out other users' processes. Linux before 4.1 does
// not list inner ids.
bool sees_all_processes() {
  std::array<char, 32768> buffer;
  const Text status = File(Path("/proc/1/status")).read(buffer);
  return own_pid_namespace() == initial_pid_namespace &&
         keyed_line(status.value_or(""), "NSpid:");
}

std::vector<NestedProcess> nested_processes() {
  std::vector<NestedProcess> found;
  Folder folder(Path("/proc"));
  while (const Text name = folder.next()) {
    const Metric inner = to_number(*name) ? inner_pid_of(*name) : std::nullopt;
    if (!inner) continue;
    std::array<char, 1024> buffer;
    const File file(Path("/proc/") << *name << "/stat");
    const auto stat = parse_stat(file.read(buffer).value_or(""));
    if (!stat || stat->has_exited()) continue;
    found.push_back(
        {static_cast<Pid>(*inner), stat->start_ticks, pid_namespace_of(*name)});
  }
  return found;
}

}  // namespace autometric::os

#endif
