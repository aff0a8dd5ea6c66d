// Children, thread counts and hard faults come only from a list of every
// process and thread, which is far dearer than any other reading. All who need
// it share one.
#include "os/platform.h"

#ifdef AUTOMETRIC_WINDOWS

#include "os/windows/api.h"

#include <algorithm>
#include <cstddef>

#include "os/self.h"
#include "os/windows/metrics.h"

namespace autometric::os {
namespace {

// The head of SYSTEM_PROCESS_INFORMATION. Headers differ in which fields they
// name, but the layout has not changed since Windows 7.
struct Entry {
  ULONG next_offset;
  ULONG threads;
  LARGE_INTEGER private_working_set;
  ULONG hard_faults;
  ULONG most_threads;
  ULONGLONG cycles;
  LARGE_INTEGER created;
  LARGE_INTEGER user_time;
  LARGE_INTEGER kernel_time;
  UNICODE_STRING image;
  LONG priority;
  ULONG_PTR pid;
  ULONG_PTR creator;
};
static_assert(offsetof(Entry, pid) ==
              offsetof(SYSTEM_PROCESS_INFORMATION, UniqueProcessId));

windows::Birth birth_of(const Entry& entry) {
  return {static_cast<Pid>(entry.pid), static_cast<Pid>(entry.creator),
          entry.created.QuadPart};
}

// Holds the list, and the lock on it, while it lives.
class ProcessSnapshot {
 public:
  ProcessSnapshot() { AcquireSRWLockExclusive(&lock_); }
  ~ProcessSnapshot() { ReleaseSRWLockExclusive(&lock_); }
  ProcessSnapshot(const ProcessSnapshot&) = delete;
  ProcessSnapshot& operator=(const ProcessSnapshot&) = delete;

  // Makes a new list unless the last was made after `since_ns`.
  void update(std::int64_t since_ns) {
    if (valid_ && taken_ns_ > since_ns) return;
    valid_ = take();
    taken_ns_ = steady_ns();
  }

  const Entry* first() const {
    return valid_ ? static_cast<const Entry*>(buffer_) : nullptr;
  }

  static const Entry* next(const Entry* entry) {
    if (entry->next_offset == 0) return nullptr;
    return reinterpret_cast<const Entry*>(reinterpret_cast<const char*>(entry) +
                                          entry->next_offset);
  }

  const Entry* find(Pid pid) const {
    const Entry* entry = first();
    while (entry != nullptr && static_cast<Pid>(entry->pid) != pid) {
      entry = next(entry);
    }
    return entry;
  }

 private:
  // The list can outgrow the size that the last call asked for.
  static bool take() {
    constexpr auto too_small = static_cast<NTSTATUS>(0xC0000004);
    for (int attempt = 0; attempt < 4; ++attempt) {
      ULONG needed = 0;
      const NTSTATUS status = NtQuerySystemInformation(SystemProcessInformation,
                                                       buffer_, size_, &needed);
      if (status != too_small) return status >= 0 && buffer_ != nullptr;
      if (buffer_ != nullptr) VirtualFree(buffer_, 0, MEM_RELEASE);
      const ULONG size = needed + 65'536;
      buffer_ =
          VirtualAlloc(nullptr, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
      size_ = buffer_ != nullptr ? size : 0;
    }
    return false;
  }

  static inline SRWLOCK lock_ = SRWLOCK_INIT;
  static inline void* buffer_ = nullptr;
  static inline ULONG size_ = 0;
  static inline bool valid_ = false;
  static inline std::int64_t taken_ns_ = 0;
};

}  // namespace

void windows::add_snapshot_detail(Pid pid, std::int64_t since_ns,
                                  Detail& detail) {
  constexpr std::int64_t oldest_ns = 250'000'000;
  ProcessSnapshot snapshot;
  snapshot.update(std::max(since_ns, steady_ns() - oldest_ns));
  const Entry* entry = snapshot.find(pid);
  if (entry == nullptr || entry->threads == 0) return;
  detail.threads = entry->threads;
  detail.major_faults = entry->hard_faults;
}

struct ChildFinder::State {};

ChildFinder::ChildFinder(const char* /*root*/) {}
ChildFinder::~ChildFinder() = default;

bool ChildFinder::self_may_have_children() { return true; }

// A list from this same tick will do.
bool ChildFinder::begin() {
  constexpr std::int64_t oldest_ns = 1'000'000;
  ProcessSnapshot().update(steady_ns() - oldest_ns);
  return true;
}

// A process without threads has exited.
std::size_t ChildFinder::children(Pid parent, Pid* found,
                                  std::size_t capacity) {
  const ProcessSnapshot snapshot;
  const Entry* ancestor = snapshot.find(parent);
  if (ancestor == nullptr) return 0;
  std::size_t count = 0;
  for (const Entry* entry = snapshot.first();
       entry != nullptr && count < capacity;
       entry = ProcessSnapshot::next(entry)) {
    if (entry->threads > 0 &&
        windows::is_parent(birth_of(*ancestor), birth_of(*entry))) {
      found[count++] = static_cast<Pid>(entry->pid);
    }
  }
  return count;
}

}  // namespace autometric::os

#endif
