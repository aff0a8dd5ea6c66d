#include "runner/host.h"

#ifdef AUTOMETRIC_POSIX

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <pwd.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "os/self.h"
#include "runner/text.h"

namespace autometric::runner {
namespace {

int error_unless(bool succeeded) { return succeeded ? 0 : errno; }

int open_into(File& file, const std::string& path, int flags) {
  const int descriptor = open(path.c_str(), flags | O_CLOEXEC | O_NOCTTY, 0666);
  if (descriptor < 0) return errno;
  file = File(descriptor);
  return 0;
}

// The value in a line such as "Model: \t NVIDIA H100".
std::string field_of(const std::string& text, const std::string& key) {
  for (const std::string& line : split(text, '\n')) {
    if (line.compare(0, key.size(), key) != 0) continue;
    const std::size_t start = line.find_first_not_of(" \t", key.size());
    if (start != std::string::npos) return line.substr(start);
  }
  return "";
}

std::string read_start(const std::string& path) {
  File file;
  if (file.open_to_read(path) != 0) return "";
  std::array<char, 1024> buffer{};
  const std::size_t size =
      read_some(file.handle(), buffer.data(), buffer.size());
  return {buffer.data(), size};
}

}  // namespace

int File::create(const std::string& path) {
  return open_into(*this, path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND);
}

int File::open_to_read(const std::string& path) {
  return open_into(*this, path, O_RDONLY);
}

int File::open_to_discard() { return open_into(*this, "/dev/null", O_WRONLY); }

int File::replace_content(std::string_view bytes) {
  if (ftruncate(static_cast<int>(handle_), 0) != 0) return errno;
  return write_all(handle_, bytes);
}

void File::close() {
  if (is_open()) ::close(static_cast<int>(handle_));
  handle_ = os::no_handle;
}

int open_pipe(File& reader, File& writer) {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) return errno;
  for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
  reader = File(ends[0]);
  writer = File(ends[1]);
  return 0;
}

os::Handle standard_handle(Standard stream) {
  return static_cast<os::Handle>(stream);
}

int write_all(os::Handle handle, std::string_view bytes) {
  const int descriptor = static_cast<int>(handle);
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EAGAIN) {
      // Whoever shares the stream may have made it non-blocking.
      pollfd room{descriptor, POLLOUT, 0};
      poll(&room, 1, -1);
    } else if (errno != EINTR) {
      return errno;
    }
  }
  return 0;
}

std::size_t read_some(os::Handle handle, char* buffer, std::size_t capacity) {
  while (true) {
    const ssize_t size = read(static_cast<int>(handle), buffer, capacity);
    if (size >= 0) return static_cast<std::size_t>(size);
    if (errno != EINTR) return 0;
  }
}

bool means_reader_left(int error) {
  return error == EPIPE || error == ECONNRESET;
}

bool means_exists(int error) { return error == EEXIST; }

std::string describe_error(int error) { return std::strerror(error); }

PathKind path_kind(const std::string& path) {
  struct stat facts {};
  if (stat(path.c_str(), &facts) != 0) return PathKind::missing;
  return S_ISREG(facts.st_mode) ? PathKind::file : PathKind::other;
}

int make_folder(const std::string& path) {
  return error_unless(mkdir(path.c_str(), 0777) == 0);
}

int remove_file(const std::string& path) {
  return error_unless(unlink(path.c_str()) == 0);
}

std::vector<std::string> start_up(int count, char** arguments) {
  // Each stand-in closes on exec, so the command finds the stream closed too.
  for (int descriptor = 0; descriptor <= STDERR_FILENO; ++descriptor) {
    if (fcntl(descriptor, F_GETFD) < 0) open("/dev/null", O_RDWR | O_CLOEXEC);
  }
  return {arguments + std::min(count, 1), arguments + count};
}

std::string working_folder() {
  std::array<char, 4096> path{};
  return getcwd(path.data(), path.size()) != nullptr ? path.data() : "";
}

std::string temporary_folder() {
  const std::string folder = os::environment("TMPDIR");
  return folder.empty() ? "/tmp" : folder;
}

// getpwuid() comes last, since it may ask a directory server.
std::string user_name() {
  for (const char* variable : {"USER", "LOGNAME"}) {
    std::string name = os::environment(variable);
    if (!name.empty()) return name;
  }
  const passwd* entry = getpwuid(getuid());
  return entry != nullptr ? entry->pw_name : std::to_string(getuid());
}

std::string system_name() {
  utsname names{};
  if (uname(&names) < 0) return "";
  return std::string(names.sysname) + " " + names.release + " " + names.machine;
}

std::string signal_name(std::int64_t signal) {
  constexpr std::array<std::pair<int, const char*>, 17> names{
      {{SIGHUP, "SIGHUP"},
       {SIGINT, "SIGINT"},
       {SIGQUIT, "SIGQUIT"},
       {SIGILL, "SIGILL"},
       {SIGTRAP, "SIGTRAP"},
       {SIGABRT, "SIGABRT"},
       {SIGBUS, "SIGBUS"},
       {SIGFPE, "SIGFPE"},
       {SIGKILL, "SIGKILL"},
       {SIGUSR1, "SIGUSR1"},
       {SIGSEGV, "SIGSEGV"},
       {SIGUSR2, "SIGUSR2"},
       {SIGPIPE, "SIGPIPE"},
       {SIGALRM, "SIGALRM"},
       {SIGTERM, "SIGTERM"},
       {SIGXCPU, "SIGXCPU"},
       {SIGXFSZ, "SIGXFSZ"}}};
  for (const auto& [number, name] : names) {
    if (number == signal) return name;
  }
  return "";
}

std::vector<os::GpuModel> listed_gpus(const std::string& root) {
  const std::string folder = root + "/proc/driver/nvidia/gpus/";
  std::vector<os::GpuModel> gpus;
  DIR* listing = opendir(folder.c_str());
  if (listing == nullptr) return gpus;
  while (const dirent* entry = readdir(listing)) {
    const std::string bus = entry->d_name;
    if (bus[0] == '.') continue;
    os::GpuModel& gpu = gpus.emplace_back();
    gpu.name = field_of(read_start(folder + bus + "/information"), "Model:");
    gpu.bus_id = bus;
    gpu.driver_version =
        split(read_start(root + "/sys/module/nvidia/version"), '\n')[0];
  }
  closedir(listing);
  std::sort(gpus.begin(), gpus.end(),
            [](const auto& a, const auto& b) { return a.bus_id < b.bus_id; });
  return gpus;
}

}  // namespace autometric::runner

#endif
