// How much of a process's memory others map too, from /proc/PID/smaps.
#include "os/process.h"

#ifdef AUTOMETRIC_LINUX

#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "os/linux/files.h"

namespace autometric::os {
namespace {

// One mapping in smaps, or all of them in smaps_rollup.
struct MappingSizes {
  std::int64_t resident = 0;
  std::int64_t proportional = 0;
  std::int64_t unshared = 0;
  std::int64_t anonymous = 0;
  Metric anonymous_pss;

  void take_line(std::string_view key, std::string_view rest) {
    constexpr std::int64_t most_kib = std::int64_t{1} << 36;
    const std::int64_t bytes =
        std::clamp<std::int64_t>(take_number(rest).value_or(0), 0, most_kib) *
        1024;
    if (key == "Rss:") resident = bytes;
    if (key == "Pss:") proportional = bytes;
    if (key == "Pss_Anon:") anonymous_pss = bytes;
    if (key == "Anonymous:") anonymous = bytes;
    if (key == "Private_Clean:" || key == "Private_Dirty:") unshared += bytes;
  }

  void add_to(Sharing& total) const {
    if (resident == 0) return;
    const std::int64_t own = std::min(anonymous, resident);
    // A single mapping is nearly always of one kind, so a split by size does.
    const std::int64_t own_pss = std::min(
        proportional,
        anonymous_pss.value_or(static_cast<std::int64_t>(
            static_cast<double>(proportional) * static_cast<double>(own) /
            static_cast<double>(resident))));
    const std::int64_t mapped_pss = proportional - own_pss;
    total.anonymous_bytes += own;
    total.anonymous_pss_bytes += own_pss;
    total.mapped_bytes += resident - own;
    total.mapped_pss_bytes += mapped_pss;
    // Two lower bounds. A page that is shared counts half at most.
    total.anonymous_private_bytes += std::clamp<std::int64_t>(
        std::max(unshared - mapped_pss, 2 * own_pss - own), 0, own_pss);
  }
};

// Nothing if the file cannot be read, or lacks Pss_Anon where that is needed.
std::optional<Sharing> read_mappings(const Path& path, bool is_rollup) {
  const File file(path);
  if (!file.is_open()) return std::nullopt;
  Sharing total;
  MappingSizes mapping;
  std::array<char, 16384> buffer;
  std::size_t kept = 0;
  for (std::size_t offset = 0;;) {
    const std::ptrdiff_t count =
        file.read_at(buffer.data() + kept, buffer.size() - kept, offset);
    if (count < 0) return std::nullopt;
    if (count == 0) break;
    offset += static_cast<std::size_t>(count);
    std::string_view text(buffer.data(),
                          kept + static_cast<std::size_t>(count));
    while (text.find('\n') != std::string_view::npos) {
      std::string_view line = take_until(text, '\n');
      const std::string_view key = take_word(line);
      if (!key.empty() && key.back() == ':') {
        mapping.take_line(key, line);
      } else {
        std::exchange(mapping, {}).add_to(total);
      }
    }
    kept = text.size() < buffer.size() ? text.size() : 0;
    std::memmove(buffer.data(), text.data(), kept);
  }
  if (is_rollup && !mapping.anonymous_pss) return std::nullopt;
  mapping.add_to(total);
  if (total.anonymous_bytes + total.mapped_bytes == 0) return std::nullopt;
  return total;
}

}  // namespace

// Linux has smaps_rollup from 4.14 on, and its split by kind from 5.3 on.
std::optional<Sharing> Process::sharing() {
  const Path folder = Path(root_) << "/proc/" << pid_;
  const auto total = read_mappings(Path(folder) << "/smaps_rollup", true);
  return total ? total : read_mappings(Path(folder) << "/smaps", false);
}

}  // namespace autometric::os

#endif
