#include "recorder/r/stack_walker.h"

namespace autometric {
namespace {

constexpr int most_walks = 8;

std::size_t position_slot(r::Address address) {
  return static_cast<std::size_t>((address * 0x9E3779B97F4A7C15U) >> 54);
}

}  // namespace

ContextList StackWalker::walk() {
  bool has_fresh_chain = false;
  for (int attempt = 0; attempt < most_walks; ++attempt) {
    const Chain& known = chains_[newest_];
    Chain& chain = chains_[1 - newest_];
    if (!copy_chain(known, chain)) {
      if (chain.size == capacity) break;
      continue;
    }
    newest_ = 1 - newest_;
    std::size_t shared = 0;
    while (shared < std::min(known.size, chain.size) &&
           known.contexts[known.size - 1 - shared] ==
               chain.contexts[chain.size - 1 - shared]) {
      ++shared;
    }
    // The last walk of the previous reading will do if nothing has changed.
    if (has_fresh_chain || shared == chain.size)
      return {chain.contexts.data() + chain.size - shared, shared};
    has_fresh_chain = true;
  }
  return {};
}

std::size_t StackWalker::find(const Chain& known, r::Address address) const {
  const std::size_t position = positions_[position_slot(address)];
  return position < known.size && known.contexts[position].address == address
             ? position
             : known.size;
}

// Following links takes a system call for each. Where the chain meets the known
// one, its next addresses can be guessed, and read together.
bool StackWalker::copy_chain(const Chain& known, Chain& chain) {
  for (std::size_t i = known.size; i-- > 0;) {
    positions_[position_slot(known.contexts[i].address)] =
        static_cast<std::uint16_t>(i);
  }
  chain.size = 0;
  r::Address address = layout_.innermost_context();
  while (address != 0 && chain.size < capacity) {
    r::Context* const batch = chain.contexts.data() + chain.size;
    const std::size_t position = find(known, address);
    const std::size_t count = std::clamp<std::size_t>(
        known.size - position, 1,
        std::min(r::Layout::batch, capacity - chain.size));
    batch[0].address = address;
    for (std::size_t i = 1; i < count; ++i) {
      batch[i].address = known.contexts[position + i].address;
    }
    if (!layout_.read(batch, count)) return false;
    for (std::size_t i = 0; i < count && batch[i].address == address; ++i) {
      // Stale links can form a cycle, which this finds within two laps.
      if (chain.size > 0 && chain.contexts[chain.size / 2].address == address)
        return false;
      address = batch[i].next;
      ++chain.size;
    }
  }
  return address == 0 && chain.size > 0 &&
         chain.contexts[chain.size - 1].address == layout_.outermost_context();
}

}  // namespace autometric
