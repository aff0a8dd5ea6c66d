// Bindings of the recorder, for R and for other packages' compiled code.
#include <Rcpp/Lightest>

#include <atomic>
#include <cmath>
#include <thread>

#include "format/utf8.h"
#include "os/resource_limits.h"
#include "os/self.h"
#include "recorder/one_shot_sampler.h"
#include "recorder/recorder.h"

namespace {

using autometric::Metric;

struct Session {
  autometric::Recorder recorder;
  bool collects = false;  // Whether R collects garbage at each phase change.
  bool is_pinned = false;
  bool ends_on_exit = false;
  bool failed_to_allocate = false;
  std::unique_ptr<autometric::OneShotSampler> printer;
  autometric::Identity printed;
  autometric::os::Pid printing_pid = 0;
  std::thread::id r_thread = std::this_thread::get_id();
};

// Never destroyed: the thread may outlive static destructors.
Session& session() {
  static auto* const instance = new Session();
  return *instance;
}

autometric::Recorder& recorder() { return session().recorder; }

void end_on_exit(int exit_code) {
  autometric::Ending ending;
  ending.how = "exit";
  ending.exit_code = exit_code;
  if (exit_code != 0 && session().failed_to_allocate)
    ending.last_error = "allocation";
  try {
    recorder().stop(ending);
  } catch (...) {
    // The job's exit status matters more than its end record.
  }
}

bool is_string(SEXP x) {
  return TYPEOF(x) == STRSXP && Rf_xlength(x) == 1 &&
         STRING_ELT(x, 0) != NA_STRING;
}

// Batch jobs often run in the C locale, where R would mangle UTF-8 source text.
std::string_view utf8(SEXP text) {
  const cetype_t encoding = Rf_getCharCE(text);
  const std::string_view bytes = CHAR(text);
  if (encoding == CE_BYTES) return bytes;
  std::string_view rest = bytes;
  while (const std::size_t size = autometric::utf8_character_bytes(rest)) {
    rest.remove_prefix(size);
  }
  if (encoding != CE_LATIN1 && rest.empty()) return bytes;
  return Rf_translateCharUTF8(text);
}

SEXP r_string(std::string_view text) {
  return Rf_ScalarString(
      Rf_mkCharLenCE(text.data(), static_cast<int>(text.size()), CE_UTF8));
}

double r_number(Metric figure, double unit = 1) {
  return figure ? static_cast<double>(*figure) / unit : NA_REAL;
}

std::int64_t to_ns(double seconds) { return std::llround(seconds * 1e9); }

autometric::Options basic_options(const std::string& path,
                                  const Rcpp::IntegerVector& pids, SEXP names) {
  autometric::Options options;
  options.path = path;
  for (R_xlen_t i = 0; i < pids.size(); ++i) {
    options.watched.push_back(
        {pids[i], std::string(utf8(STRING_ELT(names, i)))});
  }
  return options;
}

// Gives the kind of failure and its reason, for R to make a condition of.
template <typename Action>
std::vector<std::string> failure_of(Action action) {
  try {
    action();
  } catch (const autometric::DestinationError& error) {
    return {"file", error.what()};
  } catch (const std::runtime_error& error) {
    return {"start", error.what()};
  }
  return {};
}

Rcpp::List r_status(const autometric::Status& status) {
  using Rcpp::Named;
  const bool has_run = !status.run.empty();
  const auto known = [&](std::int64_t figure, double unit) {
    return has_run ? r_number(figure, unit) : NA_REAL;
  };
  return Rcpp::List::create(
      Named("active") = status.active, Named("run") = status.run,
      Named("path") = status.path,
      Named("seconds") = known(status.interval_ns, 1e9),
      Named("start") = known(status.start_us, 1e6),
      Named("ticks") = r_number(status.ticks),
      Named("missed") = r_number(status.missed_ticks),
      Named("records") = r_number(status.records),
      Named("dropped") = r_number(status.dropped),
      Named("folded") = r_number(status.folded), Named("error") = status.error,
      Named("cpu_seconds") = r_number(status.thread_cpu_ns, 1e9));
}

// For inst/include/autometric.h. No exception may reach the caller's C.
template <typename Action>
int on_r_thread(Action action) noexcept {
  try {
    return std::this_thread::get_id() == session().r_thread ? action() : 0;
  } catch (...) {
    return 0;
  }
}

int api_phase_begin(const char* name) {
  return on_r_thread([&] {
    return name == nullptr ? 0 : static_cast<int>(recorder().push_phase(name));
  });
}

int api_phase_end(int level, int completed) {
  return on_r_thread([&] {
    if (level <= 0) return 0;
    recorder().pop_phase(static_cast<std::size_t>(level), completed != 0);
    return 1;
  });
}

int api_value(const char* name, double value) {
  return on_r_thread([&] {
    if (name == nullptr) return 0;
    recorder().record_value(
        name, R_IsNA(value) != 0 ? std::nullopt : std::optional(value));
    return 1;
  });
}

}  // namespace

// [[Rcpp::init]]
void register_c_interface(DllInfo* /*library*/) {
  session();
  const auto offer = [](const char* name, auto* function) {
    R_RegisterCCallable(
        "autometric", name,
        reinterpret_cast<DL_FUNC>(reinterpret_cast<void (*)()>(function)));
  };
  offer("phase_begin", api_phase_begin);
  offer("phase_end", api_phase_end);
  offer("value", api_value);
}

