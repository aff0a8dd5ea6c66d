// A descriptor that is kept while the job runs. A library in the job may close
// every descriptor, and the job's own files then take the numbers, so a number
// is ours only while it has the same file, opened in the same way.
#ifndef AUTOMETRIC_OS_POSIX_DESCRIPTOR_H
#define AUTOMETRIC_OS_POSIX_DESCRIPTOR_H

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace autometric::os {

// Whether a descriptor is open with the access mode and the other `flags`.
bool has_flags(int number, int flags);

// Grows the process's table of descriptors to what a Descriptor needs, which is
// quick only before the first thread has started. Needs a standard error.
void reserve_high_numbers();

// For one thread at a time, except that number() may be called at any moment.
// Nothing here locks or allocates.
class Descriptor {
 public:
  Descriptor() = default;
  ~Descriptor() { close(); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  // These four replace the descriptor, or give false with errno set and leave
  // it as it is. It is never a standard stream's, and closes on exec.
  bool open(const char* path, int flags);
  bool duplicate(int number);

  // For reading, under the lowest free number instead of a high one.
  bool open_in_place(const char* path);

  // For a number that has just been opened with `flags`. Closes that number.
  bool take(int number, int flags);

  // -1 if it is closed or no longer ours. Ask again before each use.
  int number() const;

  // Whether it was opened and not closed by us.
  bool is_set() const { return number_ >= 0; }

  // As pread(). It fails with EBADF if the descriptor is no longer ours.
  std::ptrdiff_t read_at(char* buffer, std::size_t size,
                         std::size_t offset) const;

  // Closes it only if it is ours. Leaves errno as it is.
  void close();
  void swap(Descriptor& other) noexcept;

 private:
  bool keep(int number, int flags);

  std::atomic<int> number_{-1};
  std::atomic<int> flags_{0};
  std::atomic<std::uint64_t> file_{0};  // Its device and inode, mixed.
};

}  // namespace autometric::os

#endif
