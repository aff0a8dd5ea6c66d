// Bindings of the parser. A reader gathers records; a source feeds it one file.
#include <Rcpp/Lightest>
#include <cstdio>
#include <memory>

#include "bind_messages.h"
#include "bind_tables.h"
#include "reader/loader.h"
#include "reader/sample_list.h"
#include "reader/stream.h"

namespace {

using namespace autometric::reader;

// log_load() uses the loader, and log_read() the list and the loader's pool.
struct Reader {
  explicit Reader(Selection selection) : loader(std::move(selection)) {}

  Loader loader;
  std::unique_ptr<SampleList> list;
  std::vector<char> block;
};

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

struct Source {
  Source(const std::shared_ptr<Reader>& owner, Sink& target)
      : reader(owner), sink(target), stream(owner->loader.pool(), target) {}

  std::shared_ptr<Reader> reader;
  Sink& sink;
  Stream stream;
  std::unique_ptr<std::FILE, CloseFile> file;
};

using ReaderPointer = Rcpp::XPtr<std::shared_ptr<Reader>>;
using SourcePointer = Rcpp::XPtr<Source>;

SEXP wrap_reader(Selection selection) {
  return ReaderPointer(new std::shared_ptr<Reader>(
      std::make_shared<Reader>(std::move(selection))));
}

Reader& reader_of(SEXP reader) { return **ReaderPointer(reader); }

}  // namespace

// [[Rcpp::export(rng = false)]]
void cpp_reader_keywords(SEXP reader, const std::vector<std::string>& texts,
                         const std::vector<int>& most_lines) {
  autometric::bind::add_keywords(reader_of(reader).loader.keywords(), texts,
                                 most_lines);
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_reader_output(SEXP reader) {
  Loader& loader = reader_of(reader).loader;
  return autometric::bind::output_tables(loader.timelines(), loader.pool());
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_new_sample_reader() {
  const Rcpp::RObject reader = wrap_reader({});
  reader_of(reader).list = std::make_unique<SampleList>();
  return reader;
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_new_log_reader(const std::vector<std::string>& runs,
                        const std::vector<std::string>& tables, double from,
                        double to, double thin) {
  const auto wants = [&](const char* table) {
    return std::find(tables.begin(), tables.end(), table) != tables.end();
  };
  return wrap_reader({{runs.begin(), runs.end()},
                      wants("samples"),
                      wants("phases"),
                      wants("children"),
                      wants("system"),
                      wants("values"),
                      wants("messages"),
                      wants("stacks"),
                      wants("events"),
                      std::round(from * 1e6),
                      std::round(to * 1e6),
                      static_cast<std::size_t>(thin)});
}

// Frees a reader's memory without waiting for R's collector.
// [[Rcpp::export(rng = false)]]
void cpp_reader_close(SEXP reader) { ReaderPointer(reader).release(); }

// [[Rcpp::export(rng = false)]]
SEXP cpp_new_source(SEXP reader, const std::string& name) {
  const std::shared_ptr<Reader>& owner = *ReaderPointer(reader);
  Sink& sink = owner->list ? *owner->list : owner->loader.open(name);
  return SourcePointer(new Source(owner, sink));
}

// [[Rcpp::export(rng = false)]]
void cpp_source_feed(SEXP source, const Rcpp::RawVector& bytes) {
  Rcpp::checkUserInterrupt();
  SourcePointer(source)->stream.feed({reinterpret_cast<const char*>(RAW(bytes)),
                                      static_cast<std::size_t>(bytes.size())});
}

// For plain files, which need not pass through R's heap. `path` is native.
// [[Rcpp::export(rng = false)]]
bool cpp_source_open(SEXP source, const std::string& path) {
  auto& file = SourcePointer(source)->file;
  file.reset(std::fopen(path.c_str(), "rb"));
  return file != nullptr;
}

// Parses some more of the open file. Gives the bytes read: 0 at the end, and
// -1 after an error.
// [[Rcpp::export(rng = false)]]
double cpp_source_read(SEXP source) {
  constexpr int blocks = 64;
  Rcpp::checkUserInterrupt();
  Source& from = *SourcePointer(source);
  std::vector<char>& block = from.reader->block;
  block.resize(1 << 17);
  std::size_t total = 0;
  for (int i = 0; i < blocks && std::feof(from.file.get()) == 0; ++i) {
    if (std::ferror(from.file.get()) != 0) return -1;
    const std::size_t size =
        std::fread(block.data(), 1, block.size(), from.file.get());
    from.stream.feed({block.data(), size});
    total += size;
  }
  return static_cast<double>(total);
}

// Gives the number of damaged records so far. Unless the file has `ended`, a
// line without its newline waits for the rest.
// [[Rcpp::export(rng = false)]]
double cpp_source_flush(SEXP source, bool ended) {
  Source& from = *SourcePointer(source);
  if (ended) {
    from.stream.finish();
  } else {
    from.sink.flush();
  }
  return static_cast<double>(from.stream.damaged());
}

// [[Rcpp::export(rng = false)]]
void cpp_source_close(SEXP source) { SourcePointer(source).release(); }

// The parser's rule for bytes that are not UTF-8, for other files' text.
// [[Rcpp::export(rng = false)]]
Rcpp::RawVector cpp_valid_utf8(const Rcpp::RawVector& bytes) {
  const std::string text = valid_utf8({reinterpret_cast<const char*>(RAW(bytes)),
                                       static_cast<std::size_t>(bytes.size())});
  return {text.begin(), text.end()};
}

// The columns of log_read(), each divided by its unit, and the first time.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_reader_samples(SEXP reader, double cpu_unit, double memory_unit,
                              double time_unit) {
  return autometric::bind::sample_columns(*reader_of(reader).list,
                                          reader_of(reader).loader.pool(),
                                          cpu_unit, memory_unit, time_unit);
}

// With `release`, the reader gives up its rows as they are copied.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_reader_tables(SEXP reader, bool release) {
  return autometric::bind::log_tables(reader_of(reader).loader, release);
}
