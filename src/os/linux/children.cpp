#include "os/process.h"

#ifdef AUTOMETRIC_LINUX

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <string>

#include "os/linux/files.h"
#include "os/posix/api.h"

namespace autometric::os {
// Named, since State has members of these types.
inline namespace detail {

constexpr std::size_t max_processes = 32768;

// Containers may fake the newest pid, so it is not trusted for longer.
constexpr std::int64_t trust_ns = 5'000'000'000;

// Up to this many new ids, trying each is cheaper than listing all processes.
constexpr std::int64_t max_probes = 256;

struct Link {
  Pid parent;
  Pid child;
};

bool by_parent(const Link& a, const Link& b) { return a.parent < b.parent; }

bool was_started_with(std::int64_t pid, std::string_view marker) {
  std::array<char, 131072> buffer;
  const File file(Path("/proc/") << pid << "/environ");
  std::string_view entries = file.read(buffer).value_or("");
  while (!entries.empty()) {
    if (take_until(entries, '\0') == marker) return true;
  }
  return false;
}

}  // namespace detail

std::size_t find_orphans(std::string_view marker, Pid* found,
                         std::size_t capacity) {
  const Pid group = getpgrp();
  std::size_t count = 0;
  Folder folder(Path("/proc"));
  for (Text name = folder.next(); name && count < capacity;
       name = folder.next()) {
    const Pid pid = static_cast<Pid>(to_number(*name).value_or(0));
    if (pid > 0 && getpgid(pid) == group && was_started_with(pid, marker)) {
      found[count++] = pid;
    }
  }
  return count;
}

// Kernels built with CONFIG_PROC_CHILDREN list each thread's children. On
// others, a search reads the parent of every process that may be new.
struct ChildFinder::State {
  std::string root;
  KeptFile loadavg;
  bool is_prepared = false;
  bool listed = false;
  Metric newest_pid;
  Metric probe_from;
  std::int64_t complete_at_ns = 0;
  std::size_t link_count = 0;
  std::array<Link, max_processes> links;
  std::array<char, 65536> list_buffer;

  // Put off until the first search, since most processes never need one.
  void prepare() {
    if (is_prepared) return;
    is_prepared = loadavg.open(Path(root) << "/proc/loadavg");
    listed = File(Path(root) << "/proc/thread-self/children").is_open();
  }

  Metric read_newest_pid() const {
    std::array<char, 128> buffer;
    std::string_view text = loadavg.read(buffer).value_or("");
    for (int skipped = 0; skipped < 4; ++skipped) take_word(text);
    const Metric pid = take_number(text);
    return pid > 0 ? pid : std::nullopt;
  }

  void link(std::int64_t pid) {
    std::array<char, 1024> buffer;
    const Text text =
        File(Path(root) << "/proc/" << pid << "/stat").read(buffer);
    const std::optional<ProcStat> stat = parse_stat(text.value_or(""));
    if (stat && !stat->is_thread && link_count < links.size()) {
      links[link_count++] = {stat->parent, static_cast<Pid>(pid)};
    }
  }

  void link_all() {
    Folder folder(Path(root) << "/proc");
    while (const Text name = folder.next()) {
      if (const Metric pid = to_number(*name)) link(*pid);
    }
  }

  std::size_t read_lists(Pid parent, Pid* found, std::size_t capacity) {
    std::size_t count = 0;
    const Path tasks = Path(root) << "/proc/" << parent << "/task/";
    Folder folder(tasks);
    while (const Text thread = folder.next()) {
      const File list(Path(tasks) << *thread << "/children");
      std::string_view text = list.read_all(list_buffer).value_or("");
      for (Metric pid = take_number(text); pid && count < capacity;
           pid = take_number(text)) {
        found[count++] = static_cast<Pid>(*pid);
      }
    }
    return count;
  }
};

// Without braces, so that the large arrays stay untouched until they are used.
ChildFinder::ChildFinder(const char* root) : state_(new State) {
  state_->root = root;
}

ChildFinder::~ChildFinder() = default;

bool ChildFinder::self_may_have_children() {
  siginfo_t child{};
  return waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0 ||
         errno != ECHILD;
}

bool ChildFinder::begin() {
  State& state = *state_;
  state.prepare();
  const std::int64_t now_ns = clock_ns(CLOCK_MONOTONIC).value_or(0);
  const Metric newest = state.read_newest_pid();
  // An id is handed out before its process shows in /proc, which takes a while
  // for a large fork, so each id is covered by two searches.
  const Metric from = state.probe_from;
  state.probe_from = state.newest_pid;
  state.newest_pid = newest;
  const bool trusted = newest && from && *newest >= *from &&
                       now_ns - state.complete_at_ns < trust_ns;
  if (trusted && *newest == *from) return false;

  state.link_count = 0;
  if (!state.listed && trusted && *newest - *from <= max_probes) {
    for (std::int64_t pid = *from; pid < *newest; ++pid) state.link(pid + 1);
  } else {
    if (!state.listed) state.link_all();
    state.complete_at_ns = now_ns;
    if (!state.probe_from) state.probe_from = newest;
  }
  std::sort(state.links.begin(), state.links.begin() + state.link_count,
            by_parent);
  return true;
}

std::size_t ChildFinder::children(Pid parent, Pid* found,
                                  std::size_t capacity) {
  State& state = *state_;
  if (state.listed) return state.read_lists(parent, found, capacity);
  auto [link, end] = std::equal_range(state.links.begin(),
                                      state.links.begin() + state.link_count,
                                      Link{parent, 0}, by_parent);
  std::size_t count = 0;
  for (; link != end && count < capacity; ++link) found[count++] = link->child;
  return count;
}

}  // namespace autometric::os

#endif
