// ProcessTree's readings of the pages that its processes share.
#include "recorder/process/process_tree.h"

#include <utility>

#include "recorder/run/cpu_meter.h"

namespace autometric {
namespace {

constexpr std::int64_t routine_pss_gap_ns = 240 * millisecond_ns;

// Between vfork() and exec a child runs in its parent's address space, and so
// seems to own all of those pages without having touched any.
bool borrows_memory(const Descendant& child, const os::Sharing& sharing) {
  constexpr std::int64_t few_faults_bytes = std::int64_t{32} * 4096;
  return child.last.info.forked &&
         child.last.info.faulted_bytes < few_faults_bytes &&
         sharing.anonymous_private_bytes > sharing.anonymous_bytes / 2;
}

}  // namespace

// Readings are routine as long as they are cheap. A second budget is kept for
// when the total may be well off: half of it while memory still moves, and the
// rest for when it has settled, which is the reading that gives the peak.
TokenBucket* ProcessTree::budget_for_pss(std::int64_t now_ns) {
  std::int64_t total = 0;
  std::int64_t uncertain = 0;
  for (std::size_t i = 0; i < roots_.size(); ++i) {
    if (totals(i).descendants() == 0) continue;
    total += totals(i).memory_bytes();
    uncertain += totals(i).uncertain_bytes();
  }
  const std::int64_t growth =
      uncertain - std::exchange(uncertain_bytes_, uncertain);
  if (now_ns - pss_read_ns_ >= routine_pss_gap_ns &&
      routine_pss_budget_.allows(now_ns, 0)) {
    return &routine_pss_budget_;
  }
  constexpr std::int64_t least_bytes = 8 << 20;
  const bool has_settled = growth < total / 100;
  const bool is_urgent =
      uncertain > std::max(least_bytes, total / (has_settled ? 20 : 6)) &&
      urgent_pss_budget_.allows(now_ns, has_settled ? 0 : urgent_pss_burst / 2);
  return is_urgent ? &urgent_pss_budget_ : nullptr;
}

bool ProcessTree::read_pss(std::int64_t now_ns, Metric patience_ns,
                           const std::atomic<bool>& stopping) {
  if (descendants_.empty()) return false;
  TokenBucket* const budget = budget_for_pss(now_ns);
  if (budget == nullptr) return false;
  double bytes = 1;
  for (const Descendant& child : descendants_) {
    bytes += static_cast<double>(child.memory.resident_bytes());
  }
  for (const Root& root : roots_) {
    if (root.totals.descendants() == 0) continue;
    bytes += static_cast<double>(root.totals.root_memory.resident_bytes());
  }
  if (patience_ns &&
      bytes * pss_ns_per_byte_ > static_cast<double>(*patience_ns)) {
    return false;
  }

  const CpuMeter meter(*budget);
  for (std::size_t i = 0; i < roots_.size() && !stopping; ++i) {
    const bool is_needed =
        roots_[i].totals.descendants() > 0 && !watched_[i].has_exited();
    roots_[i].sharing =
        is_needed ? watched_[i].process().sharing() : std::nullopt;
  }
  for (Descendant& child : descendants_) {
    if (!stopping) child.sharing = child.process.sharing();
  }
  pss_read_ns_ = now_ns;
  if (stopping) return true;
  pss_ns_per_byte_ = meter.used_ns() / bytes;
  if (reconcile_sharing()) apply_sharing();
  return true;
}

// Shares add up only if all are of one moment. Where a process exits after it
// was read, those that are read later count its share again, and the reading is
// of no use. Where it maps more pages meanwhile, those may have been counted
// for the others in full, so they are left for the next reading.
bool ProcessTree::reconcile_sharing() {
  for (Descendant& child : descendants_) {
    if (!child.sharing) continue;
    os::Sharing& sharing = *child.sharing;
    os::ProcessInfo after;
    child.process.read(after);
    const std::int64_t share = sharing.anonymous_pss_bytes -
                               sharing.anonymous_private_bytes +
                               sharing.mapped_pss_bytes;
    const std::int64_t resident =
        sharing.anonymous_bytes + sharing.mapped_bytes;
    if (after.memory.resident_bytes < resident / 2 &&
        share >= totals(child.root).memory_bytes() / 100) {
      return false;
    }
    const std::int64_t before = child.memory.mapped_bytes();
    sharing.mapped_pss_bytes -=
        increase(before, after.memory.mapped_bytes).value_or(0);
    sharing.mapped_bytes = std::min(sharing.mapped_bytes, before);
  }
  return true;
}

void ProcessTree::apply_sharing() {
  for (Root& root : roots_) {
    root.totals.forget_sharing();
    root.totals.root_memory.share_nothing();
    if (!root.sharing) continue;
    root.totals.root_memory.apply(*root.sharing);
    root.totals.add_sharing(*root.sharing);
  }
  for (Descendant& child : descendants_) {
    if (!child.sharing || borrows_memory(child, *child.sharing)) continue;
    child.memory.apply(*child.sharing);
    roots_[child.root].totals.add_sharing(*child.sharing);
  }
  uncertain_bytes_ = 0;
  add_up();
}

}  // namespace autometric
