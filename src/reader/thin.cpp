#include "reader/thin.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <unordered_map>

namespace autometric::reader {
namespace {

// A row, or a tick of several, as far as thinning cares.
struct Point {
  std::int64_t time_us;
  std::array<double, 3> heights;
};

bool is_higher(double a, double b) { return a > b || (known(a) && !known(b)); }

// Calls visit() once for each point that is the first to reach one of its
// bucket's maxima, or for the bucket's first if it has no numbers.
template <typename Visit>
void visit_maxima(const std::vector<Point>& points, int shift, Visit visit) {
  for (std::size_t begin = 0, end = 0; begin < points.size(); begin = end) {
    const std::int64_t bucket = points[begin].time_us >> shift;
    std::array<std::size_t, 3> best{begin, begin, begin};
    for (; end < points.size() && points[end].time_us >> shift == bucket;
         ++end) {
      for (std::size_t k = 0; k < best.size(); ++k) {
        if (is_higher(points[end].heights[k], points[best[k]].heights[k])) {
          best[k] = end;
        }
      }
    }
    visit(best[0]);
    for (std::size_t k = 1; k < best.size(); ++k) {
      const bool is_new = best[k] != best[0] && best[k] != best[k - 1];
      if (is_new && known(points[best[k]].heights[k])) visit(best[k]);
    }
  }
}

// The narrowest buckets that give no more than `target` points.
int bucket_shift(const std::vector<Point>& points, std::size_t target) {
  const auto fits = [&](int shift) {
    std::size_t count = 0;
    visit_maxima(points, shift, [&](std::size_t) { ++count; });
    return count <= target;
  };
  // This first guess is right, or one off, for points that are evenly spread.
  const auto span_us =
      static_cast<std::uint64_t>(points.back().time_us - points[0].time_us);
  int shift = 0;
  while (span_us >> shift >= target) ++shift;
  if (fits(shift)) {
    while (shift > 0 && fits(shift - 1)) --shift;
  } else {
    while (++shift < 62 && !fits(shift)) continue;
  }
  return std::min(shift, 62);
}

Flags points_to_keep(const std::vector<Point>& points, std::size_t target) {
  const std::size_t size = points.size();
  Flags keep(size, size <= target ? 1 : 0);
  if (size <= target) return keep;
  std::fill(keep.end() - std::min(size, last_rows_kept), keep.end(), 1);
  keep[0] = 1;
  if (size > last_rows_kept) {
    visit_maxima(points, bucket_shift(points, target),
                 [&](std::size_t at) { keep[at] = 1; });
  }
  return keep;
}

template <typename Row>
Flags evenly_spaced(const std::vector<Row>& rows, std::size_t target) {
  std::vector<Point> points;
  points.reserve(rows.size());
  for (const Row& row : rows) {
    points.push_back({row.stamp.time_us, {missing, missing, missing}});
  }
  return points_to_keep(points, target);
}

// What thinning needs to know of a row that belongs to a tick.
struct TickRow {
  std::int64_t tick;
  int pid;
  Point point;
  bool is_needed;
};

// Keeps the ticks of each process's largest row and its `last_rows` last ones.
Flags whole_ticks(std::vector<TickRow> rows, std::size_t target,
                  std::size_t last_rows) {
  struct Process {
    std::size_t largest;
    std::size_t later_rows;
  };
  std::unordered_map<int, Process> processes;
  for (std::size_t at = rows.size(); at-- > 0;) {
    Process& process =
        processes.try_emplace(rows[at].pid, Process{at, 0}).first->second;
    if (process.later_rows++ < last_rows) rows[at].is_needed = true;
    const double largest = rows[process.largest].point.heights[0];
    if (!is_higher(largest, rows[at].point.heights[0])) process.largest = at;
  }
  for (const auto& entry : processes) {
    rows[entry.second.largest].is_needed = true;
  }

  // From here on, a row's `tick` is its place in `ticks`.
  std::vector<Point> ticks;
  std::unordered_map<std::int64_t, std::int64_t> places;
  for (TickRow& row : rows) {
    const auto [entry, is_new] = places.try_emplace(row.tick, ticks.size());
    if (is_new)
      ticks.push_back({row.point.time_us, {missing, missing, missing}});
    row.tick = entry->second;
    for (std::size_t k = 0; k < row.point.heights.size(); ++k) {
      add_to(ticks[row.tick].heights[k], row.point.heights[k]);
    }
  }
  Flags kept_ticks = points_to_keep(ticks, target);
  for (const TickRow& row : rows) {
    if (row.is_needed) kept_ticks[row.tick] = 1;
  }
  Flags keep(rows.size());
  for (std::size_t at = 0; at < rows.size(); ++at) {
    keep[at] = kept_ticks[rows[at].tick];
  }
  return keep;
}

}  // namespace

Flags rows_to_keep(const std::vector<SampleRow>& rows, std::size_t target) {
  std::vector<TickRow> tick_rows;
  tick_rows.reserve(rows.size());
  std::unordered_map<int, std::array<double, 2>> kills_by_pid;
  for (const SampleRow& row : rows) {
    const auto [entry, is_first] = kills_by_pid.try_emplace(row.pid);
    std::array<double, 2>& kills = entry->second;
    const bool rose = row.oom_kills > kills[0] || row.node_oom_kills > kills[1];
    raise_to(kills[0], row.oom_kills);
    raise_to(kills[1], row.node_oom_kills);
    const Point point{row.stamp.time_us,
                      {row.resident, row.tree_memory, row.cgroup_memory}};
    tick_rows.push_back({row.tick, row.pid, point, is_first || rose});
  }
  return whole_ticks(std::move(tick_rows), target, last_rows_kept);
}

Flags rows_to_keep(const std::vector<ChildRow>& rows, std::size_t target) {
  std::vector<TickRow> tick_rows;
  tick_rows.reserve(rows.size());
  for (const ChildRow& row : rows) {
    const Point point{row.stamp.time_us, {row.resident, missing, missing}};
    tick_rows.push_back({row.tick, row.pid, point, false});
  }
  return whole_ticks(std::move(tick_rows), target, 1);
}

Flags rows_to_keep(const std::vector<SystemRow>& rows, std::size_t target) {
  return evenly_spaced(rows, target);
}

Flags rows_to_keep(const std::vector<StackRow>& rows, std::size_t target) {
  return evenly_spaced(rows, target);
}

}  // namespace autometric::reader
