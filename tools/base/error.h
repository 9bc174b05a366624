/* The type of an error. A function that fails returns a message to its caller; only main prints the
 * message and chooses the exit status. */
#ifndef GT_TOOLS_BASE_ERROR_H
#define GT_TOOLS_BASE_ERROR_H

#include <stdbool.h>

enum gt_error_kind {
    GT_ERROR_FILE = 1,
    GT_ERROR_USAGE,
};

struct gt_error {
    enum gt_error_kind kind;
    char message[4608];
};

/* Fills in `error`. Always returns false, so that a caller can `return gt_fail(...)`. */
bool gt_fail(struct gt_error *error, enum gt_error_kind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#endif
