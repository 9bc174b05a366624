/* Defines a list of objects that other files define, such as the reports. Adding an object takes
 * one row in the list, and no separate declaration. */
#ifndef GT_TOOLS_BASE_LIST_H
#define GT_TOOLS_BASE_LIST_H

#include <stddef.h>

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define GT_LIST_NAME(name) name,
#define GT_LIST_ADDRESS(name) &name,

/* `ROWS(X)` must expand to X(first) X(second) and so on. The macro declares each of those as an
 * extern `Type`, and defines `list` as a NULL-terminated array of pointers to them. The extern
 * declaration also names `list`, so that something follows the last row's comma. */
#define GT_DEFINE_LIST(Type, list, ROWS)                \
    extern const Type ROWS(GT_LIST_NAME) *const list[]; \
    const Type *const list[] = {ROWS(GT_LIST_ADDRESS) NULL}
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
