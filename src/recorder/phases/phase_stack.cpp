#include "recorder/phases/phase_stack.h"

#include "format/format.h"

namespace autometric {

void PhaseStack::JoinedLabels::add(std::string_view label) {
  if (!ends.empty()) text += '/';
  text += label;
  ends.push_back(text.size());
}

void PhaseStack::JoinedLabels::keep(std::size_t depth) {
  ends.resize(depth);
  text.resize(depth == 0 ? 0 : ends.back());
}

std::string_view PhaseStack::JoinedLabels::up_to(std::size_t depth) const {
  if (depth == 0) return format::default_phase;
  return std::string_view(text).substr(0, ends[depth - 1]);
}

PhaseStack::PhaseStack() : is_set_{false} {}

bool PhaseStack::differs(std::string_view label) const {
  if (!is_set_.back()) return label != format::default_phase;
  const std::size_t begin = depth() > 1 ? given_.ends[depth() - 2] + 1 : 0;
  return given_name().substr(begin) != label;
}

void PhaseStack::set(std::string_view label, std::string_view masked) {
  unset_innermost();
  label_innermost(label, masked);
}

void PhaseStack::push(std::string_view label, std::string_view masked) {
  is_set_.push_back(false);
  label_innermost(label, masked);
}

void PhaseStack::unset_all() {
  given_.keep(0);
  masked_.keep(0);
  is_set_.assign(is_set_.size(), false);
}

bool PhaseStack::pop() {
  if (is_set_.size() == 1) return false;
  unset_innermost();
  is_set_.pop_back();
  return true;
}

void PhaseStack::label_innermost(std::string_view label,
                                 std::string_view masked) {
  if (label == format::default_phase) return;
  // A lack of memory may have left a label that only one of the two has.
  given_.keep(depth());
  given_.add(label);
  masked_.add(masked);
  is_set_.back() = true;
}

void PhaseStack::unset_innermost() {
  if (!is_set_.back()) return;
  masked_.keep(depth() - 1);
  given_.keep(depth());
  is_set_.back() = false;
}

}  // namespace autometric