// [[Rcpp::export(rng = false)]]
std::string cpp_version() {
  return std::string(autometric::format::package_version);
}

// [[Rcpp::export(rng = false)]]
bool cpp_support() { return autometric::os::supported(); }

// [[Rcpp::export(rng = false)]]
bool cpp_active() { return recorder().active(); }

// [[Rcpp::export(rng = false)]]
std::vector<std::string> cpp_start(const std::string& path,
                                   const Rcpp::IntegerVector& pids, SEXP names,
                                   const Rcpp::List& settings) {
  const auto number = [&](const char* name) {
    return Rcpp::as<double>(settings[name]);
  };
  const auto text = [&](const char* name) {
    return Rcpp::as<std::string>(settings[name]);
  };
  autometric::Options options = basic_options(path, pids, names);
  options.interval_ns = to_ns(number("seconds"));
  if (number("poll") > 0) options.poll_ns = to_ns(number("poll"));
  options.phase_rate = number("phase_rate");
  options.metrics.system = number("system") != 0;
  options.metrics.user = number("user") != 0;
  options.metrics.gpu = number("gpu") != 0;
  options.metrics.interface_name = text("interface");
  options.metrics.temporary_folder = text("temporary_folder");
  options.marker = text("marker");
  options.root = text("root");
  session().collects = number("gc") != 0;
  if (!session().is_pinned) {
    autometric::os::pin_library();
    session().is_pinned = true;
    session().ends_on_exit = autometric::os::call_on_exit(end_on_exit);
  }
  return failure_of([&] { recorder().start(options); });
}

// [[Rcpp::export(rng = false)]]
void cpp_stop() { recorder().stop(); }

// At R's exit. Where the system will tell the exit code, the run ends then.
// [[Rcpp::export(rng = false)]]
void cpp_exit(bool failed_to_allocate) {
  session().failed_to_allocate = failed_to_allocate;
  autometric::Ending ending;
  ending.how = "exit";
  if (!session().ends_on_exit) recorder().stop(ending);
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_status() { return r_status(recorder().status()); }

// [[Rcpp::export(rng = false)]]
std::vector<std::string> cpp_print_begin(const std::string& path,
                                         const Rcpp::IntegerVector& pids,
                                         SEXP names) {
  Session& state = session();
  if (state.printing_pid != autometric::os::own_pid()) state.printed = {};
  state.printing_pid = autometric::os::own_pid();
  return failure_of([&] {
    state.printer = std::make_unique<autometric::OneShotSampler>(
        basic_options(path, pids, names), state.printed);
  });
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_print() {
  Session& state = session();
  if (!state.printer) return r_status({});
  const auto status = state.printer->print(recorder().phases().name());
  state.printed = state.printer->identity();
  return r_status(status);
}

// [[Rcpp::export(rng = false)]]
void cpp_print_end() { session().printer.reset(); }

// [[Rcpp::export(rng = false)]]
SEXP cpp_phase_get() { return r_string(recorder().phases().name()); }

// NULL when done. Otherwise R has more to do, and then calls the next function:
// the label is bad, or a collection must come first. Returning any other value
// would cost Rcpp an allocation.
// [[Rcpp::export(rng = false)]]
SEXP cpp_phase_try(SEXP label) {
  if (!is_string(label)) return Rf_ScalarLogical(FALSE);
  const std::string_view text = utf8(STRING_ELT(label, 0));
  if (session().collects && recorder().phases().differs(text))
    return Rf_ScalarLogical(FALSE);
  recorder().set_phase(text);
  return R_NilValue;
}

// [[Rcpp::export(rng = false)]]
void cpp_phase_set(SEXP label) {
  recorder().set_phase(utf8(STRING_ELT(label, 0)));
}

// [[Rcpp::export(rng = false)]]
int cpp_phase_push(SEXP label) {
  return static_cast<int>(recorder().push_phase(utf8(STRING_ELT(label, 0))));
}

// [[Rcpp::export(rng = false)]]
void cpp_phase_pop(int level, bool completed) {
  api_phase_end(level, completed ? 1 : 0);
}

// True, with the current phase paused, if R is to collect garbage now.
// [[Rcpp::export(rng = false)]]
bool cpp_pause_to_collect() {
  if (!session().collects || !recorder().active()) return false;
  recorder().pause();
  return true;
}

// [[Rcpp::export(rng = false)]]
void cpp_note_heap(double bytes) { recorder().note_heap(std::llround(bytes)); }

// [[Rcpp::export(rng = false)]]
void cpp_values(SEXP names, const Rcpp::NumericVector& values) {
  for (R_xlen_t i = 0; i < values.size(); ++i) {
    api_value(std::string(utf8(STRING_ELT(names, i))).c_str(), values[i]);
  }
}

// Seconds since the process began; NA if there is none, Inf if it will not say.
// [[Rcpp::export(rng = false)]]
double cpp_process_age(int pid) {
  return autometric::process_age_seconds(pid).value_or(NA_REAL);
}

// [[Rcpp::export(rng = false)]]
std::string cpp_host() {
  return autometric::os::ResourceLimits(autometric::os::own_pid(), "")
      .limits()
      .host;
}

// The last run's phases, spelled as the fold records of a log.
// [[Rcpp::export(rng = false)]]
std::string cpp_phase_totals() { return recorder().phase_totals(); }
