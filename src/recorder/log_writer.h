// Numbers a run's records and sends them to its destination.
#ifndef AUTOMETRIC_RECORDER_LOG_WRITER_H
#define AUTOMETRIC_RECORDER_LOG_WRITER_H

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <stdexcept>
#include <string>
#include <string_view>

#include "os/output.h"
#include "recorder/options.h"
#include "recorder/record_builder.h"

namespace autometric {

// A run's id, the next record's number, and its clock: the wall clock is read
// once, so that setting it cannot reorder the log.
struct Identity {
  static Identity fresh();

  std::string run;
  std::int64_t sequence = 0;
  std::int64_t start_us = 0;
  std::int64_t start_ns = 0;  // On the steady clock.
};

class DestinationError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Both threads write here. All that follows mutex() needs it locked.
class LogWriter {
 public:
  explicit LogWriter(Identity identity);

  // Throws DestinationError.
  void open(const std::string& path);

  // They are told of each new file.
  void set_observers(const std::vector<RunObserver*>& observers) {
    observers_ = observers;
  }

  std::int64_t start_ns() const { return identity_.start_ns; }
  std::int64_t time_us(std::int64_t steady_ns) const {
    return identity_.start_us + (steady_ns - identity_.start_ns) / 1000;
  }

  // Like close(), for when the mutex is held by a write that does not return.
  void abandon() { is_open_ = false; }

  // For a signal handler, on any thread: these two take no lock, do not
  // allocate and do not wait. The caller adds its fields in between. In a forked
  // child nothing is written.
  RecordBuilder& begin_now(RecordBuilder& record, std::string_view kind,
                           std::int64_t steady_ns) noexcept;
  bool write_now(RecordBuilder& record) noexcept;

  std::mutex& mutex() { return mutex_; }

  Identity identity() const;

  // Begins a record, to which the caller adds fields before commit().
  RecordBuilder& begin(std::string_view kind, std::int64_t steady_ns);

  // A sample comes in two parts: the original's fields, then ours.
  RecordBuilder& begin_sample();
  RecordBuilder& continue_sample();

  // Queues the record. Whole records go out together.
  void commit(os::Priority priority);
  void flush();

  // Keeps the record in place of commit(), to begin every new file with.
  void keep_as_heading() { heading_ = record_.finish(); }
  void write_heading();

  // Looks, twice a second at most unless forced, whether the file is still in
  // place. True if the log had to begin again with its heading, in a new file
  // or after an essential record was lost.
  bool reopen_if_rotated(std::int64_t now_ns, bool force = false);

  // Later records are ignored.
  void close();

  std::int64_t dropped() const { return dropped_; }
  void report(Status& status) const;

 private:
  RecordBuilder& stamp(RecordBuilder& record, std::string_view kind);
  bool send(std::string_view bytes, std::int64_t records,
            os::Priority priority);

  const Identity identity_;
  const os::Pid owner_;
  std::atomic<std::int64_t> sequence_;
  std::vector<RunObserver*> observers_;
  std::mutex mutex_;
  os::Output output_;
  std::atomic<bool> is_open_{false};
  std::string heading_;
  bool heading_is_missing_ = false;
  std::int64_t checked_ns_ = 0;
  std::atomic<std::int64_t> written_{0};
  std::atomic<std::int64_t> dropped_{0};
  std::atomic<int> last_error_{0};
  os::Priority queued_priority_ = os::Priority::routine;
  std::int64_t queued_records_ = 0;
  std::size_t queued_bytes_ = 0;
  RecordBuilder record_;
  std::array<char, format::max_record_bytes> queue_;
  static_assert(format::max_record_bytes == os::max_write_bytes);
};

}  // namespace autometric

#endif
