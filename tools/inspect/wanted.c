#include "tools/inspect/wanted.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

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

static bool names_arch(const char *word, const char *arch) {
    bool is_amd = strncmp(arch, "gfx", strlen("gfx")) == 0;
    if (isdigit((unsigned char)*word) && strncmp(arch, "sm_", strlen("sm_")) == 0) {
        arch += strlen("sm_");
    }
    if (strncmp(arch, word, strlen(word)) != 0) {
        return false;
    }
    const char *rest = arch + strlen(word);
    return !*rest || (is_amd ? *rest == ':' : strcmp(rest, "a") == 0 || strcmp(rest, "f") == 0);
}

bool gt_wants_arch(const struct gt_wanted *wanted, const char *arch) {
    for (size_t i = 0; i < wanted->arch_count; i++) {
        if (names_arch(wanted->archs[i], arch)) {
            return true;
        }
    }
    return !wanted->arch_count;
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
