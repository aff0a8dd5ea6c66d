// Copies the parser's rows into R's columns.
#ifndef AUTOMETRIC_BIND_COLUMNS_H
#define AUTOMETRIC_BIND_COLUMNS_H

#include <Rcpp/Lightest>
#include <cstdint>
#include <string>
#include <vector>

#include "os/pages.h"
#include "reader/rows.h"

namespace autometric::bind {

// R raises its errors by a long jump, which would skip destructors.
inline Rcpp::RObject allocate(SEXPTYPE type, std::size_t size) {
  return Rcpp::unwindProtect(
      [&] { return Rf_allocVector(type, static_cast<R_xlen_t>(size)); });
}

// R grows its heap by a little at each full collection, so a large table would
// cost one for every few columns. Asking for all the room at once, without
// touching it, costs one. The vector is not handed out: the older object that
// would carry it keeps it alive until the next full collection.
inline void make_room(std::size_t bytes) {
  constexpr std::size_t worthwhile_bytes = 50000000;
  if (bytes <= worthwhile_bytes) return;
  Rcpp::unwindProtect([&] {
    Rf_allocVector(RAWSXP, static_cast<R_xlen_t>(bytes));
    return R_NilValue;
  });
}

// For a new column of numbers. R has already filled one of strings.
inline void expect_to_fill(SEXP column) {
  const auto rows = static_cast<std::size_t>(Rf_xlength(column));
  if (TYPEOF(column) == REALSXP) {
    os::expect_to_fill(REAL(column), rows * sizeof(double));
  } else if (TYPEOF(column) != STRSXP) {
    os::expect_to_fill(INTEGER(column), rows * sizeof(int));
  }
}

// R's copy of each string of a pool, made when it is first needed.
class Strings {
 public:
  explicit Strings(const reader::TextPool& pool)
      : pool_(pool),
        protected_(allocate(STRSXP, pool.size())),
        made_(pool.size(), nullptr) {
    made_[reader::no_text] = NA_STRING;
  }

  SEXP operator[](reader::TextId text) {
    if (made_[text] == nullptr) make(text);
    return made_[text];
  }

 private:
  [[gnu::noinline]] void make(reader::TextId text) {
    made_[text] = Rf_mkCharCE(pool_[text].c_str(), CE_UTF8);
    SET_STRING_ELT(protected_, text, made_[text]);
  }

  const reader::TextPool& pool_;
  Rcpp::RObject protected_;
  std::vector<SEXP> made_;
};

// A table that is filled row by row. A row is a chain of calls, one for each
// column in the same order each time; the first row names and types them.
class Columns {
 public:
  Columns(Strings& strings, std::size_t rows)
      : strings_(strings), rows_(rows) {}

  Columns& row() {
    ++row_;
    column_ = 0;
    return *this;
  }

  Columns& text(const char* name, reader::TextId text) {
    SEXP column = next(name, STRSXP).vector;
    SET_STRING_ELT(column, row_, strings_[text]);
    return *this;
  }

  Columns& real(const char* name, double value) {
    return exact(name, reader::known(value) ? value : NA_REAL);
  }

  // Keeps NaN apart from NA.
  Columns& exact(const char* name, double value) {
    static_cast<double*>(next(name, REALSXP).data)[row_] = value;
    return *this;
  }

  Columns& time(const char* name, std::int64_t time_us) {
    return exact(name, reader::seconds_of(static_cast<double>(time_us)));
  }

  Columns& integer(const char* name, double value) {
    static_cast<int*>(next(name, INTSXP).data)[row_] =
        std::fabs(value) <= INT32_MAX ? static_cast<int>(value) : NA_INTEGER;
    return *this;
  }

  Columns& flag(const char* name, double value) {
    static_cast<int*>(next(name, LGLSXP).data)[row_] =
        reader::known(value) ? static_cast<int>(value != 0) : NA_LOGICAL;
    return *this;
  }

  // A table without rows has no columns either: R knows their types.
  Rcpp::List list() const {
    Rcpp::List list(columns_.size());
    Rcpp::CharacterVector names(columns_.size());
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      list[i] = columns_[i].vector;
      names[i] = Rf_mkCharCE(columns_[i].name.c_str(), CE_UTF8);
    }
    list.names() = names;
    return list;
  }

 private:
  struct Column {
    std::string name;
    Rcpp::RObject vector;
    void* data;
  };

  Column& next(const char* name, SEXPTYPE type) {
    if (row_ == 0) add(name, type);
    return columns_[column_++];
  }

  [[gnu::noinline]] void add(const char* name, SEXPTYPE type) {
    const Rcpp::RObject vector = allocate(type, rows_);
    void* data = nullptr;
    if (type == REALSXP) data = REAL(vector);
    if (type == INTSXP) data = INTEGER(vector);
    if (type == LGLSXP) data = LOGICAL(vector);
    expect_to_fill(vector);
    columns_.push_back({name, vector, data});
  }

  Strings& strings_;
  std::size_t rows_;
  R_xlen_t row_ = -1;
  std::size_t column_ = 0;
  std::vector<Column> columns_;
};

}  // namespace autometric::bind

#endif
