// The log writer, the phase tracker, the phase poller and the sampler, each on
// a made-up clock and destination.
#include <cerrno>

#include "check.h"
#include "recorder/phases/phase_poller.h"
#include "recorder/phases/phase_tracker.h"
#include "recorder/run/sampler.h"
#include "support_fakes.h"

namespace {

using namespace autometric;

constexpr std::int64_t ms = millisecond_ns;
constexpr std::int64_t mb = 1'000'000;
constexpr std::size_t sequence_at = 3, time_at = 4, phase_at = 6,
                      numbers_at = 7;

struct Parts {
  explicit Parts(double phase_rate = 200) : tracker(writer, phase_rate) {
    writer.begin(format::kind::start, clock.now);
    writer.keep_start_record();
    writer.write_start_record();
    tracker.enter(phases, now());
    writer.flush();
  }

  Snapshot now() const {
    Snapshot snapshot;
    snapshot.at_ns = clock.now;
    snapshot.memory.resident_bytes = resident_kib * 1024;
    snapshot.may_have_children = has_children;
    return snapshot;
  }

  void set(const std::string& label) {
    phases.set(label, label);
    tracker.leave(0, now(), true);
    tracker.enter(phases, now());
    writer.flush();
  }

  void read(std::int64_t tree_kib) {
    tracker.observe(
        TreeReading{clock.now, resident_kib * 1024, tree_kib * 1024, 0});
  }

  std::string left(format::leave::Field field) const {
    return file.records("leave").back().at(numbers_at + field);
  }

  check::FakeClock clock;
  check::FakeDestination file;
  LogWriter writer{check::fake_identity(), file};
  PhaseTracker tracker;
  PhaseStack phases;
  std::int64_t resident_kib = 100;
  bool has_children = false;
};

}  // namespace

TEST(writer_numbers_records_and_never_splits_one) {
  Parts parts;
  for (int i = 0; i < 100; ++i) {
    parts.writer.begin("value", parts.clock.now + i * ms)
        .text(std::string(200, 'x'));
    parts.writer.commit(os::Priority::routine);
  }
  parts.writer.flush();
  for (const std::string& written : parts.file.writes) {
    CHECK(written.size() <= 4096 && written.back() == '\n');
  }
  const auto values = parts.file.records("value");
  CHECK(values.size() == 100 && parts.file.writes.size() < 12);
  CHECK(values[99][sequence_at] == "101" && values[99][time_at] == "5099000");
}

TEST(writer_writes_at_once_while_it_is_locked_but_not_once_closed) {
  Parts parts;
  RecordBuilder record;
  const std::lock_guard<std::mutex> lock(parts.writer.mutex());
  CHECK(parts.writer.write_now(parts.writer.begin_now(record, "signal", 0)));
  parts.writer.close();
  CHECK(!parts.writer.write_now(parts.writer.begin_now(record, "signal", 0)));
  CHECK(parts.file.records("signal").size() == 1);
}

TEST(writer_counts_losses_and_then_repeats_the_open_phases) {
  Parts parts;
  parts.file.error = ENOSPC;
  parts.set("fit");
  parts.file.error = 0;
  parts.file.lost = {1, ENOSPC};
  parts.tracker.reopen_if_rotated(parts.clock.now + 600 * ms);
  parts.writer.flush();
  Status status;
  parts.writer.report(status);
  CHECK(status.dropped == 3 && !status.error.empty());
  CHECK(parts.file.records("start").size() == 2);
  CHECK(parts.file.records("enter").back()[phase_at] == "fit");
}

TEST(tracker_aggregates_past_its_rate_and_writes_a_call_that_lasts) {
  Parts parts(1);
  for (int i = 0; i < 100; ++i) parts.set(i % 2 == 0 ? "a" : "b");
  parts.set("long");
  CHECK(parts.file.records("enter").size() == 50);
  CHECK(parts.tracker.due_ns() == parts.clock.now + second_ns);
  parts.tracker.flush_due(parts.tracker.due_ns(), false);
  parts.writer.flush();
  int aggregated = 0;
  for (const auto& fold : parts.file.records("fold")) {
    aggregated += std::stoi(fold.at(numbers_at + format::leave::count));
  }
  CHECK(aggregated == 51 && parts.tracker.aggregated_calls() == 51);
  const auto late = parts.file.records("enter").back();
  CHECK(late[phase_at] == "long" && late[time_at] == "5000000");
}

TEST(tracker_charges_a_phase_only_for_what_its_tree_added) {
  Parts parts;
  parts.set("forks");
  parts.clock.now += 50 * ms;
  parts.read(500);
  parts.has_children = true;
  parts.set("beside them");
  CHECK(parts.left(format::leave::peak_added_kib) == "400");
  CHECK(parts.tracker.needs_reading());
  parts.clock.now += ms;
  parts.read(300);
  parts.read(370);
  parts.set("last");
  CHECK(parts.left(format::leave::peak_added_kib) == "70");
  CHECK(parts.left(format::leave::peak_kib) == "100");
  CHECK(parts.left(format::leave::count).empty());
}

