/* Formats a metric's value and unit as ncu does. */
#ifndef GT_TOOLS_METRICS_QUANTITY_H
#define GT_TOOLS_METRICS_QUANTITY_H

#include <stdbool.h>

struct gt_quantity {
    char value[48], unit[64];
};

/* Formats `number` and its `unit`, which is in CUPTI's spelling. If `scaled` is set, the result is
 * for people to read: it has a unit such as Mbyte or us, and at most two decimals. NaN is formatted
 * as "n/a". */
struct gt_quantity gt_quantity_of(double number, const char *unit, bool scaled);

#endif
