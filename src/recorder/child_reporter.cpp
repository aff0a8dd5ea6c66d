#include "recorder/child_reporter.h"

namespace autometric {
namespace {

constexpr double records_per_second = 50;
constexpr double most_records = 500;
constexpr std::size_t small_tree = 16;
constexpr std::int64_t idle_gap_ns = 60 * second_ns;

// A birth is known only to the nearest 10 ms.
constexpr std::int64_t youngest_ns = 50 * millisecond_ns;

bool is_running(const Descendant& member) {
  return member.life == os::ProcessState::alive &&
         member.lineage.memory.resident_bytes;
}

}  // namespace

ChildReporter::ChildReporter(LogWriter& writer, std::int64_t cores)
    : writer_(writer),
      cores_(cores),
      allowance_(records_per_second, most_records) {}

void ChildReporter::report(std::vector<Descendant>& members,
                           std::int64_t now_ns) {
  const std::size_t first = next_;
  for (std::size_t turn = 0; turn < members.size(); ++turn) {
    const std::size_t index = (first + turn) % members.size();
    Descendant& member = members[index];
    if (!is_running(member) || member.reported_ns == member.counted_ns)
      continue;
    const bool can_wait = members.size() > small_tree &&
                          member.counters.cpu_ns == member.reported_cpu_ns &&
                          now_ns - member.reported_ns < idle_gap_ns;
    if (member.reported_ns == 0) {
      write(member);
    } else if (!can_wait && allowance_.take_one(now_ns)) {
      write(member);
      next_ = index + 1;
    }
  }
}

void ChildReporter::write(Descendant& member) {
  namespace field = format::child;
  const os::ProcessInfo& lineage = member.lineage;
  const std::int64_t cpu_ns = member.counters.cpu_ns;
  std::int64_t elapsed_ns = member.counted_ns - member.reported_ns;
  if (member.reported_ns == 0) {
    elapsed_ns = lineage.age_ns >= youngest_ns ? *lineage.age_ns : 0;
  }
  std::array<Metric, field::fields> numbers;
  numbers[field::core_permille] =
      core_share(cpu_ns - member.reported_cpu_ns, elapsed_ns, 1000, cores_);
  numbers[field::resident_kib] = kib(lineage.memory.resident_bytes);
  numbers[field::cpu_us] = micros(cpu_ns);
  member.reported_ns = member.counted_ns;
  member.reported_cpu_ns = cpu_ns;

  const std::lock_guard<std::mutex> lock(writer_.mutex());
  writer_.begin(format::kind::child, member.counted_ns)
      .number(member.process.pid())
      .number(lineage.parent)
      .text(lineage.command.data())
      .numbers(numbers);
  writer_.commit(os::Priority::routine);
}

}  // namespace autometric
