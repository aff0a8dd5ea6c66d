#include "recorder/output/secrets.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "format/format.h"
#include "os/self.h"
#include "recorder/output/secret_names.h"

namespace autometric::secrets {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view mask_mark = "***";

// The scanner looks no further than this without moving on, which keeps its
// time linear.
constexpr std::size_t look_ahead_bytes = 128;

// A variable's value that is shorter is masked only as a whole word.
constexpr std::size_t distinct_bytes = 8;

struct Quotes {
  std::string_view open;
  std::string_view close;
};

// The first three are quotes within a shell's or R's quotes, and the last two
// those of sQuote() and dQuote(). mask_words() quotes with a zero byte.
constexpr Quotes known_quotes[] = {{"'\\''", "'\\''"},
                                   {"'\"'\"'", "'\"'\"'"},
                                   {"\\\"", "\\\""},
                                   {"\"", "\""},
                                   {"'", "'"},
                                   {"{", "}"},
                                   {"\0"sv, "\0"sv},
                                   {"\xE2\x80\x98", "\xE2\x80\x99"},
                                   {"\xE2\x80\x9C", "\xE2\x80\x9D"}};

bool is_in(char c, std::string_view set) { return set.find(c) < set.size(); }
bool is_name_part(char c) {
  return is_alnum(c) || c == '_' || c == '-' || c == '.';
}
bool is_blank(char c) { return c == ' ' || c == '\t'; }
bool ends_line(char c) { return c == '\n' || c == '\r' || c == '\0'; }
bool ends_word(char c) { return is_blank(c) || ends_line(c); }
bool is_quote(char c) { return c == '"' || c == '\'' || c == '\0'; }

bool has_any(std::string_view text, bool (*fits)(char)) {
  return std::any_of(text.begin(), text.end(), fits);
}

// The text of an older log was cut before it could be masked.
bool may_be_cut(std::string_view text) {
  return text.size() >= format::max_text_characters;
}

void flag_bytes(std::vector<bool>& flags, std::size_t size, std::size_t begin,
                std::size_t end) {
  if (begin < end) flags.resize(size);
  for (std::size_t at = begin; at < end; ++at) flags[at] = true;
}

// Goes from word to word, and asks of each whether a secret follows.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}

  std::vector<bool> run() {
    while (next_ < text_.size()) {
      start_ = next_;
      next_ = skip(start_, is_name_part);
      if (next_ == start_) {
        ++next_;
        continue;
      }
      name_ = between(start_, next_);
      if (!(url() || known_token() || program_option() || login())) parameter();
      follows_shell_ =
          name_[0] == '-' && name_.size() < 5 && name_.back() == 'c';
    }
    return std::move(flags_);
  }

 private:
  // What joins a name to its value.
  enum class Link { equals, spaced_equals, colon, option, blank };

  struct Span {
    std::size_t begin;
    std::size_t end;
  };

  // A line's end outside the text.
  char at(std::size_t i) const { return i < text_.size() ? text_[i] : '\n'; }
  bool has(std::size_t i, std::string_view part) const {
    return i < text_.size() && text_.substr(i, part.size()) == part;
  }
  std::string_view between(std::size_t begin, std::size_t end) const {
    return text_.substr(std::min(begin, text_.size()), end - begin);
  }
  template <typename Fits>
  std::size_t skip(std::size_t i, Fits fits,
                   std::size_t most = SIZE_MAX) const {
    for (; i < text_.size() && most > 0 && fits(text_[i]); --most) ++i;
    return i;
  }
  std::size_t skip_name(std::size_t i) const {
    return skip(i, is_name_part, look_ahead_bytes);
  }
  const Quotes* quotes_at(std::size_t i) const {
    if (is_alnum(at(i))) return nullptr;
    for (const Quotes& quotes : known_quotes) {
      if (has(i, quotes.open)) return &quotes;
    }
    return nullptr;
  }
  bool begins_parameter(std::size_t i) const {
    const std::size_t end = skip_name(i);
    return end > i && at(end) == '=' && !is_in(at(end + 1), "=\n");
  }

  bool hide(std::size_t begin, std::size_t end) {
    flag_bytes(flags_, text_.size(), begin, end);
    next_ = std::max(next_, end);
    return true;
  }

