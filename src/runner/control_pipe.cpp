#include "runner/control_pipe.h"

#ifndef AUTOMETRIC_UNSUPPORTED

#include <array>
#include <atomic>

#include "os/runner/events.h"
#include "os/runner/host.h"
#include "os/self.h"
#include "runner/text.h"

namespace autometric::runner {
namespace {

constexpr std::string_view hex = "0123456789abcdef";
std::atomic<bool> is_closed{false};

void* await_close(void* /*argument*/) {
  char ignored = 0;
  while (read_some(standard_handle(Standard::in), &ignored, 1) > 0) {
  }
  is_closed = true;
  wake_runner();
  return nullptr;
}

}  // namespace

std::string encode_words(const Words& words) {
  std::string text;
  for (const std::string& word : words) {
    for (const unsigned char byte : word)
      text += {hex[byte / 16], hex[byte % 16]};
    text += '\n';
  }
  return text + ".\n";
}

std::optional<Words> decode_words(std::string_view text) {
  Words words;
  for (std::string& line : split(text, '\n')) {
    if (ends_with(line, "\r")) line.pop_back();
    if (line == ".") return words;
    if (line.size() % 2 != 0 ||
        line.find_first_not_of(hex) != std::string::npos) {
      break;
    }
    std::string& word = words.emplace_back();
    for (std::size_t at = 0; at < line.size(); at += 2) {
      word +=
          static_cast<char>(16 * hex.find(line[at]) + hex.find(line[at + 1]));
    }
  }
  return std::nullopt;
}

Words receive_words() {
  std::string text;
  std::array<char, 4096> buffer{};
  while (const std::size_t size = read_some(standard_handle(Standard::in),
                                            buffer.data(), buffer.size())) {
    text.append(buffer.data(), size);
    if (text.find('.', text.size() - size) != std::string::npos) break;
  }
  const std::optional<Words> words = decode_words(text);
  if (!words || words->empty())
    throw UsageError("--controlled is for log_run()");
  return *words;
}

void watch_control_pipe() {
  const std::string failure = os::start_thread(await_close, nullptr);
  if (!failure.empty()) throw std::runtime_error(failure);
}

bool control_pipe_closed() { return is_closed; }

void send_reply(const std::string& path, const Words& words) {
  OwnedFile file;
  if (file.create(path) == 0) write_all(file.handle(), encode_words(words));
}

}  // namespace autometric::runner

#endif
