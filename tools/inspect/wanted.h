/* Which kernels and architectures were asked for. */
#ifndef GT_TOOLS_INSPECT_WANTED_H
#define GT_TOOLS_INSPECT_WANTED_H

#include "formats/util/regex.h"
#include "tools/base/error.h"

/* All zeros wants everything. */
struct gt_wanted {
    char *const *archs;
    size_t arch_count;
    const char *pattern;
    regex_t regex;
};

bool gt_wanted_set_pattern(struct gt_wanted *wanted, const char *pattern, struct gt_error *error);
void gt_wanted_free(struct gt_wanted *wanted);

/* sm_90 also wants sm_90a, and gfx90a also gfx90a:xnack-. A bare 90 is sm_90. */
bool gt_wants_arch(const struct gt_wanted *wanted, const char *arch);

/* The pattern may match either of these, or the function's own name. */
bool gt_wants_kernel(const struct gt_wanted *wanted, const char *mangled, const char *demangled);

#endif
