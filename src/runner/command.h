// The command's process, and the tree that grows from it.
#ifndef AUTOMETRIC_RUNNER_COMMAND_H
#define AUTOMETRIC_RUNNER_COMMAND_H

#include <array>
#include <memory>
#include <string>

#include "recorder/options.h"
#include "runner/events.h"
#include "runner/settings.h"

namespace autometric::runner {

// As POSIX numbers them. Windows reports them when the runner ends the command.
inline constexpr int signal_kill = 9;
inline constexpr int signal_terminate = 15;

// Standard input, output and error; os::no_handle for the runner's own.
using StandardHandles = std::array<os::Handle, 3>;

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
  void release();

  // Why the program did not start; empty if it did.
  const std::string& failure() const;

  // Takes note of the processes that have exited. Call it after each event.
  void collect();
  bool ended() const;

  // Whether the command or any descendant is still running.
  bool tree_lives();

  // Passes a signal on, unless the command has had it already.
  void forward(const Signal& signal);

  // Asks every process of the tree to end, or forces it to.
  void end_tree(bool force);

  // The exit status, and the kernel's totals for all that has been collected.
  Ending ending() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace autometric::runner

#endif
