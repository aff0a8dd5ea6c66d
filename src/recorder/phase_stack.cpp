#include "recorder/phase_stack.h"

#include "format/format.h"

namespace autometric {

PhaseStack::PhaseStack() : is_set_{false} {}

bool PhaseStack::differs(std::string_view label) const {
  if (!is_set_.back()) return label != format::default_phase;
  const std::size_t begin = depth() > 1 ? ends_[depth() - 2] + 1 : 0;
  return std::string_view(name_).substr(begin) != label;
}

void PhaseStack::set(std::string_view label) {
  unset_innermost();
  label_innermost(label);
}

void PhaseStack::push(std::string_view label) {
  is_set_.push_back(false);
  label_innermost(label);
}

void PhaseStack::unset_all() {
  name_.clear();
  ends_.clear();
  is_set_.assign(is_set_.size(), false);
}

bool PhaseStack::pop() {
  if (is_set_.size() == 1) return false;
  unset_innermost();
  is_set_.pop_back();
  return true;
}

std::string_view PhaseStack::name_at(std::size_t depth) const {
  if (depth == 0) return format::default_phase;
  return std::string_view(name_).substr(0, ends_[depth - 1]);
}

void PhaseStack::label_innermost(std::string_view label) {
  if (label == format::default_phase) return;
  if (!ends_.empty()) name_ += '/';
  name_ += label;
  ends_.push_back(name_.size());
  is_set_.back() = true;
}

void PhaseStack::unset_innermost() {
  if (!is_set_.back()) return;
  ends_.pop_back();
  name_.resize(ends_.empty() ? 0 : ends_.back());
  is_set_.back() = false;
}

}  // namespace autometric