  bool url();
  bool known_token();
  bool program_option();
  bool login();
  void parameter();
  void value(Link link, std::size_t begin, Secrecy secrecy);
  bool is_prose(Link link, Secrecy secrecy, Span span) const;
  Span value_span(Link link, std::size_t begin, std::size_t limit) const;
  std::size_t quoted_end(std::size_t i, std::string_view close,
                         std::size_t limit, bool may_hold_more) const;
  std::size_t bare_end(Link link, std::size_t begin, std::size_t limit) const;

  const std::string_view text_;
  std::vector<bool> flags_;
  std::size_t next_ = 0;
  std::size_t start_ = 0;
  std::string_view name_;
  std::string_view program_;    // The last whose short options take a secret.
  bool follows_shell_ = false;  // The word before was like -c.
};

// scheme://user:password@host. People paste passwords in without escapes, so
// one may hold anything but a blank, even / and @.
bool Scanner::url() {
  if (!has(next_, "://")) return false;
  const std::size_t begin = next_ + 3;
  const std::size_t colon =
      skip(begin, [](char c) { return !ends_word(c) && !is_in(c, ":/?#["); });
  const std::size_t port_end = skip(colon + 1, is_digit);
  const bool has_port = port_end > colon + 1 && is_in(at(port_end), "/?,;");
  const bool has_password = at(colon) == ':' && !has_port;
  std::size_t sign = 0;
  std::size_t end = has_password ? colon + 1 : colon;
  bool has_dot = false;
  bool has_path = false;
  for (; has_password && !ends_word(at(end)) && !has(end, "://"); ++end) {
    const char c = text_[end];
    if (sign > 0 && ((c == '/' && has_dot) || (c == '=' && has_path))) break;
    if (c == '@' && !has(end, "@sha256:")) {
      sign = end;
      has_dot = has_path = false;
    }
    has_dot = has_dot || c == '.';
    has_path = has_path || c == '/';
  }
  const std::string_view first = between(begin, colon);
  const std::string_view user = first.substr(0, first.rfind('@'));
  if ((sign > 0 || user.size() < first.size()) &&
      (looks_random(user) || user.size() >= 32)) {
    hide(begin, begin + user.size());
  }
  if (sign > 0) return hide(colon + 1, sign);
  if (has_password && end == text_.size() && port_end < end && !has_path &&
      may_be_cut(text_)) {
    return hide(colon + 1, end);
  }
  // The host is no name of a parameter.
  next_ = std::max(next_, skip_name(begin));
  return true;
}

// Those that their issuers have made recognisable.
bool Scanner::known_token() {
  if (name_.size() < 20) return false;
  for (const std::string_view prefix :
       {"ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-", "hf_", "sk-",
        "sk_live_", "xoxb-", "xoxp-", "AKIA", "AIza", "eyJ"}) {
    if (has(start_, prefix) && looks_random(name_)) return hide(start_, next_);
  }
  return false;
}

// curl -u user:password, mysql -ppassword, sshpass -p password.
bool Scanner::program_option() {
  if (name_[0] != '-') {
    if (at(next_) == ':' || at(next_) == '=') return false;
    for (const std::string_view known :
         {"curl"sv, "curl.exe"sv, "mysql"sv, "mysqldump"sv, "mariadb"sv,
          "sshpass"sv, "login"sv}) {
      if (name_ == known) program_ = known;
    }
    return false;
  }
  const bool is_short = at(start_ + 1) != '-';
  const bool is_curl = program_.substr(0, 4) == "curl";
  const bool is_joined = is_short && name_.size() > 2;
  const std::size_t after = skip(next_, is_quote, 1);
  const std::size_t begin = at(next_) == '='      ? next_ + 1
                            : is_blank(at(after)) ? skip(after, is_blank)
                                                  : next_;
  if (has(start_, "-p") && !program_.empty() && !is_curl) {
    if (program_[0] == 'm' && !is_joined && ends_word(at(next_))) return false;
    program_ = {};
    const Span span =
        value_span(Link::option, is_joined ? start_ + 2 : begin, text_.size());
    return hide(span.begin, span.end);
  }
  const bool names_user =
      is_short ? is_curl && (is_in(at(start_ + 1), "uU") || name_.back() == 'u')
               : name_ == "--auth" ||
                     (is_curl && is_among(name_, "--user --proxy-user"));
  if (!names_user) return false;
  const Span near = value_span(Link::option, begin, begin + look_ahead_bytes);
  const std::size_t colon =
      near.begin + between(near.begin, near.end).find(':');
  if (colon < near.begin || colon >= near.end || has(colon, "://"))
    return false;
  // A key is often given as the user, without a password.
  const bool is_key = looks_random(between(near.begin, colon));
  return hide(is_key ? near.begin : colon + 1,
              value_span(Link::option, begin, text_.size()).end);
}

