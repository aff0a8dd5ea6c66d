// libFuzzer's entry for the log parser: `tools/stress fuzz-parser` runs it,
// from the logs in fuzz_parser/. The result must not depend on the size of the
// blocks or on the lines before, and all text must be valid UTF-8.
#include <cstdlib>

#include "format/utf8.h"
#include "parse_harness.h"

namespace {

bool is_valid_text(std::string_view text) {
  while (!text.empty()) {
    const std::size_t size = autometric::utf8_character_bytes(text);
    if (size == 0 || text.front() == 0) return false;
    text.remove_prefix(size);
  }
  return true;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data,
                                      std::size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  const std::size_t thin = size % 3;
  const check::Loaded whole = check::load(bytes, 1 << 16, thin);
  const check::Loaded pieces = check::load(bytes, 1 + size % 61, thin);
  if (!(pieces == whole) || pieces.positions != whole.positions) std::abort();
  if (check::list_samples(bytes, true) != check::list_samples(bytes, false)) {
    std::abort();
  }
  for (const auto* texts : {&whole.rows, &whole.summaries}) {
    if (!std::all_of(texts->begin(), texts->end(), is_valid_text)) std::abort();
  }
  return 0;
}
