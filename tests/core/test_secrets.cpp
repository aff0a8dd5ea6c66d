#include <random>

#include "check.h"
#include "recorder/output/secrets.h"
#include "runner/text.h"

using autometric::SecretMasker;

namespace {

using Texts = std::vector<std::string>;

const SecretMasker plain_masker{Texts()};

std::string with_secret(std::string text, const std::string& secret) {
  return text.replace(text.find("***"), 3, secret);
}

void expect_masked(const std::string& text, const std::string& wanted,
                   const SecretMasker& masker = plain_masker) {
  DOCTEST_CHECK_EQ(masker.mask(text), wanted);
  DOCTEST_CHECK_EQ(masker.mask(wanted), wanted);
}

// Each has *** where a secret of letters and digits may stand.
const Texts secret_places = {
    "postgres://lab:***@db/x",
    "redis://:***@cache:6379",
    "https://me@lab.org:***@example.org/a@v1",
    "https://***@github.com/a/b",
    "https://***:***@github.com",
    "lab:***@tcp(db:3306)/x",
    "jdbc:oracle:thin:lab/***@db:1521",
    "https://h/a?x=1&token=***&y=2",
    "https://h/a?sv=2020&sig=***",
    "'https://h/?X-Amz-Signature=***&X-Amz-Date=1'",
    "fit[\"https://h/?api_key=***\"]/step",
    "https://h/maps?key=***",
    "Server=db;Uid=lab;Pwd=***;Database=x",
    "Password={***};Uid=lab",
    "host=db password='***' user=lab",
    "host=db password = *** user=lab",
    "jdbc:sqlserver://db:1433;password=***;encrypt=true",
    "jdbc:sqlserver://db;password=***;encrypt=true",
    "run --token=*** --n 3",
    "run --token *** input",
    "run --db-password '***' input",
    "run -Dspring.datasource.password=*** -jar a.jar",
    "API_KEY=*** make",
    "OPENAI_KEY=*** make",
    "DB_PASSWORD_PROD=***",
    "GITHUB_PAT=***",
    "clientSecret=***",
    "f(db.passWord = \"***\", n = 1)",
    "f(pass=***, n=1)",
    "c(\"--token\", \"***\")",
    "x[[\"api_key\"]] <- '***'",
    "{\"token\": \"***\", \"n\": 1}",
    "{\"accessToken\":\"***\"}",
    "\"{\\\"secret\\\": \\\"***\\\"}\"",
    "Rscript -e 'f(password = '\\''***'\\'')'",
    "sh -c 'API_KEY=*** ./run.sh'",
    "Authorization: Bearer ***",
    "curl -H 'authorization: Basic ***' https://h",
    "curl -H \"X-Api-Key: ***\" https://h",
    "sent Bearer *** to h",
    "curl -s -u lab:*** https://h",
    "curl --user=lab:*** https://h",
    "curl -ulab:*** https://h",
    "mysql -u lab -p*** db",
    "sshpass -p *** ssh -p 22 h",
    "wrong password: ***",
    "invalid token *** for lab",
    "invalid password \xE2\x80\x98***\xE2\x80\x99"};

const Texts ordinary_texts = {
    "",
    "PWD=/home/lab OLDPWD=/tmp SSH_AUTH_SOCK=/tmp/agent.1",
    "TOKENIZERS_PARALLELISM=false",
    "--max-tokens=100 --tokenizer bert --token-limit 5 --eos-token end",
    "sort --key=id --sort-key 2 -u a:b",
    "--password-file x --password-stdin y --no-password z --use-token a.R",
    "--credentials ~/lab.json",
    "psql --password --host db",
    "option --token is required",
    "unexpected token: ,",
    "unexpected token: foo",
    "syntax error near unexpected token 'done'",
    "Invalid password: must be longer",
    "author=Ada authority=x passes=3 bypass=on monkey=1",
    "ffmpeg -pass 2 f(sig.level = 0.05, pat = \"^a\", password = NULL)",
    "no method for signature 'x = \"numeric\"'",
    "Error in get_token(x) : cannot allocate vector of size 8.0 Gb",
    "Error in f(paste0(\"?token=\", x)) : cannot allocate buffer",
    "read_secret: out of memory",
    "get_token: std::bad_alloc",
    "password authentication failed for user \"lab\"",
    "http://h:8080/a@b ssh://git@github.com:22/a https://ada@lab.org/x",
    "docker://ubuntu:22.04@sha256:0a1b mailto:ada@lab.org 1:x@n",
    "docker run -u 1000:1000 -p 80:80 lab",
    "Rscript reset_password.R SRR1234567 --key sample_2020",
    "pass=2/fit get?token=***/parse",
    "if (token == x) API_KEY= make"};

}  // namespace

TEST(secrets_are_masked_where_they_are_named) {
  for (const std::string& place : secret_places) {
    expect_masked(with_secret(place, "s3cr3tV4lue"), place);
  }
  expect_masked("a ghp_0aB1cD2eF3gH4iJ5kL6mN7 b", "a *** b");
  expect_masked("f(token = paste0(\"a\", \"b\")) : x", "f(token = ***) : x");
}