// user:password@host without a scheme, and Oracle's user/password@host.
bool Scanner::login() {
  const bool is_oracle =
      at(next_) == '/' && start_ >= 5 && has(start_ - 5, "thin:");
  if (!is_oracle && (at(next_) != ':' || !is_letter(name_[0]))) return false;
  const std::size_t sign =
      skip(next_ + 1, [](char c) { return !ends_word(c) && !is_in(c, "@:/"); });
  if (at(sign) != '@' || name_ == "mailto" || has(sign, "@sha256:"))
    return false;
  const std::size_t end = skip_name(sign + 1);
  const bool has_host = is_alnum(at(sign + 1));
  const bool is_address =
      is_in(at(end), ":/") || has(sign, "@tcp(") ||
      between(sign, end - 1).find('.') != std::string_view::npos;
  return (is_oracle || (has_host && is_address && sign > next_ + 4)) &&
         hide(next_ + 1, sign);
}

void Scanner::parameter() {
  // As in "token": and x[["token"]] <-.
  const std::size_t closed = skip(
      next_, [](char c) { return is_quote(c) || is_in(c, "\\]`"); }, 6);
  const bool is_closed = closed > next_;
  const bool is_option = name_[0] == '-';
  const bool is_listed = is_option && is_closed && at(closed) == ',';
  const std::size_t sign = skip(closed + (is_listed ? 1 : 0), is_blank);
  Link link = is_option ? Link::option : Link::blank;
  std::size_t begin = sign;
  if (at(sign) == '=' && at(sign + 1) != '=') {
    const bool is_arrow = has(sign, "=> ");
    link = sign > next_ || is_arrow ? Link::spaced_equals : Link::equals;
    begin = skip(sign + (is_arrow ? 2 : 1), is_blank);
    // After "NAME= " comes a command.
    if (link == Link::equals && begin > sign + 1 && !is_in(at(begin), "\"'"))
      return;
  } else if (has(sign, "<-")) {
    link = Link::spaced_equals;
    begin = skip(sign + 2, is_blank);
  } else if (at(sign) == ':' && at(sign + 1) != ':' &&
             (is_closed || sign == next_)) {
    link = is_closed ? Link::spaced_equals : Link::colon;
    begin = skip(sign + 1, is_blank);
  } else if (sign == closed || (is_closed && quotes_at(begin) == nullptr)) {
    return;
  }
  if (begin >= text_.size()) return;
  // Most words are followed by a blank, so this must be quick.
  if (link == Link::blank &&
      !looks_random(between(begin, skip_name(skip(begin, is_quote, 1)))) &&
      (is_closed || quotes_at(begin) == nullptr) &&
      !is_among(name_, "bearer")) {
    return;
  }
  Secrecy secrecy = secrecy_of(name_);
  if (secrecy == Secrecy::if_random && link == Link::equals &&
      is_in(at(start_ - 1), "?&") && !is_among(name_, "key")) {
    secrecy = Secrecy::always;
  }
  if (link == Link::blank && is_among(name_, "bearer")) {
    secrecy = Secrecy::always;
  }
  if (secrecy != Secrecy::none) value(link, begin, secrecy);
}

void Scanner::value(Link link, std::size_t begin, Secrecy secrecy) {
  // Authorization: Bearer value
  const std::size_t scheme_end = skip_name(begin);
  if (is_blank(at(scheme_end)) && link != Link::blank &&
      is_among(between(begin, scheme_end),
               "apikey basic bearer digest negotiate ntlm token") &&
      !is_among(name_, "token")) {
    link = Link::spaced_equals;
    begin = skip(scheme_end, is_blank);
  }
  // In paste0("token=", x) the quote closes a string, and opens none.
  if (is_in(at(begin), "\"'") &&
      (is_in(at(begin + 1), ") ") || has(begin + 1, ", "))) {
    return;
  }
  if (at(begin) == '\0' && link == Link::equals) return;
  const Span near = value_span(link, begin, begin + look_ahead_bytes);
  const std::string_view start = between(near.begin, near.end);
  // A slash joins the labels of nested phases.
  const char after_mark = at(near.begin + mask_mark.size());
  const bool is_masked = has(near.begin, mask_mark) &&
                         (ends_word(after_mark) || after_mark == '/');
  // In a connection string, Pwd is no folder.
  const bool is_path = at(start_ - 1) != ';' && names_a_path(name_, start);
  if (is_masked || is_path || !is_secret(secrecy, start) ||
      is_prose(link, secrecy, near)) {
    return;
  }
  const Span whole = value_span(link, begin, text_.size());
  hide(whole.begin, whole.end);
}

