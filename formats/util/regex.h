/* Compiles every regular expression that a user gives to gtrace.
 *
 * The syntax is POSIX's extended one, as glibc implements it, plus what people bring from Perl and
 * Python:
 *   \d \D \w \W \s \S \t \n \r \f \v \xHH   inside or outside brackets
 *   \b \B \A \Z \z                          outside brackets
 *   (?:...), named groups, lazy quantifiers, and (?i) at the very start
 * Any other backslash before a letter, and any other "(?", is an error. Expressions match bytes,
 * whatever the locale of the process. */
#ifndef GT_FORMATS_UTIL_REGEX_H
#define GT_FORMATS_UTIL_REGEX_H

#include <regex.h>
#include <stdbool.h>
#include <stddef.h>

enum {
    /* The size of the buffer that receives the cause of a failure. */
    GT_REGEX_ERROR_BYTES = 256
};

/* On success the caller releases `regex` with regfree(). On failure there is nothing to release,
 * and `why` holds the cause. */
bool gt_regex_compile(regex_t *regex, const char *text, char why[GT_REGEX_ERROR_BYTES]);

/* Returns whether the expression matches any part of `text`. */
static inline bool gt_regex_matches(const regex_t *regex, const char *text) {
    return regexec(regex, text, 0, NULL, 0) == 0;
}

#endif
