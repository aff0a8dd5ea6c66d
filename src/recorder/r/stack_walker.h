// Copies R's chain of contexts while R goes on changing it.
#ifndef AUTOMETRIC_RECORDER_R_STACK_WALKER_H
#define AUTOMETRIC_RECORDER_R_STACK_WALKER_H

#include <array>
#include <cstddef>
#include <cstdint>

#include "recorder/r/r_layout.h"

namespace autometric {

// Innermost first. Valid until the walker is next used.
struct ContextList {
  const r::Context* data = nullptr;
  std::size_t size = 0;

  const r::Context& operator[](std::size_t index) const { return data[index]; }
  ContextList from(std::size_t index) const {
    return {data + index, size - index};
  }
};

// One walk may mix contexts that have returned with those that replaced them.
// A call has an environment of its own, so one that two walks in a row both
// reach was running between them, and so were all its callers. That outer part
// is the result; calls that last only microseconds are left out.
class StackWalker {
 public:
  // R allows 5,000 nested calls by default, and 500 more to error handlers.
  static constexpr std::size_t capacity = 5632;

  explicit StackWalker(const r::Layout& layout) : layout_(layout) {}

  // Empty if R's stack changed too fast, or is deeper than the capacity.
  ContextList walk();

 private:
  struct Chain {
    std::size_t size = 0;
    std::array<r::Context, capacity> contexts;
  };

  bool copy_chain(const Chain& known, Chain& chain);
  std::size_t find(const Chain& known, r::Address address) const;

  const r::Layout& layout_;
  std::array<Chain, 2> chains_;
  std::size_t newest_ = 0;
  std::array<std::uint16_t, 1024> positions_{};  // In the known chain.
};

}  // namespace autometric

#endif
