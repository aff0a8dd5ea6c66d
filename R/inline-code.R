# Takes inline code, as in `Rscript -e CODE`, out of the commands that name
# runs. Code can hold anything, and masking finds only what is named a secret.

code_mark <- "<code>"
script_pattern <- "[.](R|r|Rmd|qmd|py|sh|pl|jl|js|jar|rb|m|do|nf)$"

# Programs, and the flag after which each takes code, in the same word or the
# next. awk needs none.
code_flags <- c(
  "R|Rscript|Rterm|r" = "-e|--eval=?",
  "(ba|da|z|k|t?c|fi|a)?sh|su|runuser|flock" = "-[a-z]*c[a-z]*$|--command=?",
  "i?python|pypy|py" = "-[bBdEiIOqsSuv]*c",
  "perl|ruby" = "-[0-9alnpstwTW]*[eE]",
  "julia|node|nodejs|lua|octave|scala" = "-[eEp]+|--(eval|print)=?",
  "php|matlab" = "-r|-batch",
  "psql|duckdb" = "-c|--command=?",
  "mysql|mariadb" = "-e|--execute=?",
  "pwsh|powershell" = "(?i)-(c|command|e|enc|encodedcommand)$",
  "cmd" = "(?i)/[ck]$",
  "sbatch" = "--wrap=?",
  "[gmn]?awk" = "(?=.*[{$])"
)

# With `is_quoted`, words are quoted as for a shell. Otherwise, as in duct's
# files, there is no telling where the code ends, and all that follows goes too.
without_inline_code <- function(command, is_quoted = TRUE) {
  is_quoted <- rep_len(is_quoted, length(command))
  for (quoted in unique(is_quoted)) {
    rows <- which(is_quoted == quoted & !is.na(command))
    distinct <- unique(command[rows])
    shown <- vapply(distinct, hide_code, "", quoted, USE.NAMES = FALSE)
    command[rows] <- shown[match(command[rows], distinct)]
  }
  command
}

hide_code <- function(command, is_quoted) {
  # The log may have cut the command within quotes.
  word <- r"{(?s)(?:'[^']*+'?|"(?:\\.|[^"\\])*+"?|\\.?|[^\s'"\\])++}"
  if (!validEnc(command)) command <- valid_utf8(command)
  found <- gregexpr(word, command, perl = TRUE)
  typed <- regmatches(command, found)[[1L]]
  kept <- code_starts(gsub("['\"]", "", typed))
  code <- which(!is.na(kept))
  if (length(code) == 0L) {
    return(command)
  }
  typed[code] <- paste0(kept[code], code_mark)
  if (is_quoted) {
    return(paste(typed, collapse = " "))
  }
  paste0(substr(command, 1L, found[[1L]][code[1L]] - 1L), typed[code[1L]])
}

# For each word that holds code, the flag that it begins with, if any. NA for
# the others.
code_starts <- function(words) {
  has <- function(pattern) grepl(pattern, words, perl = TRUE)
  # Whatever program takes it, as ssh does.
  is_code <- has("\n") | has("\\s") & has("[|{$]|; |&&|<-|\\w[(]")
  kept <- ifelse(is_code, "", NA_character_)
  programs <- sub("[0-9.]*([.]exe)?$", "", sub(".*[/\\\\]", "", words))
  for (program in names(code_flags)) {
    for (at in grep(paste0("^(", program, ")$"), programs, perl = TRUE)) {
      own <- seq_along(words) > at
      starts <- own_code_starts(words[own], code_flags[[program]])
      kept[own] <- coalesce(starts, kept[own])
    }
  }
  kept
}

# The same for the words after a program that has this `flag`.
own_code_starts <- function(words, flag) {
  kept <- rep(NA_character_, length(words))
  flags <- captured(words, paste0("^(", flag, ")"))
  # From a module or a script on, the flags are that one's own.
  is_last <- words == "-m" | grepl(script_pattern, words)
  is_awaited <- FALSE
  for (i in seq_along(words)) {
    if (is_awaited) {
      is_awaited <- grepl("^--?[a-z]*$", words[i])
      if (!is_awaited) kept[i] <- ""
    } else if (!is.na(flags[i])) {
      is_awaited <- flags[i] == words[i]
      if (!is_awaited) kept[i] <- flags[i]
    } else if (is_last[i]) {
      break
    }
  }
  kept
}

# Tells one piece of code from another without showing it. Numbers are left out,
# since they differ from one input to the next.
code_tag <- function(code) {
  code <- gsub("\\b[0-9][0-9.e]*\\b|['\"]", "", mask_secrets(code))
  bytes <- as.integer(charToRaw(code))
  hash <- Reduce(function(hash, byte) (hash * 257 + byte) %% 65521, bytes, 0)
  sprintf("<code %04x>", as.integer(hash))
}
