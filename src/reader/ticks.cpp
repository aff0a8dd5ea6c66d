#include "reader/ticks.h"

#include <algorithm>
#include <cstdlib>
#include <unordered_map>
#include <utility>

namespace autometric::reader {
namespace {

// Neighbours that are this far apart are in different ticks.
constexpr std::int64_t tick_gap_us = 1000000;

constexpr std::size_t min_buffered_rows = 256;

std::int64_t gap_before(const std::vector<TickMember>& members,
                        std::size_t at) {
  return std::llabs(members[at].stamp.time_us - members[at - 1].stamp.time_us);
}

// A new tick begins somewhere between two records of one pid. The extra samples
// of the main process, and a file that begins within a tick, mean that it need
// not be at the second one: it is after the longest pause.
std::size_t after_longest_gap(const std::vector<TickMember>& members,
                              std::size_t earlier, std::size_t later) {
  std::size_t best = later;
  for (std::size_t at = later - 1; at > earlier; --at) {
    if (gap_before(members, at) > gap_before(members, best)) best = at;
  }
  return best;
}

}  // namespace

std::vector<std::size_t> tick_starts(const std::vector<TickMember>& members) {
  std::vector<std::size_t> starts;
  std::unordered_map<std::int64_t, std::size_t> last_place;
  for (std::size_t at = 0; at < members.size(); ++at) {
    const TickMember& member = members[at];
    const std::int64_t key = 2 * std::int64_t{member.pid} + member.is_child;
    const auto [entry, is_new] = last_place.try_emplace(key, at);
    const std::size_t earlier = std::exchange(entry->second, at);
    if (at == 0 || (member.is_child && !members[at - 1].is_child) ||
        gap_before(members, at) >= tick_gap_us) {
      starts.push_back(at);
    } else if (!is_new && earlier >= starts.back()) {
      starts.push_back(after_longest_gap(members, earlier, at));
    }
  }
  return starts;
}

void TickBuffer::add(const SampleRow& row) {
  note({row.stamp, row.pid, false, rows_.samples.size()});
  rows_.samples.push_back(row);
}

void TickBuffer::add(const ChildRow& row) {
  note({row.stamp, row.pid, true, rows_.children.size()});
  rows_.children.push_back(row);
}

void TickBuffer::note(const TickMember& member) {
  if (!members_.empty()) {
    const bool rose = member.stamp.sequence > members_.back().stamp.sequence;
    ++(rose ? rises_ : falls_);
  }
  members_.push_back(member);
}

bool TickBuffer::is_full() const {
  const std::size_t size = members_.size();
  return size >= min_buffered_rows + 4 * held_back_ &&
         std::min(rises_, falls_) <= size / 4;
}

TickBuffer::Rows TickBuffer::take(bool all) {
  Rows taken;
  if (members_.empty()) return taken;
  const std::int64_t latest = members_.back().stamp.sequence;
  std::vector<TickMember> members = std::exchange(members_, {});
  Rows rows = std::exchange(rows_, {});
  if (falls_ > 0) {
    std::sort(members.begin(), members.end(), [](const auto& a, const auto& b) {
      return a.stamp.sequence < b.stamp.sequence;
    });
  }
  rises_ = falls_ = 0;
  taken.samples.reserve(rows.samples.size());
  std::vector<std::size_t> starts = tick_starts(members);
  starts.push_back(members.size());
  for (std::size_t i = 0; i + 1 < starts.size(); ++i) {
    const std::int64_t tick = members[starts[i]].stamp.sequence;
    const bool stays = !all && tick <= latest &&
                       latest <= members[starts[i + 1] - 1].stamp.sequence;
    double memory = missing;
    for (std::size_t at = starts[i]; at < starts[i + 1]; ++at) {
      const std::size_t row = members[at].row;
      if (members[at].is_child) {
        rows.children[row].tick = tick;
        stays ? add(rows.children[row])
              : taken.children.push_back(rows.children[row]);
      } else {
        rows.samples[row].tick = tick;
        add_to(memory, rows.samples[row].memory());
        stays ? add(rows.samples[row])
              : taken.samples.push_back(rows.samples[row]);
      }
    }
    raise_to(peak_, memory);
  }
  held_back_ = members_.size();
  return taken;
}

}  // namespace autometric::reader
