// Puts *** in place of the secrets in a text, because logs get shared.
// vignettes/secrets.Rmd says what counts as one. All of this allocates, so it
// is not for the sampling thread or a signal handler.
#ifndef AUTOMETRIC_RECORDER_OUTPUT_SECRETS_H
#define AUTOMETRIC_RECORDER_OUTPUT_SECRETS_H

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace autometric {

// Takes time in proportion to the text. Masking twice changes nothing more.
class SecretMasker {
 public:
  // Knows the values of the secret variables as they are now.
  SecretMasker();
  // The same from entries of the form "NAME=value".
  explicit SecretMasker(const std::vector<std::string>& variables);

  std::string mask(std::string_view text) const;

  // A command's words. One can make a secret of the next, as --token does.
  std::vector<std::string> mask_words(std::vector<std::string> words) const;

 private:
  struct Value {
    std::string text;
    std::vector<std::size_t> borders;  // For Knuth, Morris and Pratt's search.
  };

  // A flag for each byte of a secret; empty if there is none.
  std::vector<bool> find(std::string_view text) const;

  std::vector<Value> values_;
};

// For a text that comes with every task: reads the environment again only when
// it has changed. Use it from one thread.
class LabelMasker {
 public:
  std::string mask(std::string_view label);

  // For a variable that holds no secret, which spares reading all of them.
  void set_public_variable(const char* name, const std::string& value);

 private:
  std::optional<SecretMasker> masker_;
  std::uint64_t stamp_ = 0;
};

// Reads the environment at each call.
std::string mask_secrets(std::string_view text);

}  // namespace autometric

#endif
