/* C++ names. The caller frees the results, which are NULL when memory is short. A name that cannot
 * be demangled comes back as it is. */
#ifndef GT_FORMATS_UTIL_DEMANGLE_H
#define GT_FORMATS_UTIL_DEMANGLE_H

#include <stdbool.h>

/* With its scopes, template arguments and parameters. */
char *gt_try_demangle_full(const char *name);

/* With its scopes, but no parameters or template arguments. A compiler's suffix, as in f.cold, goes
 * too. */
char *gt_try_demangle_scoped(const char *name);

/* The function's own name alone. */
char *gt_try_demangle_base(const char *name);

/* Whether a kernel is NCCL's, RCCL's or MSCCL's. */
bool gt_is_collective(const char *kernel);

#endif