TEST(tracker_does_not_let_exiting_children_hide_new_ones) {
  Parts parts;
  parts.has_children = true;
  parts.set("forks");
  parts.read(300);
  parts.clock.now += 50 * ms;
  parts.read(400);
  parts.tracker.observe(Peaks{{}, {}, {}, 300 * 1024}, parts.clock.now);
  parts.set("next");
  CHECK(parts.left(format::leave::peak_added_kib) == "300");
}

TEST(tracker_writes_a_suggested_phase_from_its_true_start) {
  Parts parts;
  parts.tracker.suggest("quick", parts.now());
  parts.clock.now += 99 * ms;
  CHECK(!parts.tracker.end_suggestion(parts.now()));
  parts.tracker.suggest("slow", parts.now());
  parts.tracker.flush_due(parts.tracker.due_ns(), false);
  parts.writer.flush();
  const auto enters = parts.file.records("enter");
  CHECK(enters.size() == 2 && parts.tracker.label() == "slow");
  CHECK(enters[1][phase_at] == "slow" && enters[1][time_at] == "5099000");
}

TEST(phase_poller_follows_a_spike_within_its_budget_and_then_rests) {
  for (std::int64_t onset = 2 * second_ns; onset < 2050 * ms; onset += 7 * ms) {
    // 200 MB in 100 ms, given back at once. The job computes for three seconds.
    PhasePoller poller(true);
    poller.note_activity(ms, false);
    std::int64_t seen = 0;
    std::int64_t cost_ns = 0;
    for (std::int64_t now = 0; (now = poller.next_ns()) != never_ns;) {
      CHECK(now < 4 * second_ns);
      const bool is_rising = now >= onset && now <= onset + 100 * ms;
      const std::int64_t bytes = is_rising ? (now - onset) * 2 : 0;
      seen = std::max(seen, bytes);
      poller.note_reading(now, 50 * mb + bytes, std::min(now, 3 * second_ns));
      poller.note_cost(now, 40'000);
      cost_ns += 40'000;
    }
    CHECK(seen >= 180 * mb && poller.is_idle());
    CHECK(cost_ns < 3 * second_ns / 500);
  }
}

TEST(phase_poller_keeps_to_its_budget_while_memory_never_rests) {
  PhasePoller poller(true);
  poller.note_activity(ms, true);
  std::int64_t cost_ns = 0;
  for (std::int64_t now = 0; (now = poller.next_ns()) < 10 * second_ns;) {
    poller.note_reading(now, now % (100 * ms) * 4, now);
    poller.note_cost(now, 100'000);
    cost_ns += 100'000;
  }
  CHECK(cost_ns > 10 * ms && cost_ns <= 30 * ms);
}

TEST(phase_poller_spreads_the_cost_of_a_rare_slow_poll) {
  for (const int slow_every : {1, 100}) {
    PhasePoller poller(true);
    poller.note_activity(ms, true);
    std::int64_t cost_ns = 0;
    std::int64_t longest_gap_ns = 0;
    int polls = 0;
    for (std::int64_t now = 0; (now = poller.next_ns()) < 60 * second_ns;) {
      const std::int64_t poll_ns = ++polls % slow_every == 0 ? 2 * ms : 85'000;
      poller.note_reading(now, now % (100 * ms) * 4, now);
      poller.note_cost(now, poll_ns);
      cost_ns += poll_ns;
      longest_gap_ns = std::max(longest_gap_ns, poller.next_ns() - now);
    }
    CHECK(cost_ns <= 60 * second_ns / 500);
    CHECK((longest_gap_ns < 100 * ms) == (slow_every == 100));
  }
}

#ifndef AUTOMETRIC_UNSUPPORTED

TEST(sampler_keeps_to_its_deadlines_and_counts_the_missed_ones) {
  Parts parts;
  Options options;
  options.watched = {{os::own_pid(), "main"}};
  options.poll_ns = 1000 * second_ns;
  Sampler sampler(options, parts.writer, parts.tracker, parts.clock);
  const std::int64_t start_ns = parts.clock.now;
  CHECK(sampler.step(false).deadline_ns == start_ns + second_ns);
  CHECK(parts.file.records("s").empty());
  parts.clock.now = start_ns + 1200 * ms;
  CHECK(sampler.step(false).deadline_ns == start_ns + 2 * second_ns);
  parts.clock.now = start_ns + 5500 * ms;
  CHECK(sampler.step(false).deadline_ns == start_ns + 6 * second_ns);
  CHECK(sampler.totals().ticks == 2 && sampler.totals().missed_ticks == 3);
  CHECK(parts.file.records("s").size() == 2);
}

TEST(sampler_is_woken_once_for_a_loop_of_phases_and_polls_without_writing) {
  Parts parts;
  Options options;
  options.watched = {{os::own_pid(), "main"}};
  Sampler sampler(options, parts.writer, parts.tracker, parts.clock);
  sampler.next_wake();
  int wakes = 0;
  for (int i = 0; i < 20; ++i) {
    parts.set(std::to_string(i));
    wakes += sampler.note_phase_change(parts.clock.now += ms) ? 1 : 0;
  }
  CHECK(wakes <= 1);
  parts.clock.now += 30 * ms;
  sampler.step(false);
  parts.set("next");
  CHECK(std::stoi(parts.left(format::leave::peak_kib)) > parts.resident_kib);
  CHECK(parts.file.records("s").empty());
}

#endif
