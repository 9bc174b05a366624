/* Table cells that several reports format in the same way. */
#ifndef GT_TOOLS_REPORT_CELLS_H
#define GT_TOOLS_REPORT_CELLS_H

#include <inttypes.h>

#include "tools/model/trace.h"
#include "tools/table/table.h"

static inline void gt_cell_shape(struct gt_table *table, const uint32_t shape[3]) {
    gt_table_printf(table, "%4" PRIu32 " %4" PRIu32 " %4" PRIu32, shape[0], shape[1], shape[2]);
}

static inline void gt_cell_style(struct gt_table *table, uint64_t style) {
    gt_table_text(table, style == GT_RANGE_PUSH_POP ? "PushPop" : "StartEnd");
}

/* Fills the next cell with `value`, or leaves it empty if the value is not known. */
static inline void gt_cell_if(struct gt_table *table, bool known, uint64_t value) {
    if (known) {
        gt_table_integer(table, value);
    } else {
        gt_table_skip(table, 1);
    }
}

#endif
