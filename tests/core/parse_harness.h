// Loads bytes as log_load() would, for the parser's tests and its fuzzer.
#ifndef AUTOMETRIC_TESTS_PARSE_HARNESS_H
#define AUTOMETRIC_TESTS_PARSE_HARNESS_H

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "reader/loader.h"
#include "reader/stream.h"

namespace check {

struct Loaded {
  std::vector<std::string> rows;  // One for each record that makes a row.
  std::vector<std::string> summaries;
  std::int64_t damaged = 0;
  // Where runs and lines stand in their file. These depend on the order of the
  // records, so they are compared apart.
  std::vector<std::int64_t> positions;

  bool operator==(const Loaded& other) const {
    return rows == other.rows && summaries == other.summaries &&
           damaged == other.damaged;
  }
};

template <typename... Numbers>
std::string spelled(std::string text, Numbers... numbers) {
  const auto add = [&](double value) {
    text += " " + (std::isnan(value) ? "NA" : std::to_string(value));
  };
  (add(static_cast<double>(numbers)), ...);
  return text;
}

inline void describe(autometric::reader::Run& run,
                     const autometric::reader::TextPool& pool, Loaded& loaded) {
  using namespace autometric::reader;
  run.samples.rows().visit(false, [&](const SampleRow& row) {
    loaded.rows.push_back(spelled(pool[row.phase], row.stamp.time_us,
                                  row.resident, row.cpu_seconds));
  });
  run.values.rows().visit(false, [&](const ValueRow& row) {
    loaded.rows.push_back(spelled(pool[row.name], row.value));
  });
  run.visit_phases(false, [&](const PhaseRow& row) {
    (row.open || row.estimated ? loaded.summaries : loaded.rows)
        .push_back(spelled(pool[row.phase], row.seconds, row.peak));
  });
  run.children.rows().visit(false, [&](const ChildRow& row) {
    loaded.summaries.push_back(spelled(pool[row.command], row.tick, row.peak));
  });
  run.stacks.rows().visit(false, [&](const StackRow& row) {
    loaded.summaries.push_back(spelled(
        pool[row.phase] + pool[row.frames.call] + pool[row.frames.source],
        row.resident));
  });
  run.events.rows().visit(false, [&](const EventRow& row) {
    std::string text;
    for (const TextId id : {row.phase, row.kind, row.signal_name, row.sender,
                            row.message, row.resource, row.frames.call}) {
      text += pool[id] + "|";
    }
    loaded.summaries.push_back(spelled(text, row.signal, row.bytes));
  });
  const RunTotals totals = run.totals();
  loaded.summaries.push_back(spelled(pool[run.id()], totals.peak,
                                     totals.mean_memory, totals.cpu_seconds,
                                     run.interval_seconds()));
}

// A form feed begins another file.
inline Loaded load(std::string_view bytes, std::size_t block_bytes = 1 << 16,
                   std::size_t thin = 0) {
  using namespace autometric::reader;
  Selection selection;
  selection.thin = thin;
  Loader loader(selection);
  for (const char* keyword : {"Error", "Killed", "Traceback:", "oom-kill"}) {
    loader.keywords().add({keyword, 2});
  }
  Loaded loaded;
  while (!bytes.empty()) {
    const std::string_view file = bytes.substr(0, bytes.find('\f'));
    bytes.remove_prefix(std::min(file.size() + 1, bytes.size()));
    Stream stream(loader.pool(), loader.open("slurm-1.out"));
    for (std::size_t at = 0; at < file.size(); at += block_bytes) {
      stream.feed(file.substr(at, block_bytes));
    }
    stream.finish();
    loaded.damaged += stream.damaged();
  }
  for (Run* run : loader.runs()) describe(*run, loader.pool(), loaded);
  for (const Timeline* file : loader.timelines()) {
    for (const Span& span : file->spans()) {
      loaded.summaries.push_back(spelled("span", span.label));
      loaded.positions.push_back(span.carried_on);
    }
    for (const OutputLine& line : file->lines()) {
      loaded.summaries.push_back(line.text);
      loaded.positions.push_back(line.position);
    }
  }
  return loaded;
}

struct SampleCollector : autometric::reader::Sink {
  using Sample = autometric::reader::Sample;

  void sample(const Sample& sample,
              const autometric::reader::Record& /*tail*/) override {
    samples.push_back(sample);
  }

  bool bare_sample(const Sample& sample,
                   autometric::reader::Tail /*tail*/) override {
    samples.push_back(sample);
    return true;
  }

  std::vector<Sample> samples;
};

// The samples of `lines`, and then the count of damaged records. With `forget`,
// the parser cannot lean on the lines before.
inline std::vector<std::string> list_samples(std::string_view lines,
                                             bool forget) {
  using namespace autometric::reader;
  TextPool pool;
  SampleCollector list;
  std::int64_t damaged = 0;
  while (!lines.empty()) {
    LineParser parser(pool, list);
    do {
      const std::string_view line = lines.substr(0, lines.find('\n'));
      lines.remove_prefix(std::min(line.size() + 1, lines.size()));
      parser.parse(line);
    } while (!forget && !lines.empty());
    damaged += parser.damaged();
  }
  std::vector<std::string> rows;
  for (const Sample& row : list.samples) {
    rows.push_back(spelled(
        pool[row.version] + "|" + pool[row.name] + "|" + pool[row.phase],
        row.pid, row.status, row.label, row.time_seconds, row.core, row.cpu,
        row.resident_bytes, row.virtual_bytes));
  }
  rows.push_back(spelled("damaged", damaged));
  return rows;
}

}  // namespace check

#endif
