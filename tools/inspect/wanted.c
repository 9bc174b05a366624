#include "tools/inspect/wanted.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "tools/base/demangle.h"

bool gt_wanted_set_pattern(struct gt_wanted *wanted, const char *pattern, struct gt_error *error) {
    char cause[GT_REGEX_ERROR_BYTES];
    if (!gt_regex_compile(&wanted->regex, pattern, cause)) {
        return gt_fail(error, GT_ERROR_USAGE, "'%s' is no regular expression: %s", pattern, cause);
    }
    wanted->pattern = pattern;
    return true;
}

void gt_wanted_free(struct gt_wanted *wanted) {
    if (wanted->pattern) {
        regfree(&wanted->regex);
    }
}

/* Writes the name of an NVIDIA architecture without its punctuation, so that sm_90, sm90, 9.0 and
 * 90 are all the same. */
static void normalize(const char *arch, char *out, size_t size) {
    size_t used = 0;
    for (arch += strncasecmp(arch, "sm", 2) == 0 ? 2 : 0; *arch && used + 1 < size; arch++) {
        if (!strchr("_.- ", *arch)) {
            out[used++] = *arch;
        }
    }
    out[used] = '\0';
}

/* Returns the length of the part of `arch` that `word` names, or 0 if it names another. */
static size_t named_length(const char *word, const char *arch) {
    char plain_word[64], plain_arch[64];
    bool is_amd = strncmp(arch, "gfx", strlen("gfx")) == 0;
    if (!is_amd) {
        normalize(word, plain_word, sizeof plain_word);
        normalize(arch, plain_arch, sizeof plain_arch);
        word = plain_word;
        arch = plain_arch;
    }
    if (strncasecmp(arch, word, strlen(word)) != 0) {
        return 0;
    }
    const char *rest = arch + strlen(word);
    bool is_variant = is_amd ? *rest == ':' : strcmp(rest, "a") == 0 || strcmp(rest, "f") == 0;
    return !*rest || is_variant ? strlen(word) : 0;
}

size_t gt_wanted_arch_index(const struct gt_wanted *wanted, const char *arch) {
    size_t best = wanted->arch_count, longest = 0;
    for (size_t i = 0; i < wanted->arch_count; i++) {
        size_t length = named_length(wanted->archs[i], arch);
        if (length > longest) {
            longest = length;
            best = i;
        }
    }
    return best;
}

bool gt_wants_arch(const struct gt_wanted *wanted, const char *arch) {
    return !wanted->arch_count || gt_wanted_arch_index(wanted, arch) < wanted->arch_count;
}

bool gt_wants_kernel(const struct gt_wanted *wanted, const char *mangled, const char *demangled) {
    if (!wanted->pattern || gt_regex_matches(&wanted->regex, demangled) ||
        gt_regex_matches(&wanted->regex, mangled)) {
        return true;
    }
    char *base = gt_demangle_base(mangled);
    bool found = gt_regex_matches(&wanted->regex, base);
    free(base);
    return found;
}
