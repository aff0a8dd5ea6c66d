#include "bind_messages.h"

#include <utility>

#include "bind_columns.h"
#include "reader/field_parser.h"
#include "reader/prefixes.h"
#include "reader/run.h"

namespace autometric::bind {
namespace {

// Rows of one kind from all files, each with the file that holds it.
template <typename Row>
using FileRows = std::vector<std::pair<reader::TextId, Row>>;

// Texts are interned before Strings is made, since it cannot grow.
Rcpp::List line_table(const FileRows<reader::OutputLine>& lines,
                      reader::TextPool& pool) {
  for (const auto& entry : lines) pool.intern(entry.second.text);
  Strings strings(pool);
  Columns columns(strings, lines.size());
  for (const auto& [file, line] : lines) {
    columns.row()
        .text("file", file)
        .text("text", pool.intern(line.text))
        .real("position", static_cast<double>(line.position))
        .real("clock", line.clock_seconds)
        .flag("continues", line.continues ? 1 : 0)
        .text("after",
              line.after == nullptr ? reader::no_text : line.after->id())
        .time("after_time", line.after_us);
  }
  return columns.list();
}

Rcpp::List span_table(const FileRows<reader::Span>& spans,
                      reader::TextPool& pool) {
  constexpr const char* texts[] = {"job",    "array_job", "array_task",
                                   "parent", "scheduler", "ending"};
  constexpr const char* numbers[] = {"exit_code", "signal", "deadline"};
  const auto text_of = [&](const reader::Run& run, const char* key) {
    const std::string_view text = run.field(key);
    return text.empty() ? reader::no_text : pool.intern(text);
  };
  for (const auto& entry : spans) {
    for (const char* key : texts) text_of(*entry.second.run, key);
  }
  Strings strings(pool);
  Columns columns(strings, spans.size());
  for (const auto& [file, span] : spans) {
    const reader::Run& run = *span.run;
    const reader::RunTotals totals = run.totals();
    columns.row()
        .text("file", file)
        .integer("label", span.label == reader::no_label
                              ? reader::missing
                              : static_cast<double>(span.label))
        .real("first", static_cast<double>(span.first))
        .real("last", static_cast<double>(span.last))
        .real("tick_before_last", static_cast<double>(span.tick_before_last))
        .real("carried_on", static_cast<double>(span.carried_on))
        .real("clock", span.last_clock_seconds)
        .text("run", run.id())
        .flag("selected", run.is_selected() ? 1 : 0)
        .flag("ended", run.ended() ? 1 : 0)
        .flag("records_end", run.is_original() ? 0 : 1)
        .flag("is_command", run.field("command").empty() ? 0 : 1)
        .time("start", run.start_us())
        .time("end", run.end_us())
        .real("interval", run.interval_seconds())
        .integer("pid", totals.pid)
        .real("oom_kills", totals.oom_kills);
    for (const char* key : texts) columns.text(key, text_of(run, key));
    for (const char* key : numbers) {
      columns.real(
          key, reader::parse_real(run.field(key)).value_or(reader::missing));
    }
  }
  return columns.list();
}

}  // namespace

void add_keywords(reader::Keywords& keywords,
                  const std::vector<std::string>& texts,
                  const std::vector<int>& most_lines) {
  for (std::size_t at = 0; at < texts.size(); ++at) {
    keywords.add({texts[at], static_cast<std::size_t>(most_lines.at(at))});
  }
}

Rcpp::List output_tables(const std::vector<const reader::Timeline*>& files,
                         reader::TextPool& pool) {
  FileRows<reader::OutputLine> lines;
  for (const reader::Timeline* file : files) {
    for (reader::OutputLine& line : file->lines()) {
      lines.emplace_back(file->file(), std::move(line));
    }
  }
  FileRows<reader::Span> spans;
  for (const reader::Timeline* file : files) {
    if (lines.empty()) break;
    for (const reader::Span& span : file->spans()) {
      spans.emplace_back(file->file(), span);
    }
  }
  Rcpp::List tables;
  tables.push_back(line_table(lines, pool), "lines");
  tables.push_back(span_table(spans, pool), "spans");
  return tables;
}

}  // namespace autometric::bind

// For the text before a message in each line: whether it is only a launcher's
// or a logger's prefix, whether it makes the rest a quotation, and the label of
// `srun --label` in it.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_line_prefixes(const std::vector<std::string>& before) {
  namespace reader = autometric::reader;
  const reader::TextPool no_texts;
  autometric::bind::Strings strings(no_texts);
  autometric::bind::Columns columns(strings, before.size());
  for (const std::string& text : before) {
    const int label = reader::label_in(text);
    columns.row()
        .flag("is_prefix", reader::is_prefix(text) ? 1 : 0)
        .flag("is_quotation", reader::is_quotation(text) ? 1 : 0)
        .integer("label", label == reader::no_label
                              ? reader::missing
                              : static_cast<double>(label));
  }
  return columns.list();
}
