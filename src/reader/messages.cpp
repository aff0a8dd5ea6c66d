#include "reader/messages.h"

#include <algorithm>
#include <array>
#include <bitset>
#include <charconv>

#include "reader/prefixes.h"

namespace autometric::reader {
namespace {

constexpr std::size_t max_text_bytes = 500;
constexpr std::size_t max_label_ranges = 64;

// Where the words must stand for the line not to be prose about them.
enum class Place {
  line,     // They are the whole line.
  start,    // They begin the line.
  clause,   // They begin the line, or follow "program: ".
  counted,  // The same, and a number follows.
  status,   // They are a shell's or srun's report of a signal.
  call      // They begin R's "Error in call :".
};

struct Rule {
  std::string_view words;
  Place place;
  Cause cause;
  std::string_view then = {};  // Must come later in the line.
};

// The first rule that fits wins.
constexpr Rule rules[] = {
    {"Detected ", Place::counted, Cause::oom, "oom-kill event"},
    {"Detected ", Place::counted, Cause::oom, "oom_kill event"},
    {"Out Of Memory", Place::status, Cause::oom},
    {"Exceeded job memory limit", Place::clause, Cause::oom},
    {"Exceeded step memory limit", Place::clause, Cause::oom},
    {"Job ", Place::counted, Cause::oom, "memory limit ("},
    {"Step ", Place::counted, Cause::oom, "memory limit ("},
    {"StepId=", Place::counted, Cause::oom, "memory limit ("},
    {"Out of memory: Kill", Place::clause, Cause::oom, " process "},
    {"Memory cgroup out of memory: Kill", Place::clause, Cause::oom},
    {"OutOfMemoryError: Container killed", Place::clause, Cause::oom},
    {"*** JOB ", Place::counted, Cause::cancelled, " CANCELLED AT "},
    {"*** STEP ", Place::counted, Cause::cancelled, " CANCELLED AT "},
    {"Node failure on ", Place::clause, Cause::node_failure},
    {"TERM_MEMLIMIT", Place::clause, Cause::oom},
    {"TERM_SWAP", Place::clause, Cause::oom},
    {"TERM_RUNLIMIT", Place::clause, Cause::time_limit},
    {"TERM_CPULIMIT", Place::clause, Cause::time_limit},
    {"TERM_OWNER", Place::clause, Cause::cancelled},
    {"TERM_FORCE_OWNER", Place::clause, Cause::cancelled},
    {"TERM_ADMIN", Place::clause, Cause::cancelled},
    {"TERM_FORCE_ADMIN", Place::clause, Cause::cancelled},
    {"TERM_PREEMPT", Place::clause, Cause::cancelled},
    {"PBS: job killed: ", Place::clause, Cause::oom, "mem "},
    {"PBS: job killed: walltime", Place::clause, Cause::time_limit},
    {"PBS: job killed: cput", Place::clause, Cause::time_limit},
    {"cannot allocate vector of size ", Place::counted, Cause::allocation},
    {"cannot allocate memory block of size ", Place::counted,
     Cause::allocation},
    {"vector memory exhausted", Place::clause, Cause::allocation},
    {"vector memory limit of ", Place::counted, Cause::allocation},
    {"cons memory exhausted", Place::clause, Cause::allocation},
    {"memory exhausted (limit reached?)", Place::clause, Cause::allocation},
    {"'R_Calloc' could not allocate", Place::clause, Cause::allocation},
    {"'R_Realloc' could not re-allocate", Place::clause, Cause::allocation},
    {"'Calloc' could not allocate", Place::clause, Cause::allocation},
    {"std::bad_alloc", Place::clause, Cause::allocation},
    {"terminate called ", Place::start, Cause::allocation, "std::bad_alloc"},
    {"terminate called ", Place::start, Cause::crash},
    {"*** caught ", Place::start, Cause::crash, " ***"},
    {"*** stack smashing detected", Place::start, Cause::crash},
    {"*** buffer overflow detected", Place::start, Cause::crash},
    {"double free or corruption", Place::clause, Cause::crash},
    {"corrupted size vs. prev_size", Place::clause, Cause::crash},
    {"corrupted double-linked list", Place::clause, Cause::crash},
    {"free(): ", Place::start, Cause::crash},
    {"malloc(): ", Place::start, Cause::crash},
    {"realloc(): ", Place::start, Cause::crash},
    {"munmap_chunk(): ", Place::start, Cause::crash},
    {"Segmentation fault", Place::status, Cause::crash},
    {"Bus error", Place::status, Cause::crash},
    {"Illegal instruction", Place::status, Cause::crash},
    {"Floating point exception", Place::status, Cause::crash},
    {"Aborted", Place::status, Cause::crash},
    {"Abort trap", Place::status, Cause::crash},
    {"Killed", Place::status, Cause::killed},
    {"Execution halted", Place::line, Cause::halted},
    {"Error in ", Place::call, Cause::error},
    {"Error:", Place::start, Cause::error},
    {"Error : ", Place::start, Cause::error}};

constexpr std::string_view subject = "Subject: Job ";

std::size_t pair_at(std::string_view text, std::size_t at) {
  return static_cast<unsigned char>(text[at]) * 256U +
         static_cast<unsigned char>(text[at + 1]);
}

std::optional<int> number_in(std::string_view text) {
  int number = 0;
  const char* const begin = text.data();
  if (std::from_chars(begin, begin + text.size(), number).ec != std::errc()) {
    return std::nullopt;
  }
  return number;
}

std::string_view after(std::string_view line, std::string_view words) {
  const std::size_t at = line.find(words);
  return at == npos ? std::string_view() : line.substr(at + words.size());
}

// The pid in a shell's "script: line 4:  210 Killed  Rscript fit.R".
std::optional<int> pid_before_status(std::string_view before) {
  const std::size_t colon = before.rfind(": ");
  if (colon == npos) return std::nullopt;
  const std::string_view pid = trimmed(before.substr(colon + 2));
  return leading_digits(pid) == pid ? number_in(pid) : std::nullopt;
}

// The "0-3,5" of srun's "node: tasks 0-3,5: ".
std::string_view tasks_in(std::string_view before) {
  std::string_view tasks = after(before, ": task");
  if (starts_with(tasks, "s")) tasks.remove_prefix(1);
  tasks = trimmed(tasks.substr(0, tasks.find(':')));
  return leading_digits(tasks).empty() ? std::string_view() : tasks;
}

bool begins_clause(std::string_view before) {
  if (is_prefix(before)) return true;
  const std::string_view text = trimmed(before);
  return before.back() == ' ' &&
         (text.back() == ':' || text.back() == '!' || ends_with(text, "=>>"));
}

// Further columns of a CSV or TSV export may follow.
bool ends_line(std::string_view before, std::string_view rest) {
  return trimmed(rest).empty() || rest == "\"" ||
         (!before.empty() && rest.front() == before.back() &&
          contains(",;\t", rest.substr(0, 1)));
}

bool fits(const Rule& rule, std::string_view before, std::string_view rest) {
  if (!contains(rest, rule.then) || is_quotation(before)) return false;
  switch (rule.place) {
    case Place::line:
      return is_prefix(before) && ends_line(before, rest);
    case Place::start:
      return is_prefix(before);
    case Place::clause:
      return begins_clause(before);
    case Place::counted:
      return begins_clause(before) && !leading_digits(rest).empty();
    case Place::status:
      if (pid_before_status(before)) return true;
      return (is_prefix(before) || !tasks_in(before).empty()) &&
             (ends_line(before, rest) || starts_with(rest, " (core dumped)") ||
              (starts_with(rest, ": ") && number_in(rest.substr(2))));
    default:
      // It may be glued to a progress bar or dots that had no newline yet.
      return (contains(rest, " :") || contains(rest, "`:")) &&
             (is_prefix(before) ||
              std::string_view(".%|=").find(before.back()) != npos);
  }
}

// Cut at a character's boundary.
std::string shortened(std::string_view text) {
  if (text.size() <= max_text_bytes) return valid_utf8(text);
  std::size_t size = max_text_bytes - 3;
  while (size > max_text_bytes - 6 && (text[size] & 0xC0) == 0x80) --size;
  return valid_utf8(text.substr(0, size)) + "...";
}

// "120" or "120_3", without a step's ".batch" or ".0".
std::string job_at(std::string_view text) {
  std::size_t size = leading_digits(text).size();
  if (size > 0 && starts_with(text.substr(size), "_")) {
    const std::size_t task = leading_digits(text.substr(size + 1)).size();
    if (task > 0) size += 1 + task;
  }
  return std::string(text.substr(0, size));
}

void read_labels(std::string_view before, Message& message) {
  std::string_view tasks = tasks_in(before);
  const int label = label_in(before);
  if (tasks.empty() && label != no_label) message.labels = {{label, label}};
  while (!tasks.empty() && message.labels.size() < max_label_ranges) {
    const std::string_view range = tasks.substr(0, tasks.find(','));
    if (const std::optional<int> first = number_in(range)) {
      const int last = number_in(after(range, "-")).value_or(*first);
      message.labels.emplace_back(*first, last);
    }
    tasks = after(tasks, ",");
  }
}

void read_scheduler_line(const Rule& rule, std::string_view rest,
                         Message& message) {
  if (rule.words == "Detected ") {
    // Older releases write "in step 1.batch".
    message.job = job_at(
        after(rest, contains(rest, "StepId=") ? "StepId=" : " in step "));
  } else if (rule.place == Place::counted) {
    message.job = job_at(rest);
  } else if (ends_with(rule.words, ": Kill")) {
    message.pid = number_in(after(rest, " process "));
  }
  if (contains(rest, "DUE TO TIME LIMIT")) message.cause = Cause::time_limit;
  if (contains(rest, "DUE TO NODE FAIL")) message.cause = Cause::node_failure;
  message.requeues = message.cause == Cause::node_failure ||
                     contains(rest, "PREEMPT") || contains(rest, "REQUEUE");
  message.heads_file = starts_with(rule.words, "TERM_");
}

// LSF's reasons are followed by a colon, and prose about them is not.
bool is_prose(const Rule& rule, std::string_view rest) {
  return starts_with(rule.words, "TERM_") && !trimmed(rest).empty() &&
         rest.front() != ':';
}

}  // namespace

std::string_view name_of(Cause cause) {
  constexpr std::array<std::string_view, 9> names{
      "oom",   "time limit", "cancelled", "node failure", "allocation",
      "error", "halted",     "crash",     "killed"};
  return names[static_cast<std::size_t>(cause)];
}

bool may_hold_message(std::string_view text) {
  // For each pair of bytes, whether some rule has it first, and third.
  struct Pairs {
    std::bitset<65536> first, third;
  };
  static const Pairs pairs = [] {
    Pairs made;
    for (const Rule& rule : rules) {
      made.first.set(pair_at(rule.words, 0));
      made.third.set(pair_at(rule.words, 2));
    }
    return made;
  }();
  for (std::size_t at = 0; at + 3 < text.size(); ++at) {
    if (!pairs.first[pair_at(text, at)]) continue;
    if (!pairs.third[pair_at(text, at + 2)]) continue;
    for (const Rule& rule : rules) {
      if (rule.words[0] == text[at] &&
          starts_with(text.substr(at), rule.words)) {
        return true;
      }
    }
  }
  return false;
}

std::optional<Message> recognise(std::string_view line) {
  for (const Rule& rule : rules) {
    const std::size_t at = line.find(rule.words);
    if (at == npos) continue;
    const std::string_view before = line.substr(0, at);
    const std::string_view rest = line.substr(at + rule.words.size());
    if (!fits(rule, before, rest) || is_prose(rule, rest)) continue;
    Message message;
    message.cause = rule.cause;
    // After a long progress bar, say, it is the end of the line that matters.
    message.text =
        shortened(trimmed(at > max_text_bytes / 2 ? line.substr(at) : line));
    read_labels(before, message);
    if (rule.place == Place::status) message.pid = pid_before_status(before);
    if (is_from_outside(rule.cause)) read_scheduler_line(rule, rest, message);
    return message;
  }
  return std::nullopt;
}

bool awaits_second_line(const Message& message) {
  return message.cause == Cause::error && ends_with(message.text, ":");
}

bool add_second_line(Message& message, std::string_view line) {
  // R indents it by two spaces; rlang begins it with "! ".
  const std::size_t at = std::min(line.find("  "), line.find("! "));
  if (at == npos) return false;
  const std::size_t begin = line.find_first_not_of(" !", at);
  if (begin == npos || !is_prefix(std::string(line.substr(0, at)) + "\t")) {
    return false;
  }
  const int label = label_in(line.substr(0, begin));
  if (label != (message.labels.empty() ? no_label : message.labels[0].first)) {
    return false;
  }
  const std::string_view text = trimmed(line.substr(begin));
  if (const std::optional<Message> own = recognise(text)) {
    if (own->cause != Cause::allocation) return false;
    message.cause = own->cause;
  }
  message.text = shortened(message.text + " " + std::string(text));
  return true;
}

std::string job_in_subject(std::string_view line) {
  if (!starts_with(line, subject)) return {};
  line.remove_prefix(subject.size());
  std::string job(leading_digits(line));
  if (!job.empty() && starts_with(line.substr(job.size()), "[")) {
    job += "_" + std::string(leading_digits(line.substr(job.size() + 1)));
  }
  return job;
}

std::string job_in_file_name(std::string_view path) {
  std::string_view name = path.substr(path.find_last_of("/\\") + 1);
  for (const std::string_view packed : {".gz", ".bz2", ".xz"}) {
    if (ends_with(name, packed)) name.remove_suffix(packed.size());
  }
  if (starts_with(name, "slurm-") && !job_at(name.substr(6)).empty()) {
    return job_at(name.substr(6));
  }
  if (ends_with(name, ".out") || ends_with(name, ".err")) {
    name.remove_suffix(4);
    name.remove_prefix(name.find_last_not_of("0123456789_") + 1);
    return job_at(starts_with(name, "_") ? name.substr(1) : name);
  }
  // PBS and SGE: name.o120, and name.o120.3 for a task of an array.
  for (const std::string_view stream : {".o", ".e"}) {
    const std::size_t at = name.rfind(stream);
    if (at == npos) continue;
    std::string job(name.substr(at + stream.size()));
    std::replace(job.begin(), job.end(), '.', '_');
    std::replace(job.begin(), job.end(), '-', '_');
    if (!job.empty() && job_at(job) == job) return job;
  }
  return {};
}

}  // namespace autometric::reader
