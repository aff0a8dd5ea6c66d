// Follows the descendants of the watched processes, within a budget of time.
#ifndef AUTOMETRIC_RECORDER_PROCESS_TREE_H
#define AUTOMETRIC_RECORDER_PROCESS_TREE_H

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "os/process.h"
#include "recorder/token_bucket.h"
#include "recorder/tree_totals.h"
#include "recorder/watched_process.h"

namespace autometric {

struct Descendant {
  os::Process process;
  std::size_t family = 0;
  os::ProcessInfo lineage;
  Counters counters;
  Footprint footprint;
  os::ProcessState life = os::ProcessState::alive;
  int quiet_counts = 0;  // In a row, in which it used no CPU time.
  std::int64_t counted_ns = 0;

  // What its last child record said, and when; 0 before the first.
  std::int64_t reported_ns = 0;
  std::int64_t reported_cpu_ns = 0;
};

// Each process belongs to one family, that of the nearest watched ancestor.
// Only the constructor allocates.
class ProcessTree {
 public:
  static constexpr std::size_t max_members = 4096;

  enum class Effort {
    quick,     // Leaves out watched processes that have no known descendants.
    full,      // Both skip their turn when the budget is spent,
    required,  // and this does not.
  };

  // The subjects must outlive the tree.
  ProcessTree(std::vector<WatchedProcess>& subjects, const Options& options);

  // Finds new descendants and reads all. The subjects should be fresh.
  void count(std::int64_t now_ns, Effort effort);

  // Reads which pages are shared, if the budget allows and it should take no
  // longer than `patience_ns`. Gives up as soon as `stopping` is set. False if
  // it did not begin.
  bool read_pss(std::int64_t now_ns, Metric patience_ns,
                const std::atomic<bool>& stopping);

  // The totals of a subject's tree, with the subject's latest look.
  const TreeTotals& family(std::size_t subject);

  std::vector<Descendant>& members() { return members_; }

  // Of all watched processes and members, in order.
  const std::vector<os::Pid>& pids() const { return pids_; }

 private:
  struct Head {
    TreeTotals family;
    Metric cpu_ns;  // At the last reading of its counters.
    Metric searched_cpu_ns;
    int quiet_counts = 0;
    std::int64_t weighed_bytes = 0;
  };

  bool knows(os::Pid pid) const;
  bool is_alone();
  void read_head(std::size_t index, Effort effort);
  void read_member(Descendant& member);
  void remove_exited();
  void search();
  void adopt_children(os::Pid parent, std::size_t family,
                      std::int64_t parent_bytes);
  void adopt(os::Pid pid, Metric parent, std::size_t family,
             std::int64_t parent_bytes);
  void add_up(bool is_first = false);

  std::vector<WatchedProcess>& subjects_;
  std::size_t main_;
  os::Pid self_;
  bool launched_;
  std::string marker_;
  bool may_have_orphans_ = true;
  std::int64_t thorough_ns_ = 0;
  double weighing_ns_per_byte_;
  TokenBucket counting_;
  TokenBucket weighing_;
  os::ChildFinder finder_;
  std::vector<Head> heads_;
  std::vector<Descendant> members_;
  std::vector<os::Pid> pids_;
  std::vector<os::Pid> found_;
};

}  // namespace autometric

#endif