// As in "unexpected token: ,", "password: must be longer" or "--token is
// required".
bool Scanner::is_prose(Link link, Secrecy secrecy, Span span) const {
  const std::string_view word = between(span.begin, span.end);
  if (link == Link::equals || link == Link::spaced_equals) return false;
  if (link == Link::option) {
    return word.substr(0, 2) == "--" || (word[0] == '-' && word.size() == 2) ||
           is_among(word, "and argument flag is must needs option or requires");
  }
  const bool is_random = looks_random(word);
  if (secrecy != Secrecy::always) return !is_random || link == Link::blank;
  if (is_random) return false;
  // A parser's tokens are no secret.
  const bool is_token = is_among(name_, "token");
  const bool is_quoted =
      !is_blank(at(span.begin - 1)) && at(span.begin - 1) != ':';
  if (is_quoted && !is_token) return false;
  if (link == Link::blank && !is_among(name_, "bearer")) return true;
  if (has_any(word, is_digit) && word.size() >= 4) return false;
  return is_token || link == Link::blank || !has_any(word, is_letter) ||
         word.find("::") != std::string_view::npos ||
         !(ends_line(at(span.end)) || is_in(at(span.end), "\"'}"));
}

Scanner::Span Scanner::value_span(Link link, std::size_t begin,
                                  std::size_t limit) const {
  limit = std::min(limit, text_.size());
  if (const Quotes* const quotes = quotes_at(begin)) {
    begin += quotes->open.size();
    return {begin, quoted_end(begin, quotes->close, limit, false)};
  }
  // '--password=a b' is quoted as a whole, but sh -c 'KEY=a b' runs b.
  const std::string_view before = between(start_ - 1, start_);
  const bool is_joined = link == Link::equals || begin < next_;
  if (!is_joined || before.empty() || !is_quote(before[0]) || follows_shell_)
    return {begin, bare_end(link, begin, limit)};
  const bool is_whole = before[0] == '\0' && name_[0] == '-';
  return {begin, quoted_end(begin, before, limit, !is_whole)};
}

// A quote that is never closed lasts to the end of the line. Where the quotes
// `may_hold_more` than the value, it ends before another option or parameter.
std::size_t Scanner::quoted_end(std::size_t i, std::string_view close,
                                std::size_t limit, bool may_hold_more) const {
  const std::size_t begin = i;
  const bool is_word = close[0] == '\0';
  for (; i < limit && at(i) != '\0'; ++i) {
    if (ends_line(at(i)) && (may_hold_more || !is_word)) break;
    if (may_hold_more &&
        (has(i, " -") || (is_in(at(i), " ;&") && begins_parameter(i + 1))))
      break;
    if (is_word) continue;
    if (has(i, close)) {
      const std::size_t after = i + close.size();
      if (close == "'" && has(after, "\\''")) {
        i += 3;
      } else if (i > begin && has(after, close)) {
        i = after + close.size() - 1;
      } else if (!is_alnum(at(after))) {
        return i;
      }
    } else if (at(i) == '\\' && close != "}" && !ends_line(at(i + 1))) {
      ++i;
    }
  }
  return std::max(begin, std::min(i, limit));
}

std::size_t Scanner::bare_end(Link link, std::size_t begin,
                              std::size_t limit) const {
  std::size_t i = begin;
  // ODBC allows blanks up to the next semicolon.
  if (link == Link::equals &&
      (at(start_ - 1) == ';' || (start_ > 1 && has(start_ - 2, "; ")))) {
    i = skip(
        i, [](char c) { return c != ';' && !ends_line(c); }, look_ahead_bytes);
    if (at(i) == ';' && (!is_alnum(at(i + 1)) || begins_parameter(i + 1)))
      return i;
    i = begin;
  }
  // A call, such as paste0("a", "b"), goes whole.
  const std::size_t open = skip_name(i);
  if (at(open) == '(' && is_in(at(open + 1), "\"'")) {
    int depth = 0;
    for (i = open; i < limit && !ends_line(at(i)); ++i) {
      depth += at(i) == '(' ? 1 : at(i) == ')' ? -1 : 0;
      if (depth == 0) return i + 1;
    }
    return i;
  }
  for (; i < limit && !ends_word(at(i)); ++i) {
    if (is_in(at(i), ";&,") && begins_parameter(i + 1)) return i;
    if (is_in(at(i), "\"'") && is_in(at(i + 1), ",)]}")) break;
  }
  if (at(i) == '\0' && link == Link::equals && name_[0] == '-') return i;
  while (i > begin && is_in(at(i - 1), "\"'`\\)]},;:.")) --i;
  return i;
}

