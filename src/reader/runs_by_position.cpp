#include "reader/runs_by_position.h"

#include <algorithm>
#include <utility>

#include "reader/jobs.h"

namespace autometric::reader {
namespace {

// How many runs are looked at on each side, which keeps the work linear.
constexpr std::size_t reach = 32;

std::size_t count_before(const Spans& spans, Position Span::*end,
                         Position position) {
  const auto is_before = [&](const Span* span) {
    return span->*end < position;
  };
  return std::partition_point(spans.begin(), spans.end(), is_before) -
         spans.begin();
}

bool is_printed_by_r(Cause cause) {
  return cause == Cause::error || cause == Cause::halted ||
         cause == Cause::allocation;
}

bool is_always_fatal(Cause cause) {
  return cause == Cause::halted || cause == Cause::crash ||
         cause == Cause::killed;
}

// Whether other runs wrote on for long between its last record and the line.
bool was_long_gone(const Span& span, const PlacedMessage& placed) {
  constexpr double usual_interval_seconds = 5;
  const double interval = span.run->interval_seconds();
  return span.last < placed.position &&
         std::fabs(placed.clock_seconds - span.last_clock_seconds) >
             2 * (known(interval) ? interval : usual_interval_seconds) + 1;
}

// An R process writes its end record on the way out, after "Execution halted".
bool could_have_printed(const Span& span, const PlacedMessage& placed) {
  if (placed.message.cause == Cause::halted && exited_well(*span.run)) {
    return false;
  }
  return span.last > placed.position || span.run->field("ending") != "exit";
}

bool may_have_exited(const Span* span) {
  return span->run->ended() || span->run->is_original();
}

}  // namespace

void keep_latest_attempt(Spans& spans) {
  Position latest = never;
  for (const Span* span : spans) latest = std::max(latest, span->first);
  prefer(spans, [&](const Span* span) { return span->last >= latest; });
}

RunsByPosition::RunsByPosition(Spans spans)
    : by_first_(spans), by_last_(std::move(spans)) {
  std::sort(by_first_.begin(), by_first_.end(),
            [](const Span* a, const Span* b) { return a->first < b->first; });
  std::sort(by_last_.begin(), by_last_.end(),
            [](const Span* a, const Span* b) { return a->last < b->last; });
  for (const Span* span : by_first_) {
    const bool is_longest =
        longest_.empty() || span->last > longest_.back()->last;
    longest_.push_back(is_longest ? span : longest_.back());
  }
}

std::size_t RunsByPosition::count_alive(Position position) const {
  return count_before(by_first_, &Span::first, position) -
         count_before(by_last_, &Span::last, position);
}

const Span* RunsByPosition::only_alive(Position position) const {
  if (count_alive(position) != 1) return nullptr;
  return longest_[count_before(by_first_, &Span::first, position) - 1];
}

Spans RunsByPosition::stopping_near(const PlacedMessage& placed) const {
  const Cause cause = placed.message.cause;
  const std::size_t middle =
      count_before(by_last_, &Span::last, placed.position);
  const std::size_t end = std::min(middle + reach, by_last_.size());
  Spans near;
  for (std::size_t at = middle - std::min(middle, reach); at < end; ++at) {
    const Span& span = *by_last_[at];
    if (span.first > placed.position || span.carried_on > placed.position) {
      continue;
    }
    // A scheduler may report a kill only when the whole step is over.
    const bool gone = was_long_gone(span, placed);
    if (gone && (!is_from_outside(cause) || span.run->ended())) continue;
    if (is_printed_by_r(cause) && !could_have_printed(span, placed)) continue;
    near.push_back(&span);
  }
  return near;
}

const Span* RunsByPosition::owner(const PlacedMessage& placed,
                                  bool named) const {
  const Cause cause = placed.message.cause;
  const Position position = placed.position;
  if (placed.message.heads_file && by_first_.size() == 1) return by_first_[0];
  Spans near = stopping_near(placed);
  if (near.empty()) {
    return is_always_fatal(cause) && !named ? nullptr : only_alive(position);
  }
  prefer(near, [&](const Span* span) { return !was_long_gone(*span, placed); });
  if (is_printed_by_r(cause)) {
    keep_latest_attempt(near);
    prefer(near, may_have_exited);
    prefer(near, [](const Span* span) { return exited_badly(*span->run); });
    // Only the last sample need follow.
    prefer(near,
           [&](const Span* span) { return span->tick_before_last < position; });
  } else {
    // A run that was killed wrote nothing more, and above all no end.
    prefer(near, [&](const Span* span) { return span->last < position; });
    keep_latest_attempt(near);
    prefer(near, [](const Span* span) { return !span->run->ended(); });
  }
  if (near.size() != 1) return nullptr;
  // An error that kills is followed by an end. Without one, it could as well
  // come from a try() in any of the runs that went on.
  const std::size_t others = count_alive(position) - (near[0]->last > position);
  if (cause == Cause::error && others > 0 && !may_have_exited(near[0])) {
    return nullptr;
  }
  return near[0];
}

}  // namespace autometric::reader