TEST(secrets_may_hold_odd_characters) {
  for (const char* secret : {"x", "p@ss", "a/b", "a#b?c", "a:b", "p@s/s", "%2F",
                             "a'b", "12ab", "\xC3\xA9t\xC3\xA9", "a=b&c"}) {
    for (const char* place : {"pg://lab:***@db.org/x?a=b@c", "--token=*** x",
                              "password=\"***\" x", "a=1;Pwd=***;b=2"}) {
      expect_masked(with_secret(place, secret), place);
    }
  }
  expect_masked("a=1;Pwd=/a b;c=2", "a=1;Pwd=***;c=2");
  expect_masked("Password={a;}}b};c=2", "Password={***};c=2");
  expect_masked("password='a b\\' c' x", "password='***' x");
  expect_masked("run '--token=it'\\''s so' x", "run '--token=***' x");
  expect_masked("password = \"never closed", "password = \"***");
}

TEST(ordinary_text_is_left_alone) {
  for (const std::string& text : ordinary_texts) expect_masked(text, text);
}

TEST(values_of_secret_variables_are_masked_anywhere) {
  const SecretMasker masker(
      {"GITHUB_PAT=first-value", "PGPASSWORD=hunter2", "DB_PASS=memory",
       "AWS_SECRET_ACCESS_KEY=/abababab+c\n", "API_KEY=1", "PWD=/home/lab",
       "SSH_AUTH_SOCK=/tmp/agent.1", "TOKENIZERS_PARALLELISM=parallel",
       "GOOGLE_APPLICATION_CREDENTIALS=/etc/lab", "SORT_KEY=sample", "odd"});
  expect_masked("afirst-valueb hunter2 /ab/abababab+c", "a***b *** /ab***",
                masker);
  const std::string text =
      "hunter22 1 out of memory /home/lab /tmp/agent.1 /etc/lab sample";
  expect_masked(text, text, masker);
}

TEST(a_secret_that_an_old_log_cut_short_is_masked) {
  const SecretMasker masker({"API_KEY=0123456789abcdef"});
  const std::string start(250, ' ');
  expect_masked(start + "0123456789", start + "***", masker);
  expect_masked(start + "pg://lab:hunt", start + "pg://lab:***");
}

TEST(the_words_of_a_command_are_masked_whole) {
  const Texts words = plain_masker.mask_words(
      {"run", "--token", "a 'b", "--password=c -d).", "API_KEY=e f", "--secret",
       "", "password", "x.csv", "--token=", "y", "-c", "A_TOKEN=g ./h", "curl",
       "-u", "lab:i j"});
  DOCTEST_CHECK_EQ(
      autometric::runner::shell_line(words),
      "run --token '***' '--password=***' 'API_KEY=***' --secret '' password "
      "x.csv --token= y -c 'A_TOKEN=*** ./h' curl -u 'lab:***'");
}

TEST(random_texts_lose_their_secrets_and_nothing_else) {
  std::mt19937 random(24);  // NOLINT
  const auto pick = [&](const auto& from) {
    return from[random() % from.size()];
  };
  const std::string letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJ0123456789";
  for (int round = 0; round < 3000; ++round) {
    std::string secret = "q7z9";
    for (auto size = 4 + random() % 300; size > 0; --size)
      secret += pick(letters);
    const std::string place = pick(secret_places);
    const std::string before = pick(ordinary_texts) + "\n";
    const std::string text = before + with_secret(place, secret) + "\nend";
    DOCTEST_REQUIRE_EQ(plain_masker.mask(text), before + place + "\nend");
    const std::string word = plain_masker.mask_words({"sh", "-c", text})[2];
    DOCTEST_REQUIRE_EQ(word, before + place + "\nend");
  }
}

// Sanitizers watch this one, and a quadratic search would take hours.
TEST(any_bytes_are_masked_in_linear_time) {
  const Texts pieces = {
      "key=",  "token", "a://", "b:",    "@",        "=",
      "'",     "\"",    "\\",   ";pwd=", " ",        "{",
      "-u",    "(",     "curl", "-p",    "\xE2\x80", "aaa",
      "mysql", "--",    ":",    "\n",    "/",        std::string(1, '\0')};
  const SecretMasker masker({"A_TOKEN=" + std::string(100'000, 'a') + "b"});
  std::mt19937 random(24);  // NOLINT
  for (int round = 0; round < 20'000; ++round) {
    std::string text;
    for (auto count = random() % 12; count > 0; --count)
      text += pieces[random() % pieces.size()];
    CHECK(masker.mask(text).size() <= 3 * text.size());
    CHECK(masker.mask_words({text, text}).size() == 2);
    if (round % 500 != 0 || text.empty()) continue;
    while (text.size() < 200'000) text += text;
    CHECK(!masker.mask(text).empty());
  }
}
