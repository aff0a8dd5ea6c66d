// Tells, from where a message stands in a file, which run it is about.
#ifndef AUTOMETRIC_READER_RUNS_BY_POSITION_H
#define AUTOMETRIC_READER_RUNS_BY_POSITION_H

#include <cstddef>
#include <vector>

#include "reader/timeline.h"

namespace autometric::reader {

using Spans = std::vector<const Span*>;

// Narrows `items` to those that `fit`, unless none does.
template <typename Item, typename Fit>
void prefer(std::vector<Item>& items, Fit fit) {
  std::vector<Item> fitting;
  for (const Item& item : items) {
    if (fit(item)) fitting.push_back(item);
  }
  if (!fitting.empty()) items = fitting;
}

// Drops the attempts that had stopped before another of them began.
void keep_latest_attempt(Spans& spans);

// Some of a file's runs, such as those with one label.
class RunsByPosition {
 public:
  explicit RunsByPosition(Spans spans);

  // The one run that fits, or null if none does or several do. A line that has
  // `named` these runs, by label or pid, is theirs even if they carried on.
  const Span* owner(const PlacedMessage& placed, bool named) const;

 private:
  Spans stopping_near(const PlacedMessage& placed) const;
  std::size_t count_alive(Position position) const;
  const Span* only_alive(Position position) const;

  Spans by_first_, by_last_;
  // Of the first so many in `by_first_`, the one whose records go on longest.
  Spans longest_;
};

}  // namespace autometric::reader

#endif
