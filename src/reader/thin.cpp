#include "reader/thin.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <unordered_map>

namespace autometric::reader {
namespace {

// A row, or a tick of several, as far as thinning cares.
struct Point {
  std::size_t row;
  std::int64_t time_us;
  std::array<double, 3> heights;
};

bool is_higher(double a, double b) { return a > b || (known(a) && !known(b)); }

// Calls visit() once for each point that is the first to reach one of its
// bucket's maxima, or for the bucket's first if it has no figures.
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

void flag_series(const std::vector<Point>& points, std::size_t target,
                 Flags& keep) {
  if (points.empty()) return;
  const auto flag = [&](std::size_t at) { keep[points[at].row] = 1; };
  const std::size_t size = points.size();
  const std::size_t whole = size <= target ? size : last_rows_kept;
  for (std::size_t at = size - std::min(size, whole); at < size; ++at) flag(at);
  flag(0);
  if (whole < size) visit_maxima(points, bucket_shift(points, target), flag);
}

}  // namespace

Flags rows_to_keep(const std::vector<SampleRow>& rows, std::size_t target) {
  struct Series {
    std::vector<Point> points;
    double oom_kills = 0;
  };
  std::map<int, Series> by_pid;
  Flags keep(rows.size());
  for (std::size_t at = 0; at < rows.size(); ++at) {
    const SampleRow& row = rows[at];
    Series& series = by_pid[row.pid];
    series.points.push_back(
        {at,
         row.stamp.time_us,
         {row.resident, row.tree_memory, row.cgroup_memory}});
    if (row.oom_kills > series.oom_kills) {
      series.oom_kills = row.oom_kills;
      keep[at] = 1;
    }
  }
  for (const auto& entry : by_pid) {
    flag_series(entry.second.points, target, keep);
  }
  return keep;
}

Flags rows_to_keep(const std::vector<ChildRow>& rows, std::size_t target) {
  struct Child {
    std::size_t largest;
    std::size_t last;
  };
  std::unordered_map<int, Child> children;
  std::vector<Point> ticks;
  for (std::size_t at = 0; at < rows.size(); ++at) {
    const ChildRow& row = rows[at];
    if (ticks.empty() || ticks.back().time_us != row.stamp.time_us) {
      ticks.push_back({at, row.stamp.time_us, {0, missing, missing}});
    }
    if (known(row.resident)) ticks.back().heights[0] += row.resident;
    Child& child = children.try_emplace(row.pid, Child{at, at}).first->second;
    child.last = at;
    if (is_higher(row.resident, rows[child.largest].resident)) {
      child.largest = at;
    }
  }
  Flags keep(rows.size());
  flag_series(ticks, target, keep);
  for (std::size_t at = 1; at < rows.size(); ++at) {
    if (rows[at].stamp.time_us == rows[at - 1].stamp.time_us) {
      keep[at] = keep[at - 1];
    }
  }
  for (const auto& entry : children) {
    keep[entry.second.largest] = keep[entry.second.last] = 1;
  }
  return keep;
}

Flags rows_to_keep(const std::vector<SystemRow>& rows, std::size_t target) {
  std::vector<Point> points;
  points.reserve(rows.size());
  for (std::size_t at = 0; at < rows.size(); ++at) {
    points.push_back({at, rows[at].stamp.time_us, {missing, missing, missing}});
  }
  Flags keep(rows.size());
  flag_series(points, target, keep);
  return keep;
}

}  // namespace autometric::reader
