// The nested labels that name the current phase.
#ifndef AUTOMETRIC_RECORDER_PHASES_PHASE_STACK_H
#define AUTOMETRIC_RECORDER_PHASES_PHASE_STACK_H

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

  // `masked` is the label as it may be written.
  void set(std::string_view label, std::string_view masked);
  void push(std::string_view label, std::string_view masked);

  // Keeps the levels, but none of their labels.
  void unset_all();

  // False if only the outermost level is left.
  bool pop();

  // The masked labels of the levels that are set, joined by slashes.
  std::string_view name() const { return name_at(depth()); }
  std::size_t depth() const { return masked_.ends.size(); }

  // The same of the labels as they were given, for the job itself.
  std::string_view given_name() const { return given_.up_to(depth()); }

  // Set or not.
  std::size_t levels() const { return is_set_.size(); }

  // The name of the enclosing phase at a depth up to depth().
  std::string_view name_at(std::size_t depth) const {
    return masked_.up_to(depth);
  }

 private:
  struct JoinedLabels {
    void add(std::string_view label);
    void keep(std::size_t depth);
    std::string_view up_to(std::size_t depth) const;

    std::string text;
    std::vector<std::size_t> ends;  // Where each set level ends in the text.
  };

  void label_innermost(std::string_view label, std::string_view masked);
  void unset_innermost();

  JoinedLabels given_;
  JoinedLabels masked_;
  std::vector<bool> is_set_;  // By level.
};

}  // namespace autometric

#endif
