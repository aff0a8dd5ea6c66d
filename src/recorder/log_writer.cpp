#include "recorder/log_writer.h"

#include <algorithm>

#include "os/self.h"
#include "recorder/run_observer.h"
#include "recorder/token_bucket.h"

namespace autometric {

Identity Identity::fresh() {
  // A letter comes first, so that no spreadsheet takes the id for a number.
  constexpr std::string_view symbols = "abcdefghijklmnopqrstuvwxyz0123456789";
  Identity identity;
  std::uint64_t bits = os::random_bits();
  while (identity.run.size() < format::run_id_bytes) {
    const std::size_t choices = identity.run.empty() ? 26 : symbols.size();
    identity.run += symbols[bits % choices];
    bits /= choices;
  }
  identity.start_us = os::wall_us();
  identity.start_ns = os::steady_ns();
  return identity;
}

LogWriter::LogWriter(Identity identity)
    : identity_(std::move(identity)),
      owner_(os::own_pid()),
      sequence_(identity_.sequence) {}

Identity LogWriter::identity() const {
  Identity identity = identity_;
  identity.sequence = sequence_;
  return identity;
}

void LogWriter::open(const std::string& path) {
  const int code = output_.open(path);
  if (code != 0) throw DestinationError(os::Output::describe(code));
  is_open_ = true;
  checked_ns_ = os::steady_ns();
}

RecordBuilder& LogWriter::stamp(RecordBuilder& record, std::string_view kind) {
  return record.raw(format::record_marker)
      .escaped(kind)
      .escaped(identity_.run)
      .number(sequence_++);
}

RecordBuilder& LogWriter::begin(std::string_view kind, std::int64_t steady_ns) {
  return begin_now(record_, kind, steady_ns);
}

RecordBuilder& LogWriter::begin_now(RecordBuilder& record,
                                    std::string_view kind,
                                    std::int64_t steady_ns) noexcept {
  record.clear();
  return stamp(record, kind).number(time_us(steady_ns));
}

bool LogWriter::write_now(RecordBuilder& record) noexcept {
  if (!is_open_ || os::own_pid() != owner_) return false;
  const int code = output_.write(record.finish(), os::Priority::essential);
  ++(code == 0 ? written_ : dropped_);
  if (code != 0) last_error_ = code;
  return code == 0;
}

RecordBuilder& LogWriter::begin_sample() {
  record_.clear();
  return record_.raw(format::sample_marker).escaped(format::package_version);
}

RecordBuilder& LogWriter::continue_sample() {
  // A "|" right after the closing marker would make it an opening one.
  record_.escaped(format::sample_marker).raw(" ");
  return stamp(record_, format::kind::sample);
}

void LogWriter::commit(os::Priority priority) {
  const std::string_view line = record_.finish();
  if (queued_bytes_ + line.size() > output_.batch_bytes()) flush();
  queued_bytes_ += line.copy(queue_.data() + queued_bytes_, line.size());
  queued_priority_ = std::max(queued_priority_, priority);
  ++queued_records_;
}

void LogWriter::flush() {
  if (queued_records_ == 0) return;
  const bool sent =
      send({queue_.data(), queued_bytes_}, queued_records_, queued_priority_);
  // Without that record, the log may show the wrong phase until it begins
  // again.
  if (!sent && queued_priority_ == os::Priority::essential)
    heading_is_missing_ = true;
  queued_priority_ = os::Priority::routine;
  queued_records_ = 0;
  queued_bytes_ = 0;
}

bool LogWriter::send(std::string_view bytes, std::int64_t records,
                     os::Priority priority) {
  if (!is_open_) return false;
  const int code = output_.write(bytes, priority);
  (code == 0 ? written_ : dropped_) += records;
  if (code != 0) last_error_ = code;
  return code == 0;
}

void LogWriter::write_heading() {
  heading_is_missing_ = !send(heading_, 1, os::Priority::essential);
}

bool LogWriter::reopen_if_rotated(std::int64_t now_ns, bool force) {
  if (!is_open_ || (!force && now_ns - checked_ns_ < second_ns / 2)) {
    return false;
  }
  checked_ns_ = now_ns;
  if (!output_.reopen_if_rotated() && !heading_is_missing_) return false;
  heading_is_missing_ = !send(heading_, 0, os::Priority::essential);
  if (heading_is_missing_) return false;
  for (RunObserver* observer : observers_) observer->on_new_file();
  return true;
}

void LogWriter::close() {
  flush();
  output_.close();
  is_open_ = false;
}

void LogWriter::report(Status& status) const {
  status.run = identity_.run;
  status.start_us = identity_.start_us;
  status.records = written_;
  status.dropped = dropped_;
  if (dropped_ > 0) status.error = os::Output::describe(last_error_);
}

}  // namespace autometric
