// One run's rows of one table: put in order, and thinned as they come.
#ifndef AUTOMETRIC_READER_TABLE_H
#define AUTOMETRIC_READER_TABLE_H

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "reader/chunks.h"
#include "reader/rows.h"
#include "reader/thin.h"

namespace autometric::reader {

template <typename Row>
class Table {
 public:
  // `thin` is about how many rows to keep, or 0 for all.
  void add(Row row, std::size_t thin = 0) {
    if (rows_.size() > 0 && comes_before(row, rows_.back())) in_order_ = false;
    rows_.push_back(std::move(row));
    // Waiting for a multiple of what is kept makes the work linear.
    if (thin > 0 && rows_.size() > 4 * std::max(thin + 64, settled_rows_)) {
      settle(thin);
    }
  }

  void settle(std::size_t thin = 0) {
    const bool too_many = thin > 0 && size() > std::max(thin, settled_rows_);
    if (in_order_ && !too_many) return;
    std::vector<Row> rows = rows_.take();
    if (!in_order_) {
      std::sort(rows.begin(), rows.end(),
                [](const Row& a, const Row& b) { return comes_before(a, b); });
    }
    const std::size_t before = rows.size();
    if (too_many) rows = kept_rows(rows, rows_to_keep(rows, thin));
    lost_rows_ = lost_rows_ || rows.size() < before;
    in_order_ = true;
    settled_rows_ = rows.size();
    rows_.assign(std::move(rows));
  }

  std::size_t size() const { return rows_.size(); }
  bool was_thinned() const { return lost_rows_; }
  Chunks<Row>& rows() { return rows_; }

 private:
  static std::vector<Row> kept_rows(std::vector<Row>& rows, const Flags& keep) {
    std::vector<Row> kept;
    kept.reserve(std::count(keep.begin(), keep.end(), 1));
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (keep[i] != 0) kept.push_back(std::move(rows[i]));
    }
    return kept;
  }

  Chunks<Row> rows_;
  bool in_order_ = true;
  bool lost_rows_ = false;
  std::size_t settled_rows_ = 0;
};

}  // namespace autometric::reader

#endif
