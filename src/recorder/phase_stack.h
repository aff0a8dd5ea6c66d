// The nested labels that name the current phase.
#ifndef AUTOMETRIC_RECORDER_PHASE_STACK_H
#define AUTOMETRIC_RECORDER_PHASE_STACK_H

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace autometric {

// There is always an outermost level. A level labelled __DEFAULT__ is unset and
// adds nothing to the phase's name or depth.
class PhaseStack {
 public:
  PhaseStack();

  // Whether set() would change anything.
  bool differs(std::string_view label) const;

  void set(std::string_view label);
  void push(std::string_view label);

  // Keeps the levels, but none of their labels.
  void unset_all();

  // False if only the outermost level is left.
  bool pop();

  // The labels of the levels that are set, joined by slashes.
  std::string_view name() const { return name_at(depth()); }
  std::size_t depth() const { return ends_.size(); }

  // Set or not.
  std::size_t levels() const { return is_set_.size(); }

  // The name of the enclosing phase at a depth up to depth().
  std::string_view name_at(std::size_t depth) const;

 private:
  void label_innermost(std::string_view label);
  void unset_innermost();

  std::string name_;
  std::vector<std::size_t> ends_;  // Where each set level ends in name_.
  std::vector<bool> is_set_;       // By level.
};

}  // namespace autometric

#endif
