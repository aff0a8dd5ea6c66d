#include "recorder/r/growth_by_stack.h"

#include <algorithm>

namespace autometric {
namespace {

constexpr auto has_grown_less = [](const auto& a, const auto& b) {
  return a.bytes < b.bytes;
};

}  // namespace

// The reader's own memory must be touched before the measurement begins.
GrowthByStack::GrowthByStack(const r::Layout& layout) : reader_(layout) {
  reader_.read();
}

void GrowthByStack::on_growth(std::int64_t bytes) noexcept {
  if (!reader_.read()) return;
  const std::uint64_t hash = reader_.hash();
  auto entry = std::find_if(entries_.begin(), entries_.end(),
                            [&](const Entry& one) { return one.hash == hash; });
  if (entry == entries_.end()) {
    entry = std::min_element(entries_.begin(), entries_.end(), has_grown_less);
    entry->hash = hash;
    entry->bytes = 0;
    entry->record.clear();
    reader_.add_frames(entry->record);
    entry->frames = entry->record.fields();
  }
  entry->bytes += bytes;
}

std::string GrowthByStack::largest() const {
  std::string_view rest =
      std::max_element(entries_.begin(), entries_.end(), has_grown_less)
          ->frames;
  std::string call;
  // Each field follows a bar, and names alternate with sources.
  for (bool is_name = true; !rest.empty(); is_name = !is_name) {
    const std::string_view field = rest.substr(1, rest.find('|', 1) - 1);
    rest.remove_prefix(field.size() + 1);
    if (is_name) call += (call.empty() ? "" : " > ") + unescape_label(field);
  }
  return call;
}

}  // namespace autometric
