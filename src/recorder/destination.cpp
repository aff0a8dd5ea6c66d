#include "recorder/destination.h"

#include <utility>

#include "os/self.h"

namespace autometric {
namespace {

// A healthy write takes microseconds. One slow write may only have lost its
// CPU.
constexpr std::int64_t slow_write_ns = 2'000'000;
constexpr int most_slow_writes = 2;

}  // namespace

void FileDestination::open(const std::string& path,
                           const std::string& forwarder,
                           const FileDestination* inherited) {
  path_ = path;
  forwarder_ = forwarder;
  if (inherited != nullptr && inherited->is_forwarded_) {
    is_forwarded_ = link_.share(inherited->link_);
    if (is_forwarded_) return;
  }
  const int code = output_.open(path_);
  if (code != 0) throw DestinationError(os::Output::describe(code));
  if (inherited != nullptr || forwarder_.empty()) return;
  is_forwarded_ = os::is_remote_file(path_) && link_.start(forwarder_, path_);
  if (is_forwarded_) output_.close();
}

void FileDestination::forward_if_slow() {
  if (slow_writes_ < most_slow_writes || is_forwarded_) return;
  // A terminal or a pipe must get records in order with the job's own output.
  if (os::is_stream(path_)) return;
  // The file stays open, since a signal handler may be writing to it.
  is_forwarded_ = link_.start(std::exchange(forwarder_, {}), path_);
}

int FileDestination::write(std::string_view lines, os::Priority priority) {
  if (is_forwarded_) return link_.write(lines);
  const std::int64_t before_ns = os::steady_ns();
  const int code = output_.write(lines, priority);
  if (os::steady_ns() - before_ns >= slow_write_ns) {
    ++slow_writes_;
  } else if (slow_writes_ != 0) {
    slow_writes_ = 0;
  }
  return code;
}

std::size_t FileDestination::batch_bytes() const {
  return is_forwarded_ ? os::max_write_bytes : output_.batch_bytes();
}

bool FileDestination::reopen_if_rotated() {
  if (!is_forwarded_) return output_.reopen_if_rotated();
  const std::int64_t new_files = link_.report().new_files;
  return std::exchange(new_files_, new_files) != new_files;
}

Destination::Losses FileDestination::losses() {
  if (!is_forwarded_) return {};
  const os::ForwarderReport& report = link_.report();
  return {report.lost_records, static_cast<int>(report.last_error)};
}

void FileDestination::drain(std::int64_t deadline_ns) {
  if (is_forwarded_) link_.drain(deadline_ns);
}

void FileDestination::close() {
  link_.close();
  output_.close();
}

}  // namespace autometric
