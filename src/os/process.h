// Raw readings of one process, and the search for its children.
#ifndef AUTOMETRIC_OS_PROCESS_H
#define AUTOMETRIC_OS_PROCESS_H

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

#include "os/platform.h"

namespace autometric::os {

enum class ProcessState {
  alive,
  unreadable,  // May well be alive: no permission, or no descriptor is left.
  zombie,      // Has exited; its CPU time can still be read.
  gone,        // Has exited, or its id now belongs to another process.
};

// Cheap enough for every tick and every phase change.
struct Memory {
  Metric resident_bytes;
  Metric virtual_bytes;
};

struct Detail {
  Metric peak_bytes;
  Metric swap_bytes;
  Metric threads;
  Metric major_faults;
};

// Bytes moved to and from storage. They include children that have been waited
// for, where the system adds those.
struct IoCounters {
  Metric read_bytes;
  Metric write_bytes;
};

struct ProcessInfo {
  Pid parent = 0;
  bool forked = false;  // Has not run another program since its fork.
  Metric age_ns;
  Metric reaped_cpu_ns;  // Of the descendants that it has waited for.
  Memory memory;
  std::array<char, 64> command{};  // The program's name, ending in a NUL.
};

struct Sharing {
  std::int64_t proportional_bytes = 0;   // Each page divided among its users.
  std::int64_t exclusive_bytes = 0;      // Pages that no other process maps.
  Metric resident_bytes = std::nullopt;  // In the same reading, if it tells.
};

// How much a Process may keep open. Descriptors are the job's to use, so only
// a few processes get any. Windows handles are plentiful and always kept.
enum class Keep { nothing, memory, all };

// A process is its id plus its start time: once that pair is gone, every
// reading says so, whoever has the id now. For one thread at a time.
class Process {
 public:
  Process() = default;
  ~Process() { close(); }
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  Process(Process&& other) noexcept { swap(other); }
  Process& operator=(Process&& other) noexcept {
    swap(other);
    return *this;
  }

  // `root` is put before /proc and must outlive this object. Unless the result
  // is alive or zombie, only open() and close() may follow.
  ProcessState open(Pid pid, Keep keep, const char* root = "");
  void close();
  Pid pid() const { return pid_; }

  // As exact as the system allows. It does not check the start time, so trust
  // it only beside another reading.
  Metric cpu_ns();

  // The kernel's high-water mark of resident memory since the program began.
  // Cheap for the calling process.
  Metric peak_bytes();

  ProcessState read(Memory& memory);
  ProcessState read(ProcessInfo& lineage);
  Detail detail();
  IoCounters traffic();

  // Costs time in proportion to resident memory.
  std::optional<Sharing> sharing();

 private:
  void swap(Process& other) noexcept {
    std::swap(pid_, other.pid_);
    std::swap(root_, other.root_);
    std::swap(start_, other.start_);
    std::swap(handles_, other.handles_);
    std::swap(notes_, other.notes_);
  }

  // Each system gives the slots its own meaning. They are inline, not behind a
  // pointer, because the sampling thread opens processes.
  Pid pid_ = 0;
  const char* root_ = "";
  std::int64_t start_ = 0;
  std::array<Handle, 4> handles_{no_handle, no_handle, no_handle, no_handle};
  std::array<std::int64_t, 6> notes_{};
};

class ChildFinder {
 public:
  explicit ChildFinder(const char* root = "");
  ~ChildFinder();
  ChildFinder(const ChildFinder&) = delete;
  ChildFinder& operator=(const ChildFinder&) = delete;

  // False only if the calling process surely has no child. Very cheap.
  static bool self_may_have_children();

  // Begins a search; systems that work from a snapshot take it here. False
  // means that no process has been created since the last search.
  bool begin();

  // Stores up to `capacity` ids of children, started by any thread of `parent`,
  // and returns how many. Callers confirm each through its Lineage.
  std::size_t children(Pid parent, Pid* found, std::size_t capacity);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Finds descendants of the calling process whose parent exited before they were
// seen, as with `command &`: the members of its process group that were started
// with `marker` ("NAME=value") in their environment. Only Linux lets us look.
#ifdef AUTOMETRIC_LINUX
std::size_t find_orphans(std::string_view marker, Pid* found,
                         std::size_t capacity);
#else
inline std::size_t find_orphans(std::string_view, Pid*, std::size_t) {
  return 0;
}
#endif

}  // namespace autometric::os

#endif
