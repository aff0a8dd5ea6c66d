// How log_run() drives the runner. R starts `autometric-run --controlled` with
// a pipe as standard input, and sends the path of a reply file and then the
// real arguments, so that no shell sees them. When the pipe closes, R has been
// interrupted or killed, and the runner ends the whole tree.
#ifndef AUTOMETRIC_RUNNER_CONTROL_PIPE_H
#define AUTOMETRIC_RUNNER_CONTROL_PIPE_H

#include <optional>
#include <string>
#include <string_view>

#include "runner/settings.h"

namespace autometric::runner {

// In both directions, each word is a line of hexadecimal digits, which no text
// mode alters, and a line with a dot follows the last.
std::string encode_words(const Words& words);

// Nothing if the text is cut short or malformed.
std::optional<Words> decode_words(std::string_view text);

// Throws UsageError.
Words receive_words();

// From now on, the end of standard input wakes the runner.
void watch_control_pipe();
bool control_pipe_closed();

void send_reply(const std::string& path, const Words& words);

}  // namespace autometric::runner

#endif
