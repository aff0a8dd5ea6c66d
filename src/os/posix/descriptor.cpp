#include "os/posix/descriptor.h"

#include "os/platform.h"

#ifdef AUTOMETRIC_POSIX

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef AUTOMETRIC_LINUX
#include <sys/sysmacros.h>
#endif

#include <cerrno>
#include <initializer_list>

#include "os/log_forwarder.h"

namespace autometric::os {
namespace {

// A new file gets the lowest free number, so the job would have to close ours
// and open that many files between a check and the use that follows it. Growing
// the table takes milliseconds in a process with threads. It starts with 64
// slots, and has 256 in an R that bash started.
constexpr int first_to_read = 32;
constexpr int first_to_write = 240;

// Lower only where `ulimit -n` leaves no such number.
int high_copy(int number, int flags) {
  const int first =
      (flags & O_ACCMODE) == O_RDONLY ? first_to_read : first_to_write;
  for (const int lowest : {first, first_to_read, forwarded_descriptor + 1}) {
    const int copy = fcntl(number, F_DUPFD_CLOEXEC, lowest);
    if (copy >= 0) return copy;
  }
  return -1;
}

// Few of the job's files are opened with O_NONBLOCK, so it also marks ours.
int open_marked(const char* path, int flags) {
  return ::open(path, flags | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0666);
}

int marks_of(int flags) {
  return (flags & (O_ACCMODE | O_APPEND)) | O_NONBLOCK;
}

// One word, so that a signal handler never sees half of a change.
std::uint64_t mixed(std::uint64_t device, std::uint64_t inode) {
  return (device + 1) * 0x9E3779B97F4A7C15U + inode;
}

// Asking for a file's times, as fstat() does, makes Linux take finer ones at
// the next write, which doubles its cost. It can also wait for a file server.
std::uint64_t file_behind(int number) {
#if defined(AUTOMETRIC_LINUX) && defined(STATX_INO)
  struct statx brief {};
  if (statx(number, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO,
            &brief) == 0) {
    return mixed(makedev(brief.stx_dev_major, brief.stx_dev_minor),
                 brief.stx_ino);
  }
#endif
  struct stat file {};
  if (fstat(number, &file) != 0) return 0;
  return mixed(static_cast<std::uint64_t>(file.st_dev), file.st_ino);
}

// The job may have made a copy of the same stream, but that would stay open on
// exec.
void close_own(int number) {
  const int reason = errno;
  if (number >= 0 && fcntl(number, F_GETFD) == FD_CLOEXEC) ::close(number);
  errno = reason;
}

bool fail_as_lost() {
  errno = EBADF;
  return false;
}

}  // namespace

bool has_flags(int number, int flags) {
  const int found = fcntl(number, F_GETFL);
  return found >= 0 && (found & (O_ACCMODE | flags)) == flags;
}

void reserve_high_numbers() { close_own(high_copy(STDERR_FILENO, O_WRONLY)); }

bool Descriptor::open(const char* path, int flags) {
  const int opened = open_marked(path, flags);
  return opened >= 0 && take(opened, marks_of(flags));
}

bool Descriptor::open_in_place(const char* path) {
  const int opened = open_marked(path, O_RDONLY);
  if (opened < 0) return false;
  const int marks = marks_of(O_RDONLY);
  return opened > STDERR_FILENO ? keep(opened, marks) : take(opened, marks);
}

// The stream's other flags are the job's to change.
bool Descriptor::duplicate(int number) {
  const int flags = fcntl(number, F_GETFL);
  if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY) return fail_as_lost();
  const int copy = high_copy(number, flags);
  return copy >= 0 && keep(copy, flags & O_ACCMODE);
}

bool Descriptor::take(int number, int flags) {
  const int copy = high_copy(number, flags);
  const int reason = errno;
  if (has_flags(number, flags)) ::close(number);
  errno = reason;
  if (copy < 0) return false;
  if (has_flags(copy, flags)) return keep(copy, flags);
  close_own(copy);
  return fail_as_lost();
}

bool Descriptor::keep(int number, int flags) {
  // A number that was lost can come back with the same file.
  const int earlier = number_ == number ? -1 : this->number();
  number_ = -1;
  flags_ = flags;
  file_ = file_behind(number);
  number_ = number;
  close_own(earlier);
  return true;
}

int Descriptor::number() const {
  const int number = number_;
  const bool is_ours =
      number >= 0 && has_flags(number, flags_) && file_behind(number) == file_;
  return is_ours ? number : -1;
}

// pread() moves no offset, so it does not matter who opened the same file.
std::ptrdiff_t Descriptor::read_at(char* buffer, std::size_t size,
                                   std::size_t offset) const {
  const int number = number_;
  if (number < 0 || file_behind(number) != file_) {
    errno = EBADF;
    return -1;
  }
  ssize_t count = 0;
  do {
    count = pread(number, buffer, size, static_cast<off_t>(offset));
  } while (count < 0 && errno == EINTR);
  return count;
}

void Descriptor::close() {
  const int reason = errno;
  const int own = number();
  number_ = -1;
  close_own(own);
  errno = reason;
}

void Descriptor::swap(Descriptor& other) noexcept {
  if (!is_set() && !other.is_set()) return;
  number_ = other.number_.exchange(number_);
  flags_ = other.flags_.exchange(flags_);
  file_ = other.file_.exchange(file_);
}

}  // namespace autometric::os

#endif
