#include "tools/base/error.h"

#include <stdarg.h>
#include <stdio.h>

bool gt_fail(struct gt_error *error, enum gt_error_kind kind, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    error->kind = kind;
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    return false;
}
