/* Demangles C++ names. Each gt_try_demangle function returns a string that the caller frees, or
 * NULL when out of memory. A name that cannot be demangled is returned as a copy. */
#ifndef GT_FORMATS_UTIL_DEMANGLE_H
#define GT_FORMATS_UTIL_DEMANGLE_H

#include <stdbool.h>

/* Returns the name with its scopes, template arguments and parameters: void ns::f<int>(int*). */
char *gt_try_demangle_full(const char *name);

/* Returns the name with its scopes, but without parameters or template arguments: ns::f. A suffix
 * that the compiler added, as in f.cold, is removed too. */
char *gt_try_demangle_scoped(const char *name);

/* Returns the name of the function without its scopes, parameters or template arguments: f. If that
 * is not a plain identifier, as for an operator, returns the full name. */
char *gt_try_demangle_base(const char *name);

/* Returns whether the kernel with this mangled name belongs to NCCL, RCCL or MSCCL. */
bool gt_is_collective(const char *kernel);

#endif
