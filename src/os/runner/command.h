// The command's process, and the tree that grows from it.
#ifndef AUTOMETRIC_OS_RUNNER_COMMAND_H
#define AUTOMETRIC_OS_RUNNER_COMMAND_H

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "os/runner/events.h"

namespace autometric::runner {

using Words = std::vector<std::string>;

// As shells and env(1) give them.
inline constexpr int status_runner_failed = 125;
inline constexpr int status_not_executable = 126;
inline constexpr int status_not_found = 127;
inline constexpr int status_signal_base = 128;

// As POSIX numbers them. Windows reports them when the runner ends the command.
inline constexpr int signal_kill = 9;
inline constexpr int signal_terminate = 15;

// Standard input, output and error; os::no_handle for the runner's own.
using StandardHandles = std::array<os::Handle, 3>;

// The exit status, and the kernel's totals for all that has been collected.
struct CommandResult {
  os::Metric exit_code;
  os::Metric signal;
  os::Metric tree_cpu_ns;
  os::Metric peak_bytes;
};

class Command {
 public:
  // Creates the process and holds it before its first instruction. Call it
  // after listen_for_events() and before any thread is started. A command that
  // cannot be created has ended at once, and has no pid.
  Command(const Words& words, const StandardHandles& handles);
  ~Command();
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;

  os::Pid pid() const;

  // Lets it run. From here on, orphans below the runner belong to its tree.
  void release();

  // Why the program did not start; empty if it did.
  const std::string& failure() const;

  // Takes note of the processes that have exited. Call it after each event.
  void collect();
  bool ended() const;

  // Whether the command or any descendant is still running.
  bool tree_is_running();

  // Passes a signal on, unless the command has had it already.
  void forward(const Signal& signal);

  // Asks every process of the tree to end, or forces it to.
  void end_tree(bool force);

  CommandResult result() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace autometric::runner

#endif
