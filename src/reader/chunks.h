#ifndef AUTOMETRIC_READER_CHUNKS_H
#define AUTOMETRIC_READER_CHUNKS_H

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "os/pages.h"

namespace autometric::reader {

// A list of rows that grows without being copied, and can be given back piece
// by piece while it is read, so that a table is never in memory twice.
template <typename Row>
class Chunks {
 public:
  std::size_t size() const { return size_; }
  const Row& back() const { return chunks_.back().back(); }

  void push_back(Row row) {
    if (chunks_.empty()) {
      chunks_.emplace_back();
    } else if (is_full(chunks_.back())) {
      std::vector<Row>& chunk = chunks_.emplace_back();
      chunk.reserve(std::min(size_, max_chunk_rows));
      os::expect_to_fill(chunk.data(), chunk.capacity() * sizeof(Row));
    }
    chunks_.back().push_back(std::move(row));
    ++size_;
  }

  void assign(std::vector<Row> rows) {
    chunks_.clear();
    size_ = rows.size();
    if (size_ > 0) chunks_.push_back(std::move(rows));
  }

  // Leaves the list empty.
  std::vector<Row> take() {
    std::vector<Row> rows;
    if (chunks_.size() == 1) {
      rows = std::move(chunks_.front());
    } else {
      rows.reserve(size_);
      visit(true, [&](Row& row) { rows.push_back(std::move(row)); });
    }
    assign({});
    return rows;
  }

  // With `release`, leaves the list empty.
  template <typename Visit>
  void visit(bool release, Visit visit_row) {
    for (std::vector<Row>& chunk : chunks_) {
      for (Row& row : chunk) visit_row(row);
      if (release) std::vector<Row>().swap(chunk);
    }
    if (release) assign({});
  }

 private:
  // From 32 MiB up, glibc always gives a freed block back to the system.
  static constexpr std::size_t min_chunk_rows = (1 << 16) / sizeof(Row);
  static constexpr std::size_t max_chunk_rows = (1 << 25) / sizeof(Row) + 1;

  static bool is_full(const std::vector<Row>& chunk) {
    return chunk.size() == chunk.capacity() && chunk.size() >= min_chunk_rows;
  }

  std::vector<std::vector<Row>> chunks_;
  std::size_t size_ = 0;
};

}  // namespace autometric::reader

#endif
