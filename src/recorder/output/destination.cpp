#include "recorder/output/destination.h"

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
  if (inherited != nullptr) {
    output_.follow(inherited->output_);
    is_forwarded_ = inherited->is_forwarded_ && link_.share(inherited->link_);
    if (is_forwarded_) return;
    has_lost_link_ = inherited->is_forwarded_ || inherited->has_lost_link_;
  }
  const int code = inherited != nullptr ? output_.hold() : output_.open(path_);
  if (code != 0) throw DestinationError(os::Output::describe(code));
  if (inherited != nullptr || forwarder_.empty()) return;
  if (os::is_remote_file(path_) && start_forwarder()) output_.release();
}

bool FileDestination::start_forwarder() {
  earlier_losses_ = losses().records;
  new_files_ = 0;
  is_forwarded_ = link_.start(forwarder_, path_);
  return is_forwarded_;
}

void FileDestination::forward_if_needed() {
  if (is_forwarded_ || forwarder_.empty()) return;
  // A terminal or a pipe must get records in order with the job's own output.
  const bool is_slow =
      slow_writes_ >= most_slow_writes && !os::is_stream(path_);
  if (!is_slow && !has_lost_link_) return;
  const bool had_link = has_lost_link_.exchange(false);
  if (!output_.is_reachable() || !start_forwarder()) {
    forwarder_.clear();
  } else if (had_link) {
    // Each child of the job would wait for the server as it closed its copy.
    output_.release();
  }
}

int FileDestination::write(std::string_view lines, os::Priority priority) {
  if (is_forwarded_) {
    const int code = link_.write(lines);
    if (code == 0 || !link_.is_lost()) return code;
    has_lost_link_ = true;
    is_forwarded_ = false;
  }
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
  const os::ForwarderReport& report = link_.report();
  return {earlier_losses_ + report.lost_records,
          static_cast<int>(report.last_error)};
}

void FileDestination::drain(std::int64_t deadline_ns) {
  if (is_forwarded_) link_.drain(deadline_ns);
}

void FileDestination::close() {
  link_.close();
  output_.close();
}

}  // namespace autometric
