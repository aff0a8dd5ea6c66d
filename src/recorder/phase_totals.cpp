#include "recorder/phase_totals.h"

#include <cmath>
#include <functional>

#include "format/format.h"

namespace autometric {
namespace {

constexpr std::size_t name_bytes = 128 * PhaseTotalsTable::max_names;

// Overflow is kept apart by depth, so that nested time is not counted twice.
constexpr std::size_t overflow_depths = 8;

double mean_ns(const PhaseTotals& tally) {
  return static_cast<double>(tally.duration_ns) /
         static_cast<double>(tally.count);
}

}  // namespace

PhaseTotals PhaseTotals::of(const Snapshot& before, const Snapshot& after,
                            Metric seen_bytes, bool completed) {
  PhaseTotals tally;
  tally.before = before;
  tally.after = after;
  tally.count = 1;
  tally.duration_ns = after.at_ns - before.at_ns;
  tally.shortest_ns = tally.longest_ns = tally.duration_ns;
  tally.cpu_ns = increase(before.cpu_ns, after.cpu_ns);
  tally.resident_growth_bytes =
      difference(after.memory.resident_bytes, before.memory.resident_bytes);
  tally.virtual_growth_bytes =
      difference(after.memory.virtual_bytes, before.memory.virtual_bytes);
  tally.peak_exact = increase(before.peak_bytes, after.peak_bytes) > 0;
  tally.peak_bytes = larger(seen_bytes, larger(before.memory.resident_bytes,
                                               after.memory.resident_bytes));
  if (tally.peak_exact) {
    tally.peak_bytes = larger(tally.peak_bytes, after.peak_bytes);
  }
  tally.completed = completed;
  return tally;
}

void PhaseTotals::add(const PhaseTotals& later) {
  const double shift = mean_ns(later) - mean_ns(*this);
  const double weight = static_cast<double>(count) *
                        static_cast<double>(later.count) /
                        static_cast<double>(count + later.count);
  squared_deviations += later.squared_deviations + shift * shift * weight;
  after = later.after;
  count += later.count;
  duration_ns += later.duration_ns;
  shortest_ns = std::min(shortest_ns, later.shortest_ns);
  longest_ns = std::max(longest_ns, later.longest_ns);
  cpu_ns = sum(cpu_ns, later.cpu_ns);
  resident_growth_bytes =
      sum(resident_growth_bytes, later.resident_growth_bytes);
  virtual_growth_bytes = sum(virtual_growth_bytes, later.virtual_growth_bytes);
  // No stay can have passed a high-water mark that was read after it, so the
  // peak is exact as long as it is the latest such mark.
  peak_bytes = larger(peak_bytes, later.peak_bytes);
  peak_exact =
      (peak_exact || later.peak_exact) && peak_bytes >= after.peak_bytes;
  completed = completed && later.completed;
}

double PhaseTotals::duration_sd_ns() const {
  return std::sqrt(squared_deviations / static_cast<double>(count));
}

PhaseTotalsTable::PhaseTotalsTable() {
  entries_.reserve(max_names + overflow_depths + 1);
  names_.reserve(name_bytes);
}

std::uint16_t& PhaseTotalsTable::slot(std::string_view name,
                                      std::size_t depth) {
  for (std::size_t at = std::hash<std::string_view>()(name) + depth;; ++at) {
    std::uint16_t& number = slots_[at % slots_.size()];
    if (number == 0) return number;
    const Entry& entry = entries_[number - 1];
    if (entry.depth == depth && entry.name == name) return number;
  }
}

void PhaseTotalsTable::add(std::string_view name, std::size_t depth,
                           const PhaseTotals& tally) {
  std::uint16_t* number = &slot(name, depth);
  if (*number == 0 && depth == 0) {
    name = format::default_phase;
  } else if (*number == 0 && entries_.size() < max_names &&
             names_.size() + name.size() <= name_bytes) {
    names_.insert(names_.end(), name.begin(), name.end());
    name = {names_.data() + names_.size() - name.size(), name.size()};
  } else if (*number == 0) {
    name = format::overflow_phase;
    depth = std::min(depth, overflow_depths);
    number = &slot(name, depth);
  }
  if (*number != 0) return entries_[*number - 1].tally.add(tally);
  entries_.push_back({name, depth, tally});
  *number = static_cast<std::uint16_t>(entries_.size());
}

void PhaseTotalsTable::clear() {
  entries_.clear();
  names_.clear();
  slots_ = {};
}

}  // namespace autometric
