/* Keeps any number of spans in a spill, and tells how much of a period they cover. */
#ifndef GT_TOOLS_BASE_SPAN_LIST_H
#define GT_TOOLS_BASE_SPAN_LIST_H

#include "tools/base/spill.h"

/* A zeroed gt_span_list is empty. */
struct gt_span_list {
    uint64_t offset, count; /* in the spill */
    uint64_t total_ns, until_ns;
    uint64_t near; /* where the last search ended */
};

/* Spans must be added in the order of their starts, and may overlap. Nothing else may be appended
 * to the spill between a list's first span and its last. */
void gt_span_list_add(struct gt_span_list *list, struct gt_spill *spill, uint64_t start_ns,
                      uint64_t end_ns);

/* This is fastest for a period near the previous one. */
uint64_t gt_span_list_covered_ns(struct gt_span_list *list, struct gt_spill *spill,
                                 uint64_t from_ns, uint64_t to_ns);

#endif
