/* Filters kernels and architectures, for inspect's options -k and --arch. */
#ifndef GT_TOOLS_INSPECT_WANTED_H
#define GT_TOOLS_INSPECT_WANTED_H

#include "formats/util/regex.h"
#include "tools/base/error.h"

/* A zeroed gt_wanted accepts everything. */
struct gt_wanted {
    char *const *archs;
    size_t arch_count;
    const char *pattern;
    regex_t regex;
};

bool gt_wanted_set_pattern(struct gt_wanted *wanted, const char *pattern, struct gt_error *error);
void gt_wanted_free(struct gt_wanted *wanted);

/* Returns whether --arch accepts `arch`. A request for sm_90 also accepts sm_90a, and one for
 * gfx90a also accepts gfx90a:xnack-. 90, 9.0 and SM90 all mean sm_90. */
bool gt_wants_arch(const struct gt_wanted *wanted, const char *arch);

/* Returns the index of the word of --arch that accepts `arch`, or `arch_count`. With sm_90 and
 * sm_90a, it is the one that names `arch` more exactly. */
size_t gt_wanted_arch_index(const struct gt_wanted *wanted, const char *arch);

/* Returns whether the pattern of -k matches the kernel's mangled name, demangled name or
 * unqualified function name. With no pattern, every kernel is wanted. */
bool gt_wants_kernel(const struct gt_wanted *wanted, const char *mangled, const char *demangled);

#endif
