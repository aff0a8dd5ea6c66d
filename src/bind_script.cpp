// A plain script: each top-level expression names the time outside any phase.
// R tells its front end, except on Windows, of each line that it reads and of
// each expression that it is about to run. Unlike a task callback, that comes
// in time for an expression that dies, and R code cannot see it.
// See bind_record.h for the rules of bindings.
#include "bind_record.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <string>
#include <utility>

#include "os/self.h"
#include "recorder/r/r_layout.h"
#include "recorder/r/script_lines.h"

namespace {

using autometric::bindings::ignoring_failure;
using autometric::bindings::r_export;
using autometric::bindings::recorder;

template <typename... Names>
bool is_any_of(std::string_view name, Names... names) {
  return ((name == names) || ...);
}

std::string_view symbol_text(SEXP code) {
  return TYPEOF(code) == SYMSXP ? CHAR(PRINTNAME(code)) : "...";
}

// `lm` for lm(), stats::lm() and models$lm().
std::string_view function_name(SEXP call) {
  SEXP head = CAR(call);
  const bool is_qualified = TYPEOF(head) == LANGSXP &&
                            is_any_of(symbol_text(CAR(head)), "::", ":::", "$");
  return symbol_text(is_qualified ? CADDR(head) : head);
}

// `x` for x, x$a and names(x)[1].
std::string_view assigned_name(SEXP target) {
  while (TYPEOF(target) == LANGSXP) target = CADR(target);
  return symbol_text(target);
}

bool is_operator(std::string_view name) {
  const auto first = static_cast<unsigned char>(name.empty() ? ' ' : name[0]);
  return (first < 0x80 && first != '.' && std::isalpha(first) == 0) ||
         is_any_of(name, "if", "for", "while", "repeat", "function");
}

// Such as `fit <- lm()`. Arguments are left out, since logs get shared.
std::string code_outline(SEXP code) {
  std::string outline;
  while (TYPEOF(code) == LANGSXP) {
    const std::string_view name = function_name(code);
    if (is_any_of(name, "<-", "=", "<<-")) {
      outline.append(assigned_name(CADR(code))).append(" <- ");
      code = CADDR(code);
    } else if (is_any_of(name, "(", "invisible", "print") &&
               CDR(code) != R_NilValue) {
      code = CADR(code);
    } else {
      return outline.append(name).append(is_operator(name) ? "" : "()");
    }
  }
  return outline.append(symbol_text(code));
}

struct FollowedScript {
  std::string name;
  autometric::ScriptLines lines;
  std::size_t first_line = 0;  // Of the expression being read; 0 before it.
  bool is_running = true;
};

FollowedScript* followed_script = nullptr;

using ReadConsole = int (*)(const char* prompt, unsigned char* buffer, int size,
                            int adds_history);
ReadConsole previous_read_console = nullptr;
void (*previous_busy)(int) = nullptr;

// What a running expression reads, as readLines(stdin()) does, is data.
int on_read_console(const char* prompt, unsigned char* buffer, int size,
                    int adds_history) {
  const int has_text =
      previous_read_console(prompt, buffer, size, adds_history);
  if (has_text == 0 || followed_script == nullptr) return has_text;
  FollowedScript& script = *followed_script;
  const std::string_view text(reinterpret_cast<const char*>(buffer));
  script.lines.read(text);
  const std::size_t start = text.find_first_not_of(" \t\r\n\f");
  const bool has_code = start != std::string_view::npos && text[start] != '#';
  if (has_code && !script.is_running && script.first_line == 0)
    script.first_line = script.lines.line();
  return has_text;
}

void name_expression(FollowedScript& script) {
  // After a semicolon, an expression begins in the line of the one before.
  const std::size_t line =
      script.first_line > 0 ? script.first_line : script.lines.line();
  script.first_line = 0;
  // R has just protected the expression.
  // NOLINTNEXTLINE(performance-no-int-to-ptr): r_layout knows no SEXP.
  auto* const code = reinterpret_cast<SEXP>(autometric::r::last_protected());
  if (line == 0 || code == nullptr) return;
  recorder().suggest_phase(script.name + ":" + std::to_string(line) + " " +
                           code_outline(code));
}

void on_busy(int is_busy) {
  previous_busy(is_busy);
  if (followed_script == nullptr) return;
  FollowedScript& script = *followed_script;
  const bool was_running = std::exchange(script.is_running, is_busy != 0);
  ignoring_failure([&] {
    if (script.is_running) {
      name_expression(script);
    } else if (was_running) {
      recorder().suggest_phase("");
    }
  });
}

bool set_console_callbacks() {
  auto* const read = r_export<ReadConsole*>("ptr_R_ReadConsole");
  auto* const busy = r_export<void (**)(int)>("ptr_R_Busy");
  if (read == nullptr || busy == nullptr) return false;
  autometric::os::pin_library();
  previous_read_console = std::exchange(*read, on_read_console);
  previous_busy = std::exchange(*busy, on_busy);
  return true;
}

}  // namespace

// `name` is the script's, or NULL to stop. `path` is NULL if R has yet to read
// its first line.
// [[Rcpp::export(rng = false)]]
void core_follow_script(SEXP name, SEXP path) {
  using autometric::bindings::first_text;
  using autometric::bindings::is_one_string;
  static const bool is_possible = set_console_callbacks();
  const std::string_view text = is_one_string(name) ? first_text(name) : "";
  ignoring_failure([&] {
    delete std::exchange(followed_script, nullptr);
    if (text.empty() || !is_possible) return recorder().suggest_phase("");
    followed_script = new FollowedScript();
    followed_script->name = text;
    if (is_one_string(path))
      followed_script->lines.look_up_in(CHAR(STRING_ELT(path, 0)));
  });
}