std::string with_marks(std::string_view text, const std::vector<bool>& flags,
                       std::size_t offset) {
  if (flags.empty()) return std::string(text);
  std::string masked;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (!flags[offset + at]) {
      masked += text[at];
    } else if (at == 0 || !flags[offset + at - 1]) {
      masked += mask_mark;
    }
  }
  return masked;
}

// How much of `value` is matched after `c`, if `matched` bytes were before it.
std::size_t extend_match(std::string_view value,
                         const std::vector<std::size_t>& borders,
                         std::size_t matched, char c) {
  while (matched > 0 && (matched == value.size() || value[matched] != c))
    matched = borders[matched - 1];
  return value[matched] == c ? matched + 1 : 0;
}

}  // namespace
}  // namespace autometric::secrets

namespace autometric {

SecretMasker::SecretMasker() : SecretMasker(os::environment_entries()) {}

SecretMasker::SecretMasker(const std::vector<std::string>& variables) {
  for (const std::string_view entry : variables) {
    const std::size_t equals = entry.find('=');
    if (equals == std::string_view::npos) continue;
    // A value that was read from a file often keeps its line end.
    std::string_view text = entry.substr(equals + 1);
    text = text.substr(0, text.find_last_not_of(" \r\n") + 1);
    if (!secrets::is_secret_variable(entry.substr(0, equals), text)) continue;
    std::vector<std::size_t> borders(text.size());
    for (std::size_t at = 1; at < text.size(); ++at) {
      borders[at] =
          secrets::extend_match(text, borders, borders[at - 1], text[at]);
    }
    values_.push_back({std::string(text), std::move(borders)});
  }
}

std::vector<bool> SecretMasker::find(std::string_view text) const {
  using namespace secrets;
  std::vector<bool> flags = Scanner(text).run();
  const auto is_inside_word = [&](std::size_t at) {
    return at > 0 && at < text.size() && is_alnum(text[at - 1]) &&
           is_alnum(text[at]);
  };
  for (const auto& [value, borders] : values_) {
    std::size_t matched = 0;
    std::size_t flagged = 0;
    for (std::size_t end = 1; end <= text.size(); ++end) {
      matched = extend_match(value, borders, matched, text[end - 1]);
      const std::size_t begin = end - matched;
      const bool is_whole = matched == value.size();
      const bool is_found =
          matched < distinct_bytes
              ? is_whole && !is_inside_word(begin) && !is_inside_word(end)
              : is_whole || (end == text.size() && may_be_cut(text));
      if (!is_found) continue;
      flag_bytes(flags, text.size(), std::max(begin, flagged), end);
      flagged = end;
    }
  }
  return flags;
}

std::string SecretMasker::mask(std::string_view text) const {
  return secrets::with_marks(text, find(text), 0);
}

std::vector<std::string> SecretMasker::mask_words(
    std::vector<std::string> words) const {
  // No word of a command can hold a zero byte, so that quotes it exactly.
  std::string line;
  for (const std::string& word : words) line += '\0' + word + '\0' + ' ';
  const std::vector<bool> flags = find(line);
  std::size_t offset = 1;
  for (std::string& word : words) {
    const std::size_t size = word.size();
    word = secrets::with_marks(word, flags, offset);
    offset += size + 3;
  }
  return words;
}

std::string LabelMasker::mask(std::string_view label) {
  const std::uint64_t stamp = os::environment_stamp();
  if (!masker_ || stamp != stamp_) {
    masker_.emplace();
    stamp_ = stamp;
  }
  return masker_->mask(label);
}

void LabelMasker::set_public_variable(const char* name,
                                      const std::string& value) {
  const bool was_current = os::environment_stamp() == stamp_;
  os::set_variable(name, value);
  if (was_current) stamp_ = os::environment_stamp();
}

std::string mask_secrets(std::string_view text) {
  return SecretMasker().mask(text);
}

}  // namespace autometric
