#include "recorder/process_tree.h"

#include "os/self.h"

namespace autometric {
namespace {

// Nanoseconds of CPU time a second: 1% and 0.5% of a core.
constexpr double counting_rate = 0.01 * second_ns;
constexpr double counting_burst = 50 * millisecond_ns;
constexpr double weighing_rate = 0.005 * second_ns;
constexpr double weighing_burst = 5 * millisecond_ns;

// Linux takes 7 ms for each GB; later rounds go by the last one.
constexpr double usual_weighing_ns_per_byte = 0.007;

// A process needs CPU time to start a child or to touch memory, so one that has
// had none for this many counts is read only in a thorough count. It is more
// than one because the kernel books a running process's time late.
constexpr int quiet_after = 3;
constexpr std::int64_t thorough_every_ns = 10 * second_ns;

// Charges the calling thread's CPU time to a budget.
class Meter {
 public:
  explicit Meter(TokenBucket& budget) : budget_(budget) {}
  ~Meter() { budget_.spend(used_ns()); }
  Meter(const Meter&) = delete;
  Meter& operator=(const Meter&) = delete;

  double used_ns() const {
    return static_cast<double>(
        increase(before_ns_, os::thread_cpu_ns()).value_or(0));
  }

 private:
  TokenBucket& budget_;
  Metric before_ns_ = os::thread_cpu_ns();
};

// False if the system does not tell.
bool read_traffic(os::Process& process, Counters& counters) {
  const os::IoCounters traffic = process.traffic();
  counters.read_bytes = traffic.read_bytes.value_or(counters.read_bytes);
  counters.write_bytes = traffic.write_bytes.value_or(counters.write_bytes);
  return traffic.read_bytes.has_value();
}

int next_quiet_count(int count, bool is_idle) {
  return is_idle ? std::min(count + 1, quiet_after) : 0;
}

// Gives the part of its proportional memory that is not its own.
std::int64_t apply(const os::Sharing& sharing, Footprint& footprint) {
  footprint.resize(sharing.resident_bytes.value_or(footprint.resident_bytes));
  footprint.shared_bytes = std::max<std::int64_t>(
      0, footprint.resident_bytes - sharing.exclusive_bytes);
  return sharing.proportional_bytes - sharing.exclusive_bytes;
}

}  // namespace

ProcessTree::ProcessTree(std::vector<WatchedProcess>& subjects,
                         const Options& options)
    : subjects_(subjects),
      main_(main_index(options.watched)),
      self_(os::own_pid()),
      launched_(options.launched),
      // A fork shares its marker with its parent and its siblings.
      marker_(subjects[main_].pid() == self_ && !os::is_fork() ? options.marker
                                                               : ""),
      weighing_ns_per_byte_(usual_weighing_ns_per_byte),
      counting_(counting_rate, counting_burst),
      weighing_(weighing_rate, weighing_burst),
      heads_(subjects.size()),
      found_(max_members) {
  members_.reserve(max_members);
  pids_.reserve(subjects.size() + max_members);
  for (const WatchedProcess& subject : subjects) pids_.push_back(subject.pid());
  std::sort(pids_.begin(), pids_.end());
  for (std::size_t i = 0; i < heads_.size(); ++i) read_head(i, Effort::full);
  search();
  add_up(true);
}

bool ProcessTree::knows(os::Pid pid) const {
  return std::binary_search(pids_.begin(), pids_.end(), pid);
}

// The usual case, which takes one system call to confirm.
bool ProcessTree::is_alone() {
  return members_.empty() && subjects_.size() == 1 &&
         subjects_[0].pid() == self_ &&
         !os::ChildFinder::self_may_have_children();
}

void ProcessTree::count(std::int64_t now_ns, Effort effort) {
  if (effort == Effort::quick && is_alone()) return;
  if (!counting_.allows(now_ns, 0) && effort != Effort::required) return;
  const Meter meter(counting_);
  if (now_ns - thorough_ns_ >= thorough_every_ns) {
    thorough_ns_ = now_ns;
    for (Head& head : heads_) head.quiet_counts = 0;
    for (Descendant& member : members_) member.quiet_counts = 0;
  }
  // Parents are read before their children, so that a child that is reaped
  // meanwhile is not counted twice.
  for (std::size_t i = 0; i < heads_.size(); ++i) read_head(i, effort);
  for (Descendant& member : members_) read_member(member);
  remove_exited();
  search();
  add_up();
}

void ProcessTree::read_head(std::size_t index, Effort effort) {
  WatchedProcess& subject = subjects_[index];
  Head& head = heads_[index];
  TreeTotals& family = head.family;
  const Metric cpu_ns = subject.cpu_ns();
  head.quiet_counts =
      next_quiet_count(head.quiet_counts, cpu_ns == head.searched_cpu_ns);
  head.searched_cpu_ns = cpu_ns;
  if (!subject.is_open() || (cpu_ns && cpu_ns == head.cpu_ns)) return;
  if (effort == Effort::quick && family.members() == 0) return;
  os::ProcessInfo lineage;
  const os::ProcessState life = subject.process().read(lineage);
  if (life == os::ProcessState::gone || life == os::ProcessState::unreadable)
    return;
  head.cpu_ns = cpu_ns;
  if (lineage.reaped_cpu_ns > family.head.reaped_cpu_ns) {
    family.head.reaped_cpu_ns = *lineage.reaped_cpu_ns;
    may_have_orphans_ = true;
  }
  if (read_traffic(subject.process(), family.head)) family.knows_traffic = true;
}

void ProcessTree::read_member(Descendant& member) {
  const Metric cpu_ns = member.process.cpu_ns();
  member.counted_ns = os::steady_ns();
  member.quiet_counts =
      next_quiet_count(member.quiet_counts, cpu_ns == member.counters.cpu_ns);
  if (member.quiet_counts == quiet_after) return;
  const bool was_forked = member.lineage.forked;
  const os::ProcessState life = member.process.read(member.lineage);
  if (life == os::ProcessState::unreadable) return;
  member.life = life;
  if (life == os::ProcessState::gone) return;
  Counters& counters = member.counters;
  counters.cpu_ns = std::max(counters.cpu_ns, cpu_ns.value_or(0));
  counters.reaped_cpu_ns = member.lineage.reaped_cpu_ns.value_or(0);
  if (member.quiet_counts == 0) read_traffic(member.process, counters);
  member.footprint.resize(member.lineage.memory.resident_bytes.value_or(0));
  if (was_forked && !member.lineage.forked) member.footprint.shared_bytes = 0;
}

void ProcessTree::remove_exited() {
  const auto is_gone = [](const Descendant& member) {
    return member.life == os::ProcessState::gone;
  };
  // All first, since a parent may have gone in the same count as its child.
  for (const Descendant& member : members_) {
    if (!is_gone(member)) continue;
    heads_[member.family].family.bury(
        member.counters,
        member.lineage.reaped_cpu_ns && knows(member.lineage.parent));
  }
  for (const Descendant& member : members_) {
    if (!is_gone(member)) continue;
    pids_.erase(
        std::lower_bound(pids_.begin(), pids_.end(), member.process.pid()));
  }
  members_.erase(std::remove_if(members_.begin(), members_.end(), is_gone),
                 members_.end());
}

void ProcessTree::search() {
  if (may_have_orphans_ && !marker_.empty()) {
    const std::size_t count =
        os::find_orphans(marker_, found_.data(), found_.size());
    for (std::size_t i = 0; i < count; ++i) adopt(found_[i], {}, main_, 0);
  }
  may_have_orphans_ = false;
  if (is_alone() || !finder_.begin()) return;
  for (std::size_t i = 0; i < heads_.size(); ++i) {
    const WatchedProcess& subject = subjects_[i];
    if (subject.has_exited() || heads_[i].quiet_counts == quiet_after) continue;
    adopt_children(subject.pid(), i,
                   subject.memory().resident_bytes.value_or(0));
  }
  if (launched_) adopt_children(self_, main_, 0);
  // The list grows as it is walked, but never moves.
  for (std::size_t i = 0; i < members_.size(); ++i) {
    const Descendant& member = members_[i];
    if (member.quiet_counts == quiet_after) continue;
    adopt_children(member.process.pid(), member.family,
                   member.footprint.resident_bytes);
  }
}

void ProcessTree::adopt_children(os::Pid parent, std::size_t family,
                                 std::int64_t parent_bytes) {
  const std::size_t count =
      finder_.children(parent, found_.data(), found_.size());
  for (std::size_t i = 0; i < count; ++i) {
    adopt(found_[i], parent, family, parent_bytes);
  }
}

void ProcessTree::adopt(os::Pid pid, Metric parent, std::size_t family,
                        std::int64_t parent_bytes) {
  if (members_.size() == max_members || knows(pid)) return;
  Descendant member;
  member.family = family;
  const os::ProcessState life = member.process.open(pid, os::Keep::nothing);
  if (life == os::ProcessState::gone || life == os::ProcessState::unreadable)
    return;
  read_member(member);
  if (member.life == os::ProcessState::gone) return;
  if (parent && parent != member.lineage.parent) return;
  // A fork is born with all of its parent's pages, shared.
  if (member.lineage.forked) {
    member.footprint.shared_bytes =
        std::min(member.footprint.resident_bytes, parent_bytes);
  }
  pids_.insert(std::lower_bound(pids_.begin(), pids_.end(), pid), pid);
  members_.push_back(std::move(member));
}

void ProcessTree::add_up(bool is_first) {
  for (Head& head : heads_) head.family.begin_count();
  for (const Descendant& member : members_) {
    heads_[member.family].family.count(member.counters, member.footprint);
  }
  for (std::size_t i = 0; i < heads_.size(); ++i) {
    if (is_first && !subjects_[i].from_birth()) heads_[i].family.start_here();
    heads_[i].family.end_count();
  }
}

const TreeTotals& ProcessTree::family(std::size_t subject) {
  TreeTotals& family = heads_[subject].family;
  family.head_footprint.resize(
      subjects_[subject].memory().resident_bytes.value_or(0));
  return family;
}

bool ProcessTree::read_pss(std::int64_t now_ns, Metric patience_ns,
                           const std::atomic<bool>& stopping) {
  if (members_.empty() || !weighing_.allows(now_ns, 0)) return false;
  double bytes = 1;
  for (const Descendant& member : members_) {
    bytes += static_cast<double>(member.footprint.resident_bytes);
  }
  for (std::size_t i = 0; i < heads_.size(); ++i) {
    if (family(i).members() == 0) continue;
    bytes += static_cast<double>(family(i).head_footprint.resident_bytes);
  }
  if (patience_ns &&
      bytes * weighing_ns_per_byte_ > static_cast<double>(*patience_ns)) {
    return false;
  }

  // Shares add up only if all are read at one time.
  const Meter meter(weighing_);
  for (Head& head : heads_) head.weighed_bytes = 0;
  for (std::size_t i = 0; i < heads_.size() && !stopping; ++i) {
    if (heads_[i].family.members() == 0 || subjects_[i].has_exited()) continue;
    Footprint& footprint = heads_[i].family.head_footprint;
    const std::optional<os::Sharing> sharing = subjects_[i].process().sharing();
    if (!sharing) footprint.shared_bytes = 0;
    if (sharing) heads_[i].weighed_bytes += apply(*sharing, footprint);
  }
  for (Descendant& member : members_) {
    if (stopping) break;
    if (const auto sharing = member.process.sharing()) {
      heads_[member.family].weighed_bytes += apply(*sharing, member.footprint);
    }
  }
  for (Head& head : heads_) head.family.shared_bytes = head.weighed_bytes;
  weighing_ns_per_byte_ = meter.used_ns() / bytes;
  add_up();
  return true;
}

}  // namespace autometric
