#include "reader/running_totals.h"

#include <algorithm>
#include <iterator>

namespace autometric::reader {
namespace {

// Reached only if memory falls for this many samples in a row.
constexpr std::size_t max_peaks = 512;

}  // namespace

bool SequenceSet::insert(std::int64_t sequence) {
  if (sequence == latest_.last + 1 && sequence + 1 < next_first_) {
    latest_.last = sequence;
    return true;
  }
  auto& stretches = last_by_first_;
  if (!stretches.empty()) stretches[latest_.first] = latest_.last;
  auto next = stretches.upper_bound(sequence);
  auto here = next == stretches.begin() ? stretches.end() : std::prev(next);
  if (here != stretches.end() && here->second >= sequence) return false;
  if (here != stretches.end() && here->second == sequence - 1) {
    here->second = sequence;
  } else {
    here = stretches.emplace_hint(next, sequence, sequence);
  }
  if (next != stretches.end() && next->first == sequence + 1) {
    here->second = next->second;
    next = stretches.erase(next);
  }
  next_first_ = next == stretches.end() ? INT64_MAX : next->first;
  latest_ = {here->first, here->second};
  return true;
}

void TimeMean::Piece::append(const Piece& next) {
  const auto gap_us = static_cast<double>(next.first.time_us - last.time_us);
  area += gap_us * (last_value + next.first_value) / 2 + next.area;
  last = next.last;
  last_value = next.last_value;
}

void TimeMean::add(Stamp stamp, double value, Stretch seen) {
  if (!known(value)) return;
  auto& pieces = by_first_sequence_;
  const Piece piece{stamp, stamp, value, value, 0};
  if (!pieces.empty()) {
    Piece& newest = pieces.rbegin()->second;
    const std::int64_t last = newest.last.sequence;
    if (last < stamp.sequence && last >= seen.first)
      return newest.append(piece);
  }
  const auto next = pieces.upper_bound(stamp.sequence);
  auto here = next == pieces.begin() ? pieces.end() : std::prev(next);
  if (here != pieces.end() && here->second.last.sequence >= seen.first) {
    here->second.append(piece);
  } else {
    here = pieces.emplace_hint(next, stamp.sequence, piece);
  }
  if (next != pieces.end() && next->first <= seen.last) {
    here->second.append(next->second);
    pieces.erase(next);
  }
}

double TimeMean::mean() const {
  if (by_first_sequence_.empty()) return missing;
  auto entry = by_first_sequence_.begin();
  Piece whole = entry->second;
  while (++entry != by_first_sequence_.end()) whole.append(entry->second);
  const std::int64_t span_us = whole.last.time_us - whole.first.time_us;
  return span_us > 0 ? whole.area / static_cast<double>(span_us)
                     : (whole.first_value + whole.last_value) / 2;
}

std::vector<LaterPeaks::Peak>::const_iterator LaterPeaks::first_since(
    std::int64_t time_us) const {
  return std::partition_point(
      peaks_.begin(), peaks_.end(),
      [&](const Peak& peak) { return peak.time_us < time_us; });
}

void LaterPeaks::add(std::int64_t time_us, double value) {
  if (!known(value)) return;
  if (peaks_.size() < max_peaks &&
      (peaks_.empty() || peaks_.back().time_us < time_us)) {
    while (!peaks_.empty() && peaks_.back().value <= value) peaks_.pop_back();
    return peaks_.push_back({time_us, value});
  }
  auto end = first_since(time_us);
  if (end != peaks_.end() && end->value >= value) return;
  if (end != peaks_.end() && end->time_us == time_us) ++end;
  auto begin = end;
  while (begin != peaks_.begin() && std::prev(begin)->value <= value) --begin;
  peaks_.insert(peaks_.erase(begin, end), {time_us, value});
  if (peaks_.size() <= max_peaks) return;
  // Every other one of the older half goes: answers may then be a little low.
  std::size_t kept = 0;
  for (std::size_t at = 0; at < peaks_.size(); ++at) {
    if (at % 2 == 0 || at > max_peaks / 2) peaks_[kept++] = peaks_[at];
  }
  peaks_.resize(kept);
}

double LaterPeaks::since(std::int64_t time_us) const {
  const auto peak = first_since(time_us);
  return peak == peaks_.end() ? missing : peak->value;
}

}  // namespace autometric::reader
