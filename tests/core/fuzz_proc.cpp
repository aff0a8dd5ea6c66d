// A libFuzzer target for everything that parses /proc, /sys and cgroup files:
// `tools/stress fuzz-proc`. An input is text in which a line "@PATH" begins the
// content of that file and a line "@read" takes a reading. Inputs to start
// from, and any that once failed, are in tests/core/fuzz_proc/.
#include "os/platform.h"

#ifdef AUTOMETRIC_LINUX

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "os/linux/files.h"
#include "os/process.h"
#include "os/resource_limits.h"
#include "recorder/node/node_sources.h"

namespace {

using namespace autometric;
namespace fs = std::filesystem;

constexpr os::Pid pid = 42;

void require(bool holds) {
  if (!holds) std::abort();
}

std::vector<std::string> file_names() {
  std::vector<std::string> names;
  const auto add = [&](const std::string& folder, std::string_view files) {
    while (!files.empty()) {
      names.push_back(folder + std::string(os::take_word(files)));
    }
  };
  add("proc/",
      "stat loadavg meminfo vmstat diskstats net/dev pressure/cpu "
      "self/mountinfo 43/stat 43/io");
  add("proc/42/", "stat statm status io smaps_rollup cgroup task/42/children");
  add("sys/class/infiniband/a/ports/1/counters/", "port_rcv_data");
  for (const char* group : {"cg/", "cg/job/"}) {
    add(group,
        "memory.max memory.current memory.stat memory.events cpu.max "
        "memory.limit_in_bytes memory.usage_in_bytes memory.oom_control "
        "cpu.cfs_quota_us cpu.cfs_period_us");
  }
  return names;
}

// Its files are links to memory, which is far quicker to rewrite than a disk.
class ProcessTree {
 public:
  ProcessTree()
      : root_((fs::temp_directory_path() / "fuzz-proc-XXXXXX").string()) {
    require(mkdtemp(root_.data()) != nullptr);
    for (const std::string& name : file_names()) {
      files_[name] = memfd_create("fuzz", 0);
      link(name, "/proc/self/fd/" + std::to_string(files_[name]));
    }
    link("sys/block/sda", "../devices/pci/sda");
    link("sys/block/sdb", "../devices/pci/sdb");
    link("sys/class/net/eth0", "../devices/pci/eth0");
    link("proc/thread-self", "42/task/42");
  }
  ~ProcessTree() {
    std::error_code ignored;
    fs::remove_all(root_, ignored);
  }
  ProcessTree(const ProcessTree&) = delete;
  ProcessTree& operator=(const ProcessTree&) = delete;

  const std::string& root() const { return root_; }

  void clear() const {
    for (const auto& file : files_) write(file.first, "");
  }

  void write(std::string_view name, std::string_view text) const {
    const auto file = files_.find(name);
    if (file == files_.end()) return;
    require(ftruncate(file->second, 0) == 0);
    require(text.empty() ||
            pwrite(file->second, text.data(), text.size(), 0) >= 0);
  }

 private:
  void link(const std::string& name, const std::string& target) const {
    const fs::path path = fs::path(root_) / name;
    fs::create_directories(path.parent_path());
    fs::create_symlink(target, path);
  }

  std::string root_;
  std::map<std::string, int, std::less<>> files_;
};

bool is_counter(std::string_view key) {
  constexpr std::array<std::string_view, 9> some{
      "busy",    "idle",     "swap_in",   "disk_read", "disk_busy_max",
      "net_out", "user_cpu", "user_read", "rdma_in"};
  return std::find(some.begin(), some.end(), key) != some.end();
}

// Whatever the files hold, no figure is negative and no total falls.
class Readers {
 public:
  explicit Readers(const Options& options)
      : sources_{make_node_source(options), make_user_source(options)},
        limits_(pid, options.root),
        finder_(options.root.c_str()) {
    opened_ = process_.open(pid, os::Keep::memory, options.root.c_str()) ==
              os::ProcessState::alive;
  }

  void read() {
    for (const auto& source : sources_) {
      source->run();
      for (const auto& [key, value] : source->fields()) {
        require(value >= (is_counter(key) ? totals_[key] : 0));
        totals_[key] = value;
      }
    }
    require(limits_.group_memory_bytes().value_or(0) >= 0);
    require(limits_.limits().group_memory_bytes.value_or(1) > 0);
    limits_.oom_kills();
    limits_.refresh();
    require(limits_.node_available_bytes().value_or(0) >= 0);
    require(limits_.node_oom_kills().value_or(0) >= 0);
    std::array<os::Pid, 4> children{};
    finder_.begin();
    finder_.children(pid, children.data(), children.size());
    if (opened_) read_process();
  }

 private:
  void read_process() {
    os::Memory memory;
    os::ProcessInfo info;
    process_.read(memory);
    process_.read(info);
    require(memory.resident_bytes.value_or(0) >= 0);
    require(info.command.back() == '\0');
    require(process_.detail().peak_bytes.value_or(0) >= 0);
    process_.io_counters();
    process_.sharing();
    process_.thread_activity();
  }

  std::array<std::unique_ptr<Source>, 2> sources_;
  std::map<std::string_view, std::int64_t> totals_;
  os::ResourceLimits limits_;
  os::ChildFinder finder_;
  os::Process process_;
  bool opened_ = false;
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data,
                                      std::size_t size) {
  static const ProcessTree tree;
  tree.clear();
  Options options;
  options.root = tree.root();
  std::optional<Readers> readers;
  std::string_view text(reinterpret_cast<const char*>(data), size);
  for (int readings = 0; !text.empty() && readings < 4;) {
    std::string_view content = os::take_until(text, '@');
    const std::string_view name = os::take_until(content, '\n');
    tree.write(name, content);
    if (name != "read") continue;
    if (!readers) readers.emplace(options);
    readers->read();
    ++readings;
  }
  return 0;
}

#endif
